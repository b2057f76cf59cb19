// Check: build a conversation, and check each reply in it.

import { get, post } from "../lib/api.js";
import { caseFor, CONTEXT, hasChanged, isBlank, isReplaced, rowsOf } from "../lib/conversation.js";
import { fill, h } from "../lib/dom.js";
import { language, score, t } from "../lib/texts.js";
import { banner, callView, figuresView, findingsView, repairView } from "../lib/verdict.js";
import { action, badge, button, card, DECISIONS, heading, icon, load, loading, notice } from "../lib/widgets.js";

const fresh = () => ({
  rows: [{ kind: "document" }, { kind: "user" }],
  draft: { text: "" },
  shown: null,
  example: null,
});

// It outlives the page, so that a visit to another page or language loses nothing.
let talk = fresh();

export default function checkPage() {
  const examples = h("div.row");
  const [context, turns, calls, composer, stale, problem] = Array.from({ length: 6 }, () => h("div.stack"));
  const result = h("section.card.result", { "aria-label": t("verdict.title") });
  const views = new Map();
  let submit;

  function paint() {
    const { rows, draft } = talk;
    views.clear();
    fill(context, rows.filter((row) => CONTEXT.includes(row.kind)).map(rowView));
    fill(turns, rows.filter((row) => !CONTEXT.includes(row.kind) && row.kind !== "call").map(rowView));
    fill(calls, rows.filter((row) => row.kind === "call").map(rowView));
    submit = action([t("check.submit"), h("kbd", { "aria-hidden": "true" }, "Ctrl ↵")], send, problem, {
      class: "primary",
    });
    const reply = editor("textarea", draft, "text", t("check.reply"), t("hints.reply"));
    fill(
      composer,
      h("label.field", h("span", t("check.reply")), reply),
      calls,
      h("div.row.spread", adder("call"), submit),
    );
    for (const chip of examples.querySelectorAll("button")) chip.ariaPressed = String(chip.value === talk.example);
    paintResult();
  }

  function editor(tag, row, key, label, placeholder) {
    const oninput = () => {
      row[key] = element.value;
      paintStale();
    };
    const element = h(tag, { "aria-label": label, placeholder, dir: "auto", oninput });
    element.value = row[key] ?? "";
    return element;
  }

  function rowView(row) {
    const { kind, verdict } = row;
    const name = t(`rows.${kind}`);
    const remove = () => {
      talk.rows.splice(talk.rows.indexOf(row), 1);
      if (talk.shown === row) talk.shown = talk.rows.findLast((other) => other.verdict);
      paint();
      submit.focus({ preventScroll: true });
    };
    const choose = () => {
      if (!verdict || talk.shown === row) return;
      talk.shown = row;
      paintResult();
    };
    const view = h(
      `div.turn.is-${kind}`,
      { onfocusin: choose, onpointerdown: choose },
      h(
        "header",
        h("span", name),
        verdict && button([badge(verdict.decision), `HRI ${score(verdict.hri)}`], reveal, { class: "quiet" }),
        isReplaced(talk.rows, row) && h("span.tag", t("check.replaced")),
        button(icon("remove"), remove, { class: "quiet remove", "aria-label": t("check.remove", { name }) }),
      ),
      ["tool", "call"].includes(kind) &&
        h(
          "div.pair",
          ["name", "args"].map((key) => editor("input", row, key, t(`check.${key}`), t(`hints.${key}`))),
        ),
      kind !== "call" && editor("textarea", row, "text", name, t(`hints.${kind}`)),
      row.sent?.tool_calls.map(callView),
    );
    views.set(row, view);
    return view;
  }

  function adder(kind) {
    const add = () => {
      const row = talk.rows.find((other) => other.kind === kind && isBlank(other)) ?? { kind };
      if (!talk.rows.includes(row)) talk.rows.splice(kind === "system" ? 0 : talk.rows.length, 0, row);
      paint();
      views.get(row).querySelector("input, textarea").focus();
    };
    const name = t(`rows.${kind}`);
    return button([icon("add"), name], add, { class: "quiet", "aria-label": t("check.add", { name }) });
  }

  async function examine(rows, reply) {
    const sent = caseFor(rows, reply);
    const info = await get("info");
    Object.assign(reply, { verdict: await post("check", sent), sent, info, repair: null });
  }

  async function send() {
    const own = talk;
    const reply = {
      kind: "reply",
      text: own.draft.text,
      calls: own.rows.filter((row) => row.kind === "call" && !isBlank(row)),
    };
    if (!reply.text.trim() && !reply.calls.length) throw new Error(t("check.noReply"));
    fill(result, loading());
    await examine(own.rows, reply).finally(paintResult);
    own.rows = [...own.rows.filter((row) => row.kind !== "call" && !isBlank(row)), reply, { kind: "user" }];
    if (own.draft.text === reply.text) own.draft.text = "";
    own.shown = reply;
    paint();
    reveal();
  }

  function start(next) {
    talk = next;
    fill(problem);
    paint();
  }

  function reveal() {
    result.querySelector(".banner")?.focus();
  }

  function paintStale() {
    const reply = talk.shown;
    const report = h("div.stack");
    const again = action(t("check.again"), () => examine(talk.rows, reply).then(paint).then(reveal), report);
    fill(stale, reply && hasChanged(talk.rows, reply) && [notice(t("check.stale"), again), report]);
  }

  function paintResult() {
    const reply = talk.shown;
    for (const [row, view] of views) view.ariaCurrent = row === reply ? "true" : null;
    paintStale();
    if (!reply)
      return fill(
        result,
        welcome(() => examples.querySelector("button").click()),
      );
    const { sent, verdict, info } = reply;
    const repaired = h("div.stack", { "aria-live": "polite" }, reply.repair && repairView(reply.repair, adopt));
    async function repair() {
      try {
        reply.repair = await post(`repair?check_id=${verdict.check_id}`, sent);
        fill(repaired, repairView(reply.repair, adopt));
      } finally {
        repaired.scrollIntoView({ block: "nearest" });
      }
    }
    function adopt() {
      const { text, final } = reply.repair;
      talk.shown = { ...reply, text, sent: { ...sent, output: text }, verdict: final, repair: null };
      talk.rows.splice(talk.rows.indexOf(reply) + 1, 0, talk.shown);
      paint();
      reveal();
    }
    return fill(
      result,
      banner(verdict, verdict.decision !== "PASS" && action(t("repair.button"), repair, repaired)),
      stale,
      findingsView(sent, verdict),
      repaired,
      figuresView(verdict, info, { raw: verdict, request: sent }),
    );
  }

  function chip(example) {
    const open = () => {
      start({ rows: rowsOf(example), draft: { text: example.output }, shown: null, example: example.id });
      submit.click();
    };
    return button(example.title, open, {
      class: "chip",
      value: example.id,
      "aria-pressed": String(example.id === talk.example),
    });
  }

  function onkeydown(event) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.isComposing) return;
    event.preventDefault();
    ((!talk.draft.text && stale.querySelector("button")) || submit).click();
  }

  paint();
  load(examples, readExamples, (found) => [h("span.muted", t("check.examples")), found.map(chip)]);
  return [
    heading(
      "check",
      button(t("check.new"), () => start(fresh())),
    ),
    h("div.examples", examples),
    h(
      "div.columns",
      { onkeydown },
      h(
        "div.stack.wide",
        card(t("check.context"), ["document", "fact"].map(adder), context),
        card(
          t("check.conversation"),
          ["user", "tool", "system"].map(adder),
          turns,
          h("div.composer", composer),
          problem,
        ),
      ),
      result,
    ),
  ];
}

async function readExamples() {
  const text = await (await fetch(`console/examples/${language}.jsonl`)).text();
  return text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

const welcome = (tryOne) =>
  h(
    "div.empty",
    icon("shield"),
    h("h3", t("check.welcome")),
    h("p", t("check.how")),
    h(
      "dl.outcomes",
      DECISIONS.map((decision) => [h("dt", badge(decision)), h("dd", t(`advice.${decision}`))]),
    ),
    button(t("check.tryOne"), tryOne, { class: "primary" }),
  );
