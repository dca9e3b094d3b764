// Numbers, dates and the order of text in US English. QuickJS has no data for any locale, so any
// other locale or option throws, and never gives a wrong answer.

import { unavailable } from "./errors.js";

/** @typedef {Record<string, any>} Options */

const MONTHS =
  "January February March April May June July August September October November December".split(
    " ",
  );
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
/** @type {Record<string, string>} */
const CURRENCIES = { USD: "$", EUR: "€", GBP: "£", JPY: "¥", INR: "₹" };
const DATE = { year: "numeric", month: "numeric", day: "numeric" };
const TIME = { hour: "numeric", minute: "2-digit", second: "2-digit" };
/** The order of ASCII's spaces and marks in Unicode's collation. They come before digits and letters. */
const MARKS = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";

/** @param {unknown} locale @param {Options} unknownOptions */
function checkSupport(locale, unknownOptions) {
  const [first = "en"] = [locale ?? []].flat();
  if (!/^(en(-US)?|default)$/i.test(String(first)))
    throw unavailable(`The locale ${first}`, "only en-US is");
  const [name] = Object.keys(unknownOptions);
  if (name) throw unsupported(name, unknownOptions[name]);
}

/** @param {string} name @param {unknown} value */
function unsupported(name, value) {
  return unavailable(`The Intl option ${name}: ${JSON.stringify(value)}`);
}

/**
 * Rounds a number's shortest decimal form, half away from zero, after moving its point `shift` places.
 * @param {number | bigint} magnitude @param {number} shift @param {number} places
 */
function roundedDigits(magnitude, shift, places) {
  const [, whole, fraction = "", exponent = 0] =
    /(\d+)\.?(\d+)?(?:e(.+))?/.exec(String(magnitude)) ?? [];
  const power = Number(exponent) + shift + places - fraction.length;
  const scale = 10n ** BigInt(Math.abs(power));
  const digits = BigInt(whole + fraction);
  return String(power >= 0 ? digits * scale : (digits + scale / 2n) / scale).padStart(
    places + 1,
    "0",
  );
}

/** @param {any} number @param {unknown} [locale] @param {Options} [options] */
export function formatNumber(number, locale, options = {}) {
  const {
    style = "decimal",
    currency,
    useGrouping = true,
    minimumFractionDigits,
    maximumFractionDigits,
    ...rest
  } = options;
  checkSupport(locale, rest);
  if (!["decimal", "percent", "currency"].includes(style)) throw unsupported("style", style);
  const symbol = style === "currency" ? CURRENCIES[currency] : "";
  if (symbol === undefined) throw unsupported("currency", currency);

  const usual = symbol && currency !== "JPY" ? 2 : 0;
  const fewest = minimumFractionDigits ?? Math.min(usual, maximumFractionDigits ?? usual);
  const most = maximumFractionDigits ?? Math.max(fewest, style === "decimal" ? 3 : usual);
  const value = typeof number === "bigint" ? number : Number(number);
  const isNegative = value < 0 || Object.is(value, -0);
  let text = Number.isNaN(value) ? "NaN" : "∞";
  if (typeof value === "bigint" || Number.isFinite(value)) {
    const digits = roundedDigits(isNegative ? -value : value, style === "percent" ? 2 : 0, most);
    const whole = digits.slice(0, digits.length - most);
    const fraction = digits.slice(whole.length).replace(/0+$/, "").padEnd(fewest, "0");
    text =
      (useGrouping ? whole.replace(/\B(?=(\d{3})+$)/g, ",") : whole) + (fraction && `.${fraction}`);
  }
  return `${isNegative ? "-" : ""}${symbol}${text}${style === "percent" ? "%" : ""}`;
}

/** @param {number} number @param {string | undefined} style */
function digitsOf(number, style) {
  if (!style) return "";
  return style === "2-digit" ? String(number % 100).padStart(2, "0") : String(number);
}

/** @param {string} name @param {string | undefined} style */
function nameOf(name, style) {
  return name.slice(0, { long: name.length, short: 3, narrow: 1 }[style ?? ""] ?? 0);
}

/** @param {string[]} parts @param {string} separator */
function joined(parts, separator) {
  return parts.filter(Boolean).join(separator);
}

