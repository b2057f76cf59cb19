// SVG charts. Places are percentages, so a chart fits any width while its text keeps its size.

import { fill, h, svg } from "./dom.js";
import { compact, score, t } from "./texts.js";
import { DECISIONS, fold, table } from "./widgets.js";

const at = (share) => `${(share * 100).toFixed(3)}%`;
const across = (share, kind) => svg(`line.${kind}`, { x2: "100%", y1: at(1 - share), y2: at(1 - share) });
export const upright = (share, kind) => svg(`line.${kind}`, { x1: at(share), x2: at(share), y2: "100%" });
const below = (share, text) => svg("text", { x: at(share), y: "100%", dy: 17, "text-anchor": "middle" }, text);

/** A bar from the left. `share` is from 0 to 1. */
export const bar = (share, kind, ...over) =>
  svg(
    "svg.bar",
    { "aria-hidden": "true" },
    svg("rect.track", { width: "100%", y: "50%", rx: 4 }),
    svg(`rect.${kind}`, { width: at(share), y: "50%", rx: 4 }),
    over,
  );

/** The HRI against the two thresholds, then the scores. For a score 1 is sound, so its thresholds are mirrored. */
export function gauges({ hri, decision, scores }, { rewrite_from, block_from }) {
  const thresholds = [rewrite_from, block_from];
  const mirrored = thresholds.map((threshold) => 1 - threshold);
  const row = (name, value, kind, marks) =>
    h(
      `div.gauge.${name}`,
      h("span", h("strong", name.toUpperCase()), " ", h("span.muted", t(`scores.${name}`))),
      h("span.figure", value == null ? "–" : score(value)),
      value == null
        ? h("span.small.muted", t("scores.nothing"))
        : bar(
            value,
            kind,
            marks.map((mark) => upright(mark, "threshold")),
          ),
    );
  const label = (share, text) => svg("text", { x: at(share), y: 13, "text-anchor": "middle" }, text);
  const axis = (labels) => h("div.gauge", svg("svg.axis", labels));
  const scale = (marks) => axis([0, ...marks, 1].map((mark) => label(mark, +mark.toFixed(2))));
  const edges = [0, ...thresholds, 1];
  const zone = (name, index) =>
    edges[index + 1] - edges[index] >= 0.15 && label((edges[index] + edges[index + 1]) / 2, t(`decisions.${name}`));
  return h(
    "figure.gauges",
    axis(DECISIONS.map(zone)),
    row("hri", hri, decision, thresholds),
    scale(thresholds),
    Object.entries(scores).map(([name, value]) => row(name, value, "neutral", mirrored)),
    Object.values(scores).some((value) => value != null) && [
      scale(mirrored),
      h("figcaption.small.muted", t("scores.caption")),
    ],
  );
}

/**
 * A chart of `series`, each `{name, kind, values}`, over `slots`, each `{name, tick}`. A null value is a gap.
 * `draw` is `columns` or `lines`. Pointing at a slot reads its values out, and a table holds them all.
 */
export function chart({ title, slots, series, draw, format, axis = compact, top, ticks, over }) {
  const tallest = Math.max(...slots.map((_, slot) => draw.height(series.map(({ values }) => values[slot] ?? 0))));
  const step = top ? top / 4 : roundStep(tallest);
  const steps = top ? 4 : Math.max(1, Math.ceil(tallest / step));
  const width = 1 / slots.length;
  const read = (slot) => series.map(({ values }) => (values[slot] == null ? "–" : format(values[slot])));
  const legend = h("div.legend");
  const point = (slot) =>
    fill(
      legend,
      series.map(({ name, kind }, index) =>
        h("span", draw.swatch(kind), name, slot != null && h("strong", read(slot)[index])),
      ),
      h("span.muted", slots[slot]?.name),
    );
  const plot = svg(
    "svg.plot",
    { role: "img", "aria-label": title, onpointerleave: () => point(null) },
    Array.from({ length: steps + 1 }, (_, line) => [
      across(line / steps, line ? "grid" : "base"),
      svg("text", { x: -8, y: at(1 - line / steps), dy: 4, "text-anchor": "end" }, axis(line * step)),
    ]),
    (ticks ?? spaced(slots)).map(([share, text]) => below(share, text)),
    draw.marks(series, width, step * steps),
    over,
    slots.map((_, slot) =>
      svg("rect.slot", { x: at(slot * width), width: at(width), height: "100%", onpointerenter: () => point(slot) }),
    ),
  );
  point(null);
  const rows = () =>
    table(
      [title, ...series.map(({ name }) => name)],
      slots.map(({ name }, slot) => [name, ...read(slot)]),
    );
  return h("figure.chart", legend, plot, fold(t("common.asTable"), rows));
}

/** A whole step of 1, 2 or 5 times a power of ten that reaches a height in four steps or fewer. */
function roundStep(height) {
  const least = Math.max(height / 4, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].find((digit) => digit * power >= least) * power;
}

/** At most four ticks, evenly spaced among the slots at which the tick's text changes. */
function spaced(slots) {
  const all = slots.map(({ tick }, slot) => [(slot + 0.5) / slots.length, tick]);
  const ticks = all.filter(([, tick], slot) => tick !== slots[slot ? slot - 1 : 1]?.tick);
  const every = Math.ceil(ticks.length / 4);
  return ticks.filter((_, index) => index % every === Math.floor(every / 2));
}

const swatch = (shape) => svg("svg.swatch", { "aria-hidden": "true" }, shape);

export const columns = {
  height: (values) => values.reduce((sum, value) => sum + value),
  swatch: (kind) => swatch(svg(`rect.${kind}`, { x: 6, width: 12, height: 12, rx: 2 })),
  marks(series, width, top) {
    const thickness = Math.min(width * 0.76, 0.06);
    const reached = series[0].values.map(() => 0);
    return series.map(({ kind, values }) =>
      values.map((value, slot) => {
        reached[slot] += value / top;
        const place = { x: at((slot + 0.5) * width - thickness / 2), y: at(1 - reached[slot]) };
        return value > 0 && svg(`rect.${kind}`, { ...place, width: at(thickness), height: at(value / top) });
      }),
    );
  },
};

export const lines = {
  height: (values) => Math.max(...values),
  swatch: (kind) => swatch(svg(`g.${kind}`, svg("line", { x2: 18, y1: 6, y2: 6 }))),
  marks: (series, width, top) =>
    series.map(({ kind, values }) => {
      const places = values.map((value, slot) => value != null && [at((slot + 0.5) * width), at(1 - value / top)]);
      const mark = ([x, y], next) => [
        next && svg("line", { x1: x, y1: y, x2: next[0], y2: next[1] }),
        svg("circle", { cx: x, cy: y, r: 2.5 }),
      ];
      return svg(
        `g.${kind}`,
        places.map((place, slot) => place && mark(place, places[slot + 1])),
      );
    }),
};
