// Two sliders, and what their thresholds would do to logged traffic. Nothing is stored.

import { get } from "./api.js";
import { chart, columns, upright } from "./charts.js";
import { fill, h } from "./dom.js";
import { figureRows, shiftsView } from "./report.js";
import { count, percent, t } from "./texts.js";
import { badge, button, DECISIONS, empty, failure, table } from "./widgets.js";

const SLOTS = 20;

export function thresholdsView(first) {
  if (!first.checks) return empty(t("common.noChecks"), h("p", t("thresholds.noChecks")));
  const active = { rewrite_from: first.current.rewrite_from, block_from: first.current.block_from };
  const [histogram, effect, setting] = [h("div"), h("div.stack", { "aria-live": "polite" }), h("div.stack")];
  const sliders = {};
  let chosen, fetching;

  function slider(name) {
    const oninput = () => {
      const value = input.valueAsNumber;
      const { rewrite_from, block_from } = chosen;
      choose({ rewrite_from: Math.min(rewrite_from, value), block_from: Math.max(block_from, value), [name]: value });
    };
    const input = h("input", {
      type: "range",
      min: 0.01,
      max: 1,
      step: 0.01,
      "aria-label": t(`thresholds.${name}`),
      oninput,
    });
    sliders[name] = { input, shown: h("span.figure") };
    return h("div.slider", h("div.row.spread", h("span", t(`thresholds.${name}`)), sliders[name].shown), input);
  }

  function paint() {
    for (const [name, { input, shown }] of Object.entries(sliders))
      input.value = shown.textContent = chosen[name].toFixed(2);
    fill(histogram, histogramView(first.bins, chosen));
    const variables = Object.entries(chosen).map(([name, value]) => `DLOS_${name.toUpperCase()}=${value}`);
    const reset = button(t("thresholds.reset"), () => {
      choose(active);
      sliders.rewrite_from.input.focus();
    });
    const moved = Object.keys(active).some((name) => active[name] !== chosen[name]);
    fill(
      setting,
      moved && [
        h("p.small.muted", t("thresholds.apply")),
        h("div.row.spread", h("code.call", variables.join(" ")), reset),
      ],
    );
  }

  /** One request at a time: while a slider is dragged, only its latest place is asked next. */
  async function choose(thresholds) {
    chosen = thresholds;
    paint();
    if (fetching) return;
    fetching = true;
    for (let asked; asked !== chosen;) {
      asked = chosen;
      fill(
        effect,
        await get("policies/preview", asked).then(effectView, (error) => failure(error, () => choose(chosen))),
      );
    }
    fetching = false;
  }

  const view = h("div.columns.apart", h("div.stack", histogram, Object.keys(active).map(slider), setting), effect);
  chosen = active;
  paint();
  fill(effect, effectView(first));
  return view;
}

function histogramView(bins, { rewrite_from, block_from }) {
  const series = DECISIONS.map((kind) => ({ name: t(`decisions.${kind}`), kind, values: Array(SLOTS).fill(0) }));
  for (const { hri, least, checks } of bins) {
    const decision = Math.max((hri >= rewrite_from) + (hri >= block_from), DECISIONS.indexOf(least));
    series[decision].values[Math.min(Math.floor(hri * SLOTS + 1e-6), SLOTS - 1)] += checks;
  }
  const edge = (slot) => (slot / SLOTS).toFixed(2);
  return chart({
    title: t("thresholds.histogram"),
    slots: Array.from({ length: SLOTS }, (_, slot) => ({ name: `HRI ${edge(slot)}–${edge(slot + 1)}` })),
    ticks: [[0, "HRI 0"], ...[0.25, 0.5, 0.75, 1].map((share) => [share, share])],
    over: [upright(rewrite_from, "threshold"), upright(block_from, "threshold")],
    series,
    draw: columns,
    format: count,
  });
}

function effectView({ checks, labelled, current, previewed, shifts }) {
  const share = ({ decisions }, name) => [
    count(decisions[name]),
    " ",
    h("span.interval", percent(decisions[name] / checks)),
  ];
  const rows = DECISIONS.map((name) => [badge(name), share(current, name), share(previewed, name)]);
  return [
    table(
      [
        t("thresholds.basis", { checks: count(checks), labelled: count(labelled) }),
        t("report.current"),
        t("thresholds.previewed"),
      ],
      [...rows, ...(labelled ? figureRows(current.figures, previewed.figures) : [])],
    ),
    shiftsView(shifts),
  ];
}
