// The conversation of the Check page, and how it becomes a case.
//
// A row is `{kind, text}`. Documents, facts and a starting state are context; the other rows are turns.
// A `tool` row is a call with `name`, `args` and its result as `text`. A `call` row is one that the next reply proposes.
// A `reply` row has been checked: it holds the `sent` case and the `verdict`.

import { t } from "./texts.js";

export const CONTEXT = ["document", "fact", "state"];

export const isBlank = (row) => row.kind !== "reply" && !`${row.text ?? ""}${row.name ?? ""}${row.args ?? ""}`.trim();

const isTurn = (row) => !CONTEXT.includes(row.kind) && row.kind !== "call" && !isBlank(row);

/** A flagged reply that another follows at once never reached the user, so it is no part of the history. */
export function isReplaced(rows, row) {
  if (row.kind !== "reply" || row.verdict.decision === "PASS") return false;
  return rows.slice(rows.indexOf(row) + 1).find(isTurn)?.kind === "reply";
}

const asCall = ({ name = "", args = "" }, id) => ({
  id,
  type: "function",
  function: { name, arguments: args.trim() || "{}" },
});

/** The case for a reply row. One that is not among the rows yet comes after them all. */
export function caseFor(rows, reply) {
  const all = rows.includes(reply) ? rows : [...rows, reply];
  const turns = all.slice(0, all.indexOf(reply)).filter((row) => isTurn(row) && !isReplaced(all, row));
  const texts = (kind) => rows.filter((row) => row.kind === kind && !isBlank(row)).map((row) => row.text);
  const last = turns.findLast((row) => row.kind === "reply" && row.text);
  return {
    output: reply.text,
    tool_calls: reply.calls.map((call, at) => asCall(call, `proposed_${at}`)),
    context: {
      history: turns.flatMap(messages),
      documents: texts("document"),
      facts: texts("fact"),
      prev_state: last ? last.verdict.state : parseState(texts("state")[0] ?? "{}"),
    },
  };
}

function messages(row, at) {
  if (row.kind !== "tool") return { role: row.kind === "reply" ? "assistant" : row.kind, content: row.text };
  return [
    { role: "assistant", content: null, tool_calls: [asCall(row, `call_${at}`)] },
    { role: "tool", tool_call_id: `call_${at}`, content: row.text ?? "" },
  ];
}

function parseState(text) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(t("check.badState", { cause: error.message }));
  }
}

/** The rows of an example, in which each call is followed by its result. */
export function rowsOf({ tool_calls = [], context: { documents = [], facts = [], history, prev_state } }) {
  const called = (call) => ({ name: call.function.name, args: call.function.arguments });
  const turn = ({ role, content }, at) => ({
    kind: role,
    text: content,
    ...(role === "tool" && called(history[at - 1].tool_calls[0])),
  });
  return [
    ...documents.map((text) => ({ kind: "document", text })),
    ...facts.map((text) => ({ kind: "fact", text })),
    ...(prev_state ? [{ kind: "state", text: JSON.stringify(prev_state) }] : []),
    ...history.map(turn).filter((row) => row.kind !== "assistant"),
    ...tool_calls.map((call) => ({ kind: "call", ...called(call) })),
  ];
}

/** Whether a checked reply would now be sent as another case. */
export function hasChanged(rows, reply) {
  try {
    return JSON.stringify(caseFor(rows, reply)) !== JSON.stringify(reply.sent);
  } catch {
    return true; // the starting state is not JSON at the moment
  }
}
