// Calls the server. The API key lives in the tab's session storage, and nowhere else.

import { h } from "./dom.js";
import { t } from "./texts.js";
import { ask, failure, field } from "./widgets.js";

const KEY = "dlos.key";
let asking;

export const get = (path, query) => request(query ? `${path}?${new URLSearchParams(query)}` : path, "GET");
export const post = (path, data = {}) => request(path, "POST", JSON.stringify(data));

async function request(path, method, body) {
  const key = sessionStorage.getItem(KEY);
  const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
  const response = await fetch(`v1/${path}`, { method, headers, body }).catch(() => {
    throw new Error(t("errors.offline"));
  });
  if (response.status === 401) {
    // Requests that are refused together share one question.
    if (sessionStorage.getItem(KEY) === key) await (asking ??= askForKey(key !== null).finally(() => (asking = null)));
    return request(path, method, body);
  }
  const data = await response.json().catch(() => null);
  if (response.ok && data) return data;
  if (data?.error?.code === "not_ready") throw new Error(t("errors.notReady"));
  throw new Error(t("errors.refused", { cause: data?.error?.message ?? `HTTP ${response.status}` }));
}

async function askForKey(wasWrong) {
  const input = h("input", { type: "password", required: "", pattern: "[ -~]+", autocomplete: "off" });
  const body = [
    h("p.muted", t("key.why")),
    wasWrong && failure(new Error(t("key.wrong"))),
    field(t("key.label"), input),
  ];
  if (!(await ask(t("key.title"), body, t("key.submit")))) throw new Error(t("key.needed"));
  sessionStorage.setItem(KEY, input.value.trim());
}
