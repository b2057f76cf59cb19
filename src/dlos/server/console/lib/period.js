// The stretch of time that Review and Overview look at.

import { t } from "./texts.js";
import { field, select } from "./widgets.js";

const HOURS = { hour: 1, day: 24, week: 7 * 24, month: 30 * 24 };

export const periodField = (current, choose) =>
  field(
    t("periods.label"),
    select(
      ["all", ...Object.keys(HOURS)].map((name) => [name, t(`periods.${name}`)]),
      current,
      choose,
    ),
  );

/** A period as a filter of the API. */
export const periodFilter = (name) =>
  Object.hasOwn(HOURS, name) ? { since: new Date(Date.now() - HOURS[name] * 3_600_000).toISOString() } : {};
