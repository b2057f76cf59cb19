// The frame: navigation, language and theme. A page is a function of its address's query and a signal for its end.

import { fill, h } from "./lib/dom.js";
import { language, loadTexts, t } from "./lib/texts.js";
import { button, icon } from "./lib/widgets.js";
import check from "./pages/check.js";
import overview from "./pages/overview.js";
import policy from "./pages/policy.js";
import review from "./pages/review.js";

const PAGES = { check, review, overview, policy };
const root = document.documentElement;
const main = document.getElementById("page");
let visit = new AbortController();

function show() {
  const [path, query] = location.hash.slice(2).split("?");
  const name = Object.hasOwn(PAGES, path) ? path : "check";
  visit.abort();
  visit = new AbortController();
  document.title = `${t(`${name}.title`)} · DLOS`;
  fill(document.getElementById("top"), header(name));
  fill(main, PAGES[name](new URLSearchParams(query), visit.signal));
}

function header(current) {
  const link = (name) => h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, t(`${name}.title`));
  return [
    h("a.brand", { href: "#/check" }, h("img", { src: "console/icon.svg", alt: "" }), "DLOS"),
    h("nav", { "aria-label": t("frame.pages") }, Object.keys(PAGES).map(link)),
    h(
      "div.row",
      button(t("frame.otherLanguage"), switchLanguage, { id: "language", class: "quiet" }),
      button(icon("theme"), switchTheme, { class: "quiet", "aria-label": t("frame.theme"), title: t("frame.theme") }),
    ),
  ];
}

async function switchLanguage() {
  await loadTexts(language === "zh" ? "en" : "zh");
  localStorage.setItem("dlos.language", language);
  show();
  document.getElementById("language").focus();
}

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("dlos.theme", root.dataset.theme);
}

root.dataset.theme = localStorage.getItem("dlos.theme") ?? "";
await loadTexts(localStorage.getItem("dlos.language") ?? (navigator.language.startsWith("zh") ? "zh" : "en"));
show();
addEventListener("hashchange", () => {
  show();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