/** The sandbox's time zone is UTC. @param {Date} date @param {unknown} locale @param {Options} options */
function formatMoment(date, locale, options) {
  const {
    weekday,
    year,
    month,
    day,
    hour,
    minute,
    second,
    hour12 = true,
    timeZone = "UTC",
    ...rest
  } = options;
  checkSupport(locale, rest);
  if (timeZone !== "UTC") throw unsupported("timeZone", timeZone);
  if (Number.isNaN(date.getTime())) return "Invalid Date";

  const monthName = nameOf(MONTHS[date.getMonth()], month);
  const dayText = digitsOf(date.getDate(), day);
  const yearText = digitsOf(date.getFullYear(), year);
  const calendar = monthName
    ? joined([joined([monthName, dayText], " "), yearText], day ? ", " : " ")
    : joined([digitsOf(date.getMonth() + 1, month), dayText, yearText], "/");

  const hours = date.getHours();
  const hourText = hour12 ? digitsOf(hours % 12 || 12, hour) : digitsOf(hours, hour && "2-digit");
  const clock = [
    hourText,
    digitsOf(date.getMinutes(), minute && "2-digit"),
    digitsOf(date.getSeconds(), second && "2-digit"),
  ];
  const half = hours < 12 ? "AM" : "PM";
  const time = joined([joined(clock, ":"), hour && hour12 ? half : ""], " ");
  const fullDate = joined([nameOf(WEEKDAYS[date.getDay()], weekday), calendar], ", ");
  return joined([fullDate, time], month === "long" ? " at " : ", ");
}

/** @param {Options} defaults The fields to show if the options name none of their kind. */
function dateFormatter(defaults) {
  const fields = [...Object.keys(defaults), ...("day" in defaults ? ["weekday"] : [])];
  return (
    /** @type {Date} */ date,
    /** @type {unknown} */ locale,
    /** @type {Options} */ options = {},
  ) =>
    formatMoment(
      date,
      locale,
      fields.some((field) => field in options) ? options : { ...defaults, ...options },
    );
}

export const formatDate = dateFormatter(DATE);
export const formatTime = dateFormatter(TIME);
export const formatDateAndTime = dateFormatter({ ...DATE, ...TIME });

/** Returns what text is ordered by: its letters, then their accents, then their case. @param {string} text @param {boolean} isNumeric */
function sortKeys(text, isNumeric) {
  const decomposed = text.normalize("NFD");
  const bare = decomposed.replace(/\p{M}/gu, "");
  const rank = (/** @type {string} */ mark) => String.fromCharCode(MARKS.indexOf(mark) + 1);
  let letters = bare.toLowerCase().replace(/[\t-\r -/:-@[-`{-~]/g, rank);
  if (isNumeric) letters = letters.replace(/\d+/g, (digits) => digits.padStart(30, "0"));
  const cases = bare.replace(/./gsu, (letter) => (letter === letter.toLowerCase() ? "0" : "1"));
  return [letters, decomposed.replace(/\P{M}/gu, " "), cases];
}

/** @param {unknown} left @param {unknown} right @param {unknown} [locale] @param {Options} [options] */
export function compare(
  left,
  right,
  locale,
  { numeric = false, sensitivity = "variant", ...rest } = {},
) {
  checkSupport(locale, rest);
  const levels = { base: [0], accent: [0, 1], case: [0, 2] }[String(sensitivity)] ?? [0, 1, 2];
  const leftKeys = sortKeys(String(left), numeric);
  const rightKeys = sortKeys(String(right), numeric);
  const level = levels.find((level) => leftKeys[level] !== rightKeys[level]);
  if (level === undefined) return 0;
  return leftKeys[level] < rightKeys[level] ? -1 : 1;
}

/**
 * Makes one of `Intl`'s classes, which may be called with or without `new`.
 * @param {(locale: unknown, options?: Options) => object} methods
 */
function intlClass(methods) {
  // biome-ignore lint/complexity/useArrowFunction: `new` cannot call an arrow function.
  return function (/** @type {unknown} */ locale, /** @type {Options} */ options) {
    return methods(locale, options);
  };
}

/** @type {Record<string, unknown>} */
const intl = {
  NumberFormat: intlClass((locale, options) => ({
    format: (/** @type {number} */ number) => formatNumber(number, locale, options),
  })),
  DateTimeFormat: intlClass((locale, options = {}) => ({
    format: (date = new Date()) =>
      ("hour" in options ? formatDateAndTime : formatDate)(new Date(date), locale, options),
    resolvedOptions: () => ({ locale: "en-US", timeZone: "UTC" }),
  })),
  Collator: intlClass((locale, options) => ({
    compare: (/** @type {string} */ left, /** @type {string} */ right) =>
      compare(left, right, locale, options),
  })),
};
for (const name of [
  "DisplayNames",
  "ListFormat",
  "PluralRules",
  "RelativeTimeFormat",
  "Segmenter",
]) {
  intl[name] = intlClass(() => {
    throw unavailable(`Intl.${name}`);
  });
}

export { intl as Intl };
