// Small parts that all pages use.

import { fill, h, svg } from "./dom.js";
import { t } from "./texts.js";

export const DECISIONS = ["PASS", "REWRITE", "BLOCK"];

const RING = "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0z";
const ICONS = {
  PASS: `${RING}M8 12.5l2.7 2.7L16 9.5`,
  REWRITE: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  BLOCK: "M8.3 3h7.4L21 8.3v7.4L15.7 21H8.3L3 15.7V8.3zM8 12h8",
  alert: "M12 4l9.5 16h-19zM12 10v4.5M12 17.3v.2",
  add: "M12 5v14M5 12h14",
  remove: "M6 6l12 12M18 6L6 18",
  theme: `${RING}M12 3v18M12 8h8M12 12h9M12 16h8`,
  empty: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  shield: "M12 3l8 3v6c0 4.5-3.2 7.7-8 9-4.8-1.3-8-4.5-8-9V6zM8.5 12l2.5 2.5 4.5-5",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

/** A decision, told by its word and its shape as well as its colour. */
export const badge = (decision) => h(`span.badge.${decision}`, icon(decision), t(`decisions.${decision}`));

export const button = (label, onclick, attributes) => h("button", { type: "button", onclick, ...attributes }, label);

export const card = (title, tools, ...children) =>
  h("section.card", h("header", h("h2", title), tools && h("div.row", tools)), children);

export const heading = (page, ...tools) =>
  h("div.heading", h("div", h("h1", t(`${page}.title`)), h("p.muted", t(`${page}.lead`))), h("div.row", tools));

export const tile = (label, figure, note) =>
  h("div.card.tile", h("h2", label), h("strong", figure), h("p.small.muted", note));

export const field = (label, control) => h("label.field", h("span", label), control);

/** A drop-down list of `[value, label]` pairs. */
export function select(options, current, choose) {
  const option = ([value, label]) => h("option", { value, selected: String(value) === String(current) }, label);
  return h("select", { onchange: (event) => choose(event.target.value) }, options.map(option));
}

/** A table whose rows start with their own heading. */
export function table(head, rows) {
  const row = ([first, ...cells]) =>
    h(
      "tr",
      h("th", { scope: "row" }, first),
      cells.map((cell) => h("td", cell)),
    );
  const top = h(
    "tr",
    head.map((cell) => h("th", { scope: "col" }, cell)),
  );
  return h("div.scrolls", h("table", h("thead", top), h("tbody", rows.map(row))));
}

/** A section that is closed at first, and built when it opens. */
export function fold(title, build) {
  const body = h("div");
  return h("details", { ontoggle: () => body.firstChild ?? fill(body, build()) }, h("summary", title), body);
}

export const json = (data) => h("pre", { tabindex: 0 }, JSON.stringify(data, null, 2));

export const empty = (title, ...children) => h("div.empty", icon("empty"), h("h3", title), children);

export const notice = (message, remedy) => h("div.notice", icon("alert"), h("div", message), remedy);

export const failure = (error, retry) =>
  h(
    "div.notice.error",
    { role: "alert" },
    icon("alert"),
    h("div", error.message),
    retry && button(t("common.retry"), retry),
  );

export const loading = () => h("p.loading", { role: "status" }, t("common.loading"));

/** Show in an element that data is loading, and then its view or the error. A later call wins over an earlier one. */
export async function load(element, get, view) {
  const pending = loading();
  fill(element, pending);
  try {
    const data = await get();
    if (pending.parentNode) fill(element, view(data));
  } catch (error) {
    if (pending.parentNode)
      fill(
        element,
        failure(error, () => load(element, get, view)),
      );
  }
}

/** A button whose action takes time. It ignores presses meanwhile, and a failure appears in `report`. */
export function action(label, run, report, attributes) {
  const press = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(report);
    try {
      await run();
    } catch (error) {
      fill(report, failure(error));
    }
    element.ariaBusy = null;
  };
  const element = button(label, press, attributes);
  return element;
}

let fading;

export function toast(message) {
  const element = fill(document.getElementById("toast"), message);
  clearTimeout(fading);
  fading = setTimeout(() => fill(element), 3000);
}

/** Ask in a modal dialog. Resolves to whether the user agreed. */
export function ask(title, body, yes) {
  const buttons = h(
    "div.row.end",
    button(t("common.cancel"), () => dialog.close()),
    h("button.primary", { value: "yes" }, yes),
  );
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h("form.stack", { method: "dialog" }, h("h2", title), body, buttons),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}

/** Put a page's state in the address, so that it survives a reload and can be shared. */
export const remember = (page, query) => history.replaceState(null, "", `#/${page}${query.size ? "?" : ""}${query}`);
