// A verdict, as the Check and Review pages show it.

import { gauges } from "./charts.js";
import { h } from "./dom.js";
import { pieces } from "./highlight.js";
import { ms, named, percent, score, t } from "./texts.js";
import { badge, button, DECISIONS, fold, icon, json, notice, table } from "./widgets.js";

/** The decision in large, with any buttons beside it. */
export const banner = ({ decision }, ...buttons) =>
  h(
    `div.banner.${decision}`,
    { tabindex: -1 },
    icon(decision),
    h("div", h("strong", t(`decisions.${decision}`)), h("p", t(`advice.${decision}`))),
    h("div.row", buttons),
  );

/** The reply with its faulty words marked, then the findings. `given` is the case, or null if no text was stored. */
export function findingsView(given, { findings, errors }) {
  const items = findings.map((finding, at) => findingItem(finding, at, given, () => choose(at)));
  const marks = [];
  let chosen;

  function choose(index) {
    chosen = index;
    items.forEach((item, at) => (item.firstChild.ariaExpanded = String(at === index)));
    for (const { element, covering } of marks) element.ariaPressed = String(covering.includes(index));
  }

  function mark({ text, covering, ending }) {
    if (!covering.length) return text;
    // Where findings overlap, each press moves on to the next of them.
    const onclick = () => {
      choose(covering[(covering.indexOf(chosen) + 1) % covering.length]);
      items[chosen].scrollIntoView({ block: "nearest" });
    };
    const onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      onclick();
    };
    const worst = DECISIONS.findLast((decision) => covering.some((at) => findings[at].severity === decision));
    const numbers = ending.length > 0 && ending.map((at) => at + 1).join(",");
    const element = h(
      `mark.${worst}`,
      { role: "button", tabindex: 0, "data-numbers": numbers, onclick, onkeydown },
      text,
    );
    marks.push({ element, covering });
    return element;
  }

  const reply = given
    ? h(
        "div.reply",
        h("p.text", { dir: "auto" }, pieces(given.output, findings).map(mark)),
        given.tool_calls?.map(callView),
      )
    : h("p.reply.muted", t("verdict.noText"));
  choose(0);
  return [
    reply,
    errors.map(({ source, message }) =>
      notice([h("strong", t("verdict.error")), " ", h("code", source), " ", message]),
    ),
    items.length > 0 && h("ol.findings", { "aria-label": t("verdict.findings") }, items),
  ];
}

export const callView = ({ function: call }) => h("code.call", `${call.name}(${call.arguments ?? ""})`);

function findingItem({ code, severity, confidence, start, end, text, message, evidence }, at, given, onclick) {
  const place = start === end ? t("verdict.onCall") : given ? text : t("verdict.span", { start, end });
  return h(
    `li.${severity}`,
    h(
      "button",
      { type: "button", onclick },
      h("span.number", at + 1),
      h("strong", named("codes", code)),
      h("span.place", place),
      badge(severity),
    ),
    h(
      "div.stack",
      h("p.text", message || named("meanings", code)),
      evidence.map(evidenceView),
      h("p.small.muted", h("code", code), " · ", t("verdict.confidence", { n: percent(confidence) })),
    ),
  );
}

const evidenceView = ({ source, text }) => h("blockquote", h("p.text", text), h("cite", source));

/** The scores against the thresholds, then the claims, the state and the raw data, each a click away. */
export function figuresView(verdict, thresholds, raw) {
  const { claims, state, versions } = verdict;
  const known = Object.entries(state).filter(([name]) => !name.startsWith("_"));
  return [
    gauges(verdict, thresholds),
    h(
      "div.folds",
      claims.length > 0 && fold(t("verdict.claims", { n: claims.length }), () => h("ul.claims", claims.map(claimItem))),
      known.length > 0 &&
        fold(t("verdict.state"), () => table([t("verdict.variable"), t("common.value")], known.map(stateRow))),
      Object.entries(raw).map(([name, data]) => fold(t(`verdict.${name}`), () => json(data))),
    ),
    h("p.small.muted.text", t("verdict.madeBy", { ...versions, ms: ms(verdict.ms) })),
  ];
}

const claimItem = ({ start, end, text, status, score: chance, evidence }) =>
  h(
    "li.stack",
    h(
      "p.text",
      text || t("verdict.span", { start, end }),
      " ",
      h("span.tag", `${named("statuses", status)} · ${score(chance)}`),
    ),
    evidence.map(evidenceView),
  );

function stateRow([name, value]) {
  const chances = value?.constructor === Object && Object.entries(value).filter(([, chance]) => chance > 0);
  return [
    name,
    chances ? chances.map(([option, chance]) => `${option} (${percent(chance)})`).join(", ") : String(value),
  ];
}

/** What a repair gave. `adopt` takes the repaired reply in place of the faulty one. */
export const repairView = ({ text, method, final, errors }, adopt) =>
  h(
    "div.repair.stack",
    h("div.row", h("h3", t(`repair.${method}`)), final && badge(final.decision)),
    h("p.text", { dir: "auto" }, text),
    errors.map(({ message }) => notice(message)),
    h(
      "div.row.spread",
      h("p.small.muted", t(final ? "repair.passed" : "repair.failed")),
      final && button(t("repair.use"), adopt),
    ),
  );
