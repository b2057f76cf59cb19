// Policy: versions, learning from feedback, and a preview of other thresholds.

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { comparisonView, differencesTable, points, proposalView, settingsTable } from "../lib/report.js";
import { t, time } from "../lib/texts.js";
import { thresholdsView } from "../lib/thresholds.js";
import { action, ask, button, card, field, fold, heading, load, notice, select, table, toast } from "../lib/widgets.js";

const MAX_NOTE_CHARS = 1000;

const key = (version) => String(version ?? "default");
const title = (version) => (version == null ? t("policy.defaults") : t("policy.version", { n: version }));

export default function policyPage() {
  const [versions, thresholds] = [h("div"), h("div")];
  function reload(shown) {
    load(
      versions,
      () => get("policies"),
      (listing) => versionsView(listing, shown ?? key(listing.active), reload),
    );
    load(thresholds, () => get("policies/preview"), thresholdsView);
  }
  reload();
  return [heading("policy"), versions, card(t("thresholds.title"), null, thresholds), learnCard(reload)];
}

function versionsView({ versions, history }, shown, reload) {
  const [detail, report] = [h("section.card.detail"), h("div.stack")];

  async function change(path, question, yes) {
    if (!(await ask(question, h("p.muted", t("policy.takesEffect")), yes))) return;
    const { version } = await post(`policies/${path}`);
    toast(t("policy.nowActive", { name: title(version) }));
    reload();
  }

  function show(name) {
    for (const row of rows) row.ariaCurrent = row.value === name ? "true" : null;
    load(
      detail,
      () => get(`policies/${name}`),
      (found) => detailView(found, versions, change),
    );
  }

  const rows = versions.map(({ version, active: isActive, created_at, note, gain }) =>
    button(
      [
        h(
          "span.row",
          h("strong", title(version)),
          isActive && h("span.tag.active", t("policy.active")),
          created_at && h("time.small.muted", time(created_at)),
        ),
        h(
          "span.preview.muted",
          version == null
            ? t("policy.defaultsNote")
            : [gain && t("policy.gain", { n: points(gain.value) }), note].filter(Boolean).join(" · "),
        ),
      ],
      () => show(key(version)),
      { value: key(version) },
    ),
  );
  const event = ({ at, action: done, version }) => [time(at), t(`policy.events.${done}`), title(version)];
  const events = () => table([t("policy.when"), t("policy.what"), t("policy.active")], history.map(event));
  const rollBack = () => change("rollback", t("policy.rollBackAsk"), t("policy.rollBack"));
  show(shown);
  return h(
    "div.columns.master",
    card(
      t("policy.versions"),
      history.length > 0 && action(t("policy.rollBack"), rollBack, report),
      report,
      h(
        "ol.log.versions",
        rows.map((row) => h("li", row)),
      ),
      history.length ? fold(t("policy.history"), events) : h("p.small.muted", t("policy.noVersions")),
    ),
    detail,
  );
}

function detailView({ version, active, policy, effective, overridden, report }, versions, change) {
  const [problem, comparison] = [h("div.stack"), h("div.stack")];
  const activate = () =>
    change(`${key(version)}/activate`, t("policy.activateAsk", { name: title(version) }), t("policy.activate"));
  const others = versions
    .filter((other) => other.version !== version)
    .map((other) => [key(other.version), title(other.version)]);
  function compare(before) {
    if (!before) return fill(comparison);
    const columns = [Object.fromEntries(others)[before], title(version)];
    return load(
      comparison,
      () => get("policies/compare", { before, after: key(version) }),
      (found) => comparisonView(found, columns),
    );
  }
  const { rewrite_from, block_from, weights, severity, cutoff, state_tables } = effective;
  const entries = Object.entries({ severity, cutoff }).flatMap(([group, values]) =>
    Object.entries(values).map(([code, value]) => [`${group}.${code}`, value]),
  );
  const { format: _, ...learned } = policy;
  const tables = Object.keys(state_tables);
  const rows = tables.length ? [...entries, ["state_tables", tables]] : entries;
  const facts = [
    [t("thresholds.rewrite_from"), rewrite_from],
    [t("thresholds.block_from"), block_from],
    ...Object.entries(weights).map(([score, weight]) => [t("policy.weight", { name: score.toUpperCase() }), weight]),
  ];
  return [
    h(
      "header",
      h("div.row", h("h2", title(version)), active && h("span.tag.active", t("policy.active"))),
      h(
        "div.row",
        button(t("policy.export"), () => download(`dlos-policy-${key(version)}.json`, learned)),
        !active && action(t("policy.activate"), activate, problem, { class: "primary" }),
      ),
    ),
    problem,
    h(
      "dl.facts",
      facts.map(([label, value]) => h("div", h("dt", label), h("dd", +value.toFixed(4)))),
    ),
    rows.length ? settingsTable([t("common.value")], rows) : h("p.muted", t("policy.plain")),
    overridden.length > 0 && [
      notice(t("policy.overridden")),
      differencesTable(overridden, [t("policy.learned"), t("policy.yours")]),
    ],
    report &&
      h(
        "div.folds",
        fold(t("policy.report"), () => proposalView(report)),
      ),
    others.length > 0 && h("div.row", field(t("policy.compare"), select([["", "–"], ...others], "", compare))),
    comparison,
  ];
}

function download(name, data) {
  const href = URL.createObjectURL(new Blob([JSON.stringify(data, null, 2), "\n"], { type: "application/json" }));
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

function learnCard(reload) {
  const [result, problem] = [h("div.stack", { "aria-live": "polite" }), h("div.stack")];
  const budget = h("input", { type: "number", min: 0, max: 100, step: "any", placeholder: t("learn.automatic") });
  const note = h("input", { maxlength: MAX_NOTE_CHARS });

  async function learn(options) {
    const proposal = await post("policies/learn", { ...options, note: note.value });
    const keep = (how, attributes) =>
      action(t(`learn.${how}`), () => learn({ ...options, [how]: true }), problem, attributes);
    const { accepted, version, applied } = proposal;
    const stored =
      version != null &&
      h("span.tag.active", t(applied ? "policy.nowActive" : "learn.saved", { name: title(version) }));
    fill(result, proposalView(proposal, stored || (accepted && [keep("save"), keep("apply", { class: "primary" })])));
    if (stored) reload(key(version));
  }

  const start = () => budget.reportValidity() && learn({ budget: budget.value ? budget.valueAsNumber / 100 : null });
  return card(
    t("learn.title"),
    null,
    h("p.muted", t("learn.lead")),
    h(
      "div.row.form",
      field(t("learn.budget"), budget),
      field(t("learn.note"), note),
      action(t("learn.run"), start, problem, { class: "primary" }),
    ),
    problem,
    result,
  );
}
