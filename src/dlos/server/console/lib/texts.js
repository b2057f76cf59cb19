// The current language: its texts, and how it writes numbers and times.

export let language;
let texts;

export async function loadTexts(name) {
  texts = await (await fetch(`console/texts/${name}.json`)).json();
  language = name;
  document.documentElement.lang = name === "zh" ? "zh-CN" : "en";
}

const SLOT = /\{(\w+)\}/g;
const filled = (text, values) => text.replace(SLOT, (_, name) => values[name]);

/** The text at a path such as `check.title`, with each `{name}` in it filled in. */
export function t(path, values = {}) {
  const text = path.split(".").reduce((group, key) => group[key], texts);
  return filled(text, values);
}

/** An English sentence of the server's in the current language, or undefined. Each `{name}` stands for a figure. */
export function translated(sentence) {
  for (const [english, text] of Object.entries(texts.translations)) {
    const pattern = english.replace(/[().]/g, "\\$&").replace(SLOT, "(?<$1>\\S+)");
    const found = sentence.match(`^${pattern}$`);
    if (found) return filled(text, found.groups);
  }
}

/** The name of something that the server sent, or the thing itself if it has none. */
export const named = (group, key) => (Object.hasOwn(texts[group], key) ? texts[group][key] : key);

/** The `[key, name]` pairs of a group, such as `codes`. */
export const names = (group) => Object.entries(texts[group]);

export const count = (number) => number.toLocaleString(language, { maximumFractionDigits: 1 });
export const compact = (number) =>
  number.toLocaleString(language, { notation: "compact", maximumSignificantDigits: 3 });
export const percent = (share) => share.toLocaleString(language, { style: "percent", maximumFractionDigits: 1 });
export const ms = (number) => t("common.ms", { n: count(number >= 100 ? Math.round(number) : number) });

/** Two decimals, rounded down so that an HRI just under a threshold never reads as the threshold. */
export const score = (number) => (Math.floor(number * 100 + 1e-6) / 100).toFixed(2);

export const DAY = { month: "short", day: "numeric" };
export const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };

// Making a date format takes far longer than using one, and a list has many dates.
const dateFormats = {};

export function time(moment, parts = { year: "numeric", ...DAY, ...CLOCK }) {
  const format = (dateFormats[language + JSON.stringify(parts)] ??= new Intl.DateTimeFormat(language, parts));
  return format.format(new Date(moment));
}
