// Comparisons of two policies, and the reports of `dlos learn`.

import { h } from "./dom.js";
import { count, named, percent, t, translated } from "./texts.js";
import { badge, DECISIONS, fold, icon, table } from "./widgets.js";

const estimate = (share) =>
  share ? [percent(share.value), " ", h("span.interval", `${percent(share.low)}–${percent(share.high)}`)] : "–";

export const points = (share) => `${share < 0 ? "−" : "+"}${count(Math.abs(share) * 100)}`;

/** Table rows of two policies' figures against the reviewers' labels. */
export const figureRows = (before, after) =>
  Object.keys(before).map((name) => [named("figures", name), estimate(before[name]), estimate(after[name])]);

const arrow = (before, after) => h("span.arrow", badge(before), "→", badge(after));

export const shiftsView = (shifts) =>
  shifts.length
    ? h(
        "ul.shifts",
        shifts.map(({ before, after, count: n }) => h("li", arrow(before, after), " ", h("strong", count(n)))),
      )
    : h("p.muted", t("report.noShift"));

function valueView(value) {
  if (value == null) return h("span.muted", t("report.unset"));
  if (DECISIONS.includes(value)) return badge(value);
  return [value]
    .flat()
    .map((part) => (typeof part === "number" ? +part.toFixed(4) : part))
    .join(", ");
}

/** Settings by name, each with one value for each of `columns`. */
export const settingsTable = (columns, rows) =>
  table(
    [t("report.setting"), ...columns],
    rows.map(([name, ...values]) => [
      h(
        "code",
        name.split(/(?<=\.)/).map((part) => [part, h("wbr")]),
      ),
      ...values.map(valueView),
    ]),
  );

export const differencesTable = (differences, columns) =>
  settingsTable(
    columns,
    differences.map(({ setting, before, after }) => [setting, before, after]),
  );

/** `columns` names the two policies. */
export function comparisonView(
  { differences, checks, labelled, conversations, before, after, gain, shifts, changes },
  columns,
) {
  const change = ({ check_id, before, after, expected, codes }) => [
    h(
      "a",
      { href: `#/review?${new URLSearchParams({ check: check_id })}` },
      codes.map((code) => named("codes", code)).join(", ") || check_id,
    ),
    arrow(before, after),
    expected ? named("decisions", expected) : "–",
  ];
  const changed = () => table([t("report.check"), t("review.decision"), t("report.expected")], changes.map(change));
  return h(
    "div.stack",
    h(
      "p.muted",
      t("report.basis", { checks: count(checks), labelled: count(labelled), conversations: count(conversations) }),
    ),
    differences.length ? differencesTable(differences, columns) : h("p", t("report.same")),
    labelled > 0 && table([t("report.figure"), ...columns], figureRows(before, after)),
    gain &&
      differences.length > 0 &&
      h(
        "p",
        t("report.gain", { value: points(gain.value), low: points(gain.low), high: points(gain.high), p: gain.chance }),
      ),
    differences.length > 0 && shiftsView(shifts),
    changes.length > 0 && fold(t("report.changes", { n: changes.length }), changed),
  );
}

function reasonView(reason) {
  const text = translated(reason);
  return h("p.reason", { lang: text ? null : "en" }, text ?? reason);
}

export function proposalView(proposal, ...buttons) {
  const { accepted, reasons, budget, tables } = proposal;
  const tone = accepted ? "PASS" : "REWRITE";
  return h(
    "div.stack",
    h(
      `div.banner.${tone}`,
      icon(accepted ? "PASS" : "alert"),
      h(
        "div",
        h("strong", t(accepted ? "report.accepted" : "report.refused")),
        h("p", t(accepted ? "report.acceptedWhy" : "report.refusedWhy")),
        reasons.map(reasonView),
      ),
      h("div.row", buttons),
    ),
    comparisonView(proposal, [t("report.current"), t("report.proposed")]),
    h(
      "p.small.muted",
      budget != null && [t("report.budget", { n: percent(budget) }), " "],
      t(tables.accepted ? "report.tablesLearned" : "report.tablesKept", { n: count(tables.transitions) }),
    ),
  );
}
