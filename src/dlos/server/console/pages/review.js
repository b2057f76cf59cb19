// Review: the audit log, where one key confirms or corrects a verdict.

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { attemptsView, contextView } from "../lib/entry.js";
import { periodField, periodFilter } from "../lib/period.js";
import { CLOCK, DAY, named, names, score, t, time } from "../lib/texts.js";
import { banner, figuresView, findingsView } from "../lib/verdict.js";
import { action, badge, DECISIONS, empty, field, heading, load, remember, select, toast } from "../lib/widgets.js";

const FILTERS = ["decision", "code", "conversation_id"];
const VIEWS = { all: {}, queue: {}, open: { reviewed: false }, done: { reviewed: true } };
const MAX_NOTE_CHARS = 10_000;

export default function reviewPage(query, signal) {
  const [filters, body, list, foot] = [h("div.filters"), h("div"), h("ol.log"), h("div.stack")];
  const detail = h("section.card.detail", { "aria-label": t("verdict.title") });
  let items, next, filter, more;
  let current;
  let keys = {};

  const view = () => (Object.hasOwn(VIEWS, query.get("view")) ? query.get("view") : "all");
  const fetchPage = (cursor) => get(view() === "queue" ? "review" : "checks", { ...filter, ...(cursor && { cursor }) });

  function reload() {
    const given = FILTERS.filter((name) => query.get(name)).map((name) => [name, query.get(name)]);
    filter = { ...Object.fromEntries(given), ...VIEWS[view()], ...periodFilter(query.get("period")) };
    [items, current, keys] = [[], null, {}];
    fill(detail);
    load(body, fetchPage, (page) => {
      const linked = query.get("check");
      if (!page.items.length && !linked) return h("div.card", nothing(view(), Object.keys(filter).length > 0));
      fill(list);
      extend(page);
      open(linked ?? items[0].check_id);
      return h("div.columns.master", h("div.card.index", list, foot), detail);
    });
  }

  function extend(page) {
    next = page.next;
    items.push(...page.items);
    list.append(...page.items.map(itemView));
    const [report, own] = [h("div.stack"), items];
    more = action(t("review.more"), () => fetchPage(next).then((found) => own === items && extend(found)), report, {
      class: "quiet",
    });
    fill(foot, next && [more, report]);
  }

  function itemView(item) {
    const { check_id, decision, hri, created_at, preview, codes, failed, feedback } = item;
    const onclick = async () => {
      await open(check_id);
      if (detail.getBoundingClientRect().top > list.getBoundingClientRect().bottom) detail.scrollIntoView();
    };
    return h(
      "li",
      h(
        "button",
        { type: "button", onclick, tabindex: -1 },
        h(
          "span.row",
          badge(decision),
          h("span.figure", score(hri)),
          h("time.small.muted", time(created_at, { ...DAY, ...CLOCK })),
        ),
        preview
          ? h("span.preview", { dir: "auto" }, preview)
          : h("span.preview.muted", t(preview === null ? "review.noText" : "review.onlyCalls")),
        h(
          "span.row",
          [...codes.map((code) => named("codes", code)), failed && t("verdict.error")]
            .filter(Boolean)
            .map((label) => h("span.tag", label)),
          feedback && h("span.tag.active", outcome(item)),
        ),
      ),
    );
  }

  /** Only the open row is a tab stop; the keys move between rows. */
  function markCurrent() {
    const focused = list.contains(document.activeElement);
    const place = items.findIndex((item) => item.check_id === current);
    list.querySelectorAll("button").forEach((row, at) => {
      row.ariaCurrent = at === place ? "true" : null;
      row.tabIndex = at === Math.max(place, 0) ? 0 : -1;
      if (at !== place) return;
      if (focused) row.focus({ preventScroll: true });
      list.scrollTop = Math.min(
        row.offsetTop,
        Math.max(list.scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight),
      );
    });
    if (next && place >= items.length - 3) more.click();
  }

  function open(id) {
    // Until a verdict is on the screen, no key can answer for it.
    [current, keys] = [id, {}];
    query.set("check", id);
    if (!signal.aborted) remember("review", query);
    markCurrent();
    return load(detail, () => Promise.all([get(`checks/${encodeURIComponent(id)}`), get("info")]), entryView);
  }

  function move(by) {
    const item = items[items.findIndex(({ check_id }) => check_id === current) + by];
    if (item) open(item.check_id);
    return Boolean(item);
  }

  async function answer(entry, expected, note) {
    entry.feedback = await post(`checks/${entry.check_id}/feedback`, { expected, note: note || null });
    toast(t("review.saved", { outcome: outcome(entry) }));
    const at = items.findIndex(({ check_id }) => check_id === entry.check_id);
    if (at >= 0) {
      const focused = list.children[at].contains(document.activeElement);
      list.children[at].replaceWith(itemView(entry));
      if (focused) list.children[at].firstChild.focus({ preventScroll: true });
    }
    if (current === entry.check_id && !(at >= 0 && move(1))) open(current);
  }

  function entryView([entry, info]) {
    const { verdict, feedback, case: given } = entry;
    const report = h("div.stack");
    const note =
      given &&
      h("input", {
        maxlength: MAX_NOTE_CHARS,
        value: feedback?.note,
        placeholder: t("review.note"),
        "aria-label": t("review.note"),
      });
    const choice = (label, expected, key, attributes) =>
      action([label, h("kbd", { "aria-hidden": "true" }, key)], () => answer(entry, expected, note?.value), report, {
        "aria-keyshortcuts": key,
        ...attributes,
      });
    const confirm = choice(t("review.confirm"), entry.decision, "C", { class: "primary" });
    const corrections = DECISIONS.map((one, at) =>
      choice(badge(one), one, at + 1, { "aria-pressed": String(one === feedback?.expected) }),
    );
    keys = { c: () => confirm.click(), n: () => note?.focus() };
    corrections.forEach((element, at) => (keys[at + 1] = () => element.click()));
    const link = (filtered, label) => h("a", { href: `#/review?${new URLSearchParams(filtered)}` }, label);
    return [
      banner(verdict, feedback && h("span.tag.active", outcome(entry))),
      h("div.answer", confirm, h("div.row", h("span.muted", t("review.shouldBe")), corrections), note),
      report,
      given?.context && contextView(given.context),
      findingsView(given, verdict),
      attemptsView(entry.attempts),
      figuresView(verdict, info, { raw: entry }),
      verdict.versions.policy !== info.versions.policy && h("p.small.muted", t("review.otherPolicy")),
      h(
        "p.row.small.muted",
        h("span", time(entry.created_at)),
        h("span.tag", entry.interface),
        h("code", entry.check_id),
        link({ conversation_id: entry.conversation_id }, t("review.sameConversation")),
        entry.parent_id && link({ check: entry.parent_id }, t("review.original")),
      ),
    ];
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.target.closest("dialog")) return;
    const key = event.key.toLowerCase();
    if (event.target.matches("input, select")) return key === "escape" && event.target.blur();
    const arrows = list.contains(event.target) && { arrowdown: 1, arrowup: -1 }[key];
    const step = { j: 1, k: -1 }[key] ?? arrows;
    if (!step && !Object.hasOwn(keys, key)) return;
    event.preventDefault();
    if (step) move(step);
    else if (!event.repeat) keys[key]();
  }

  const change = (name) => (value) => {
    if (value) query.set(name, value);
    else query.delete(name);
    query.delete("check");
    remember("review", query);
    reload();
  };
  const choices = (name, options) =>
    field(t(`review.${name}`), select([["", t("review.any")], ...options], query.get(name), change(name)));
  const byConversation = {
    type: "search",
    value: query.get("conversation_id"),
    onchange: (event) => change("conversation_id")(event.target.value.trim()),
  };
  fill(
    filters,
    field(
      t("review.view"),
      select(
        Object.keys(VIEWS).map((name) => [name, t(`review.views.${name}`)]),
        view(),
        change("view"),
      ),
    ),
    choices("decision", names("decisions")),
    choices("code", names("codes")),
    periodField(query.get("period"), change("period")),
    field(t("review.conversation"), h("input", byConversation)),
  );
  // A list that keeps the focus after a click would swallow the shortcuts.
  filters.onpointerdown = () => (filters.onchange = (event) => event.target.blur());
  filters.onkeydown = () => void (filters.onchange = null);
  addEventListener("keydown", onKey, { signal });
  reload();
  return [heading("review", shortcuts()), filters, body];
}

const outcome = ({ decision, feedback: { expected } }) =>
  expected === decision ? t("review.confirmed") : t("review.corrected", { decision: t(`decisions.${expected}`) });

function shortcuts() {
  const all = { move: ["J", "K"], confirm: ["C"], correct: ["1", "2", "3"], note: ["N"] };
  const one = ([name, keys]) =>
    h(
      "li",
      keys.map((key) => h("kbd", key)),
      t(`review.keys.${name}`),
    );
  return h("ul.shortcuts", { "aria-label": t("review.keys.title") }, Object.entries(all).map(one));
}

function nothing(view, filtered) {
  if (filtered) return empty(t("review.noMatch"), h("a.button", { href: "#/review" }, t("review.clear")));
  if (view === "queue") return empty(t("review.allDone"), h("p", t("review.queueHow")));
  return empty(
    t("common.noChecks"),
    h("p", t("common.noChecksHow")),
    h("a.button.primary", { href: "#/check" }, t("common.goCheck")),
  );
}
