// Overview: decisions, finding codes, agreement with reviewers and latency over time.

import { get } from "../lib/api.js";
import { bar, chart, columns, lines } from "../lib/charts.js";
import { fill, h } from "../lib/dom.js";
import { periodField, periodFilter } from "../lib/period.js";
import { CLOCK, count, DAY, ms, named, percent, t, time } from "../lib/texts.js";
import { badge, button, card, DECISIONS, empty, heading, load, remember, select, table, tile } from "../lib/widgets.js";

const DAY_SECONDS = 86_400;

export default function overviewPage(query) {
  const body = h("div.stack.wide");
  const period = () => query.get("period") ?? "all";
  const reload = () =>
    load(
      body,
      () => get("overview", periodFilter(period())),
      (data) => figures(data, period()),
    );
  const choose = (name) => {
    query.set("period", name);
    remember("overview", query);
    reload();
  };
  reload();
  return [heading("overview", periodField(period(), choose), button(t("overview.refresh"), reload)), body];
}

function figures({ total, buckets, bucket_seconds }, period) {
  if (!total.checks) {
    const title = t(period === "all" ? "common.noChecks" : "overview.quiet");
    return h(
      "div.card",
      empty(title, h("p", t("common.noChecksHow")), h("a.button.primary", { href: "#/check" }, t("common.goCheck"))),
    );
  }
  const slots = slotsOf(buckets, bucket_seconds);
  const plot = (name, draw, series, options) =>
    chart({
      title: t(`overview.${name}`),
      slots,
      draw,
      format: count,
      series: series.map(([label, kind, read]) => ({ name: label, kind, values: buckets.map(read) })),
      ...options,
    });
  const review = (filter, ...label) =>
    h("a", { href: `#/review?${new URLSearchParams({ period, ...filter })}` }, label);
  const decisions = DECISIONS.map((name) => [t(`decisions.${name}`), name, (bucket) => bucket.decisions[name]]);
  const latency = [
    ["p50", "solid"],
    ["p95", "dashed"],
  ].map(([name, kind]) => [t(`overview.${name}`), kind, (bucket) => bucket.latency?.[name]]);
  const agreement = [[t("overview.agreed"), "solid", ({ agreed, reviewed }) => (reviewed ? agreed / reviewed : null)]];
  return [
    tiles(total, review),
    h(
      "div.columns.even",
      card(t("overview.decisions"), null, plot("decisions", columns, decisions)),
      card(t("overview.latency"), null, plot("latency", lines, latency, { format: ms })),
      codesCard(total, plot, review),
      card(
        t("overview.agreement"),
        null,
        total.reviewed
          ? [
              plot("agreement", lines, agreement, { format: percent, axis: percent, top: 1 }),
              confusionTable(total.confusion),
            ]
          : empty(t("overview.unreviewed"), review({ view: "queue" }, t("overview.startReviewing"))),
      ),
    ),
  ];
}

/** Buckets of a day or more start at midnight UTC, so their dates are written in UTC. */
function slotsOf(buckets, seconds) {
  const daily = seconds >= DAY_SECONDS && { ...DAY, timeZone: "UTC" };
  const name = daily ? { year: "numeric", ...daily } : { ...DAY, ...CLOCK };
  const tick = daily || (seconds * buckets.length > 3 * DAY_SECONDS ? DAY : CLOCK);
  return buckets.map(({ start }) => ({ name: time(start, name), tick: time(start, tick) }));
}

function tiles({ checks, decisions, failed, reviewed, agreed, waiting, latency }, review) {
  const flagged = checks - decisions.PASS;
  return h(
    "div.tiles",
    tile(t("overview.checks"), count(checks), t("overview.failed", { n: count(failed) })),
    tile(
      t("overview.flagged"),
      percent(flagged / checks),
      t("overview.split", { rewrite: count(decisions.REWRITE), block: count(decisions.BLOCK) }),
    ),
    tile(t("overview.agreement"), reviewed ? percent(agreed / reviewed) : "–", [
      t("overview.reviewed", { n: count(reviewed) }),
      " · ",
      review({ view: "queue" }, t("overview.waiting", { n: count(waiting) })),
    ]),
    tile(t("overview.median"), ms(latency.p50), `p95 ${ms(latency.p95)} · p99 ${ms(latency.p99)}`),
  );
}

function codesCard(total, plot, review) {
  const found = Object.entries(total.codes)
    .filter(([, n]) => n > 0)
    .sort(([, a], [, b]) => b - a);
  if (!found.length) return card(t("overview.codes"), null, empty(t("overview.noFindings")));
  const [[commonest, most]] = found;
  const trend = h("div");
  const show = (code) =>
    fill(trend, plot("codes", columns, [[named("codes", code), "accent", (bucket) => bucket.codes[code]]]));
  const picker = select(
    found.map(([code]) => [code, named("codes", code)]),
    commonest,
    show,
  );
  picker.ariaLabel = t("review.code");
  show(commonest);
  const rank = ([code, n]) =>
    h("li", review({ code }, named("codes", code)), h("span.figure", count(n)), bar(n / most, "neutral"));
  return card(t("overview.codes"), picker, trend, h("ul.ranking", found.map(rank)));
}

function confusionTable(confusion) {
  const cell = (expected, got) => h(expected === got ? "strong" : "span", count(confusion[expected][got]));
  return table(
    [t("overview.confusion"), ...DECISIONS.map(badge)],
    DECISIONS.map((expected) => [badge(expected), ...DECISIONS.map((got) => cell(expected, got))]),
  );
}
