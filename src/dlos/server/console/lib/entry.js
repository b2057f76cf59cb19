// The parts of a logged check that surround its verdict.

import { h } from "./dom.js";
import { t } from "./texts.js";
import { callView } from "./verdict.js";
import { badge, fold } from "./widgets.js";

const ROWS = { developer: "system", function: "tool", assistant: "reply" };

function plain(content) {
  if (Array.isArray(content)) return content.map((part) => part?.text ?? JSON.stringify(part)).join("\n");
  return typeof content === "string" ? content : JSON.stringify(content);
}

/** A piece of the context, with its path as evidence cites it. */
const piece = (kind, path, content, calls = []) =>
  h(
    `div.turn.is-${kind}`,
    h("header", h("span", t(`rows.${kind}`)), h("cite", path)),
    content != null && h("p.text", { dir: "auto" }, plain(content)),
    calls.map(callView),
  );

const message = ({ role, content, refusal, tool_calls = [], function_call }, at) =>
  piece(
    ROWS[role] ?? role,
    `history[${at}]`,
    content ?? refusal,
    function_call ? [{ function: function_call }] : tool_calls,
  );

/** The user's last message, and the whole context a click away. */
export function contextView({ documents = [], facts = [], history = [], prev_state }) {
  const asked = history.findLastIndex(({ role }) => role === "user");
  const size = documents.length + facts.length + history.length + (prev_state ? 1 : 0);
  const whole = () =>
    h(
      "div.stack.scrolls",
      documents.map(({ text, source }, at) => piece("document", source || `documents[${at}]`, text)),
      facts.map((text, at) => piece("fact", `facts[${at}]`, text)),
      prev_state && piece("state", "prev_state", prev_state),
      history.map(message),
    );
  return (
    size > 0 && h("div", fold(t("review.context", { n: size }), whole), asked >= 0 && message(history[asked], asked))
  );
}

export const attemptsView = (attempts) =>
  attempts.length > 0 &&
  h(
    "div.repair.stack",
    h("h3", t("review.attempts")),
    attempts.map(({ decision, case: given }) => h("p.text", badge(decision), " ", given?.output ?? t("review.noText"))),
  );
