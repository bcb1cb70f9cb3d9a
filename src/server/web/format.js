import { html } from "./dom.js";

const UNKNOWN = "–";
const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const AGES = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
];
const MONTH_MILLIS = 30 * 86_400_000;
const MAX_DETAIL_CHARACTERS = 160;

export const count = (number) => (number == null ? UNKNOWN : number.toLocaleString("en"));

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function bytes(number) {
  if (number == null) return UNKNOWN;
  const power = Math.min(Math.floor(Math.log2(Math.max(number, 1)) / 10), UNITS.length - 1);
  const value = number / 1024 ** power;
  return `${Number(value.toFixed(value < 100 ? 1 : 0))} ${UNITS[power]}`;
}

/** In UTC, as the command line shows times. */
export function moment(millis) {
  const date = new Date(millis);
  return Number.isNaN(date.getTime()) ? UNKNOWN : date.toISOString().slice(0, -5).replace("T", " ");
}

export function age(millis) {
  if (millis == null) return UNKNOWN;
  const past = Date.now() - millis;
  const [unit, length] = AGES.find(([, each]) => past >= each) ?? [];
  let text = unit ? `${counted(Math.floor(past / length), unit)} ago` : "just now";
  if (past > MONTH_MILLIS || past < -60_000) text = moment(millis).slice(0, 10);
  return html("time", { title: `${moment(millis)} UTC` }, text);
}

/** Another engine may have put any JSON where text belongs. */
export const text = (value) => (typeof value === "string" ? value : JSON.stringify(value ?? null));

/** The parameters of an operation that say something. */
export function details(parameters) {
  const shortened = (value) =>
    value.length > MAX_DETAIL_CHARACTERS ? `${value.slice(0, MAX_DETAIL_CHARACTERS)}…` : value;
  return Object.entries(parameters ?? {})
    .filter(([, value]) => !["", "[]", "{}", "null"].includes(text(value)))
    .map(([name, value]) => `${name}: ${shortened(text(value))}`)
    .join(" · ");
}

export function tableLink(row) {
  const name = `${row.table_schema}.${row.table_name}`;
  return html("a", { href: `#/table/${encodeURIComponent(name)}` }, name);
}
