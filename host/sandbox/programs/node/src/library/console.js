// The `console` object, and the formatting of its arguments.

import { inspect } from "./inspect.js";
import { process } from "./process.js";

/** @type {Record<string, (value: any) => string>} */
const PLACEHOLDERS = {
  "%s": (value) => (hasOwnText(value) ? String(value) : inspect(value, { depth: 0 })),
  "%d": (value) => inspect(typeof value === "bigint" ? value : Number(value)),
  "%i": (value) => inspect(typeof value === "bigint" ? value : Number.parseInt(value, 10)),
  "%f": (value) => inspect(Number.parseFloat(value)),
  "%j": (value) => JSON.stringify(value),
  "%o": (value) => inspect(value, { depth: 4 }),
  "%O": (value) => inspect(value),
  "%c": () => "",
};

/** @param {any} value */
function hasOwnText(value) {
  if (typeof value !== "object" || value === null) return typeof value === "string";
  return typeof value.toString === "function" && !/\[native code]/.test(String(value.toString));
}

/** Node's `util.format`. @param {unknown[]} values */
export function format(...values) {
  const words = [];
  if (typeof values[0] === "string" && values.length > 1) {
    const filled = String(values.shift()).replace(/%[sdifjoOc%]/g, (mark) => {
      if (mark === "%%") return "%";
      return values.length > 0 ? PLACEHOLDERS[mark](values.shift()) : mark;
    });
    words.push(filled);
  }
  for (const value of values) words.push(typeof value === "string" ? value : inspect(value));
  return words.join(" ");
}

let indent = "";
/** @type {Map<string, number>} */
const counts = new Map();
/** When each timer was started. @type {Map<string, number>} */
const timers = new Map();

/** @param {{write(text: string): unknown}} stream @param {unknown[]} values */
function writeLine(stream, values) {
  const text = format(...values);
  stream.write(`${indent ? indent + text.replaceAll("\n", `\n${indent}`) : text}\n`);
}

/** @param {unknown[]} values */
function log(...values) {
  writeLine(process.stdout, values);
}

/** @param {unknown[]} values */
function error(...values) {
  writeLine(process.stderr, values);
}

/** @param {unknown[]} values */
function group(...values) {
  if (values.length > 0) log(...values);
  indent += "  ";
}

/** @param {string} label @param {unknown[]} values */
function timeLog(label = "default", ...values) {
  const started = timers.get(label);
  if (started === undefined) return process.emitWarning(`No such label '${label}'`);
  const elapsed = performance.now() - started;
  const time = elapsed < 1000 ? `${elapsed.toFixed(3)}ms` : `${(elapsed / 1000).toFixed(3)}s`;
  log("%s: %s", label, time, ...values);
}

/** @param {any} data @param {string[]} [only] The columns to show. */
function table(data, only) {
  if (typeof data !== "object" || data === null) return log(data);
  const isIterated = data instanceof Map || data instanceof Set;
  const asRow = (/** @type {any} */ item) =>
    data instanceof Map ? { Key: item[0], Values: item[1] } : item;
  const rows = Object.entries(isIterated ? Array.from(data, asRow) : data);
  const isRecord = (/** @type {unknown} */ row) => Object(row) === row;
  const keys = only ?? [
    ...new Set(rows.flatMap(([, row]) => (isRecord(row) ? Object.keys(row) : []))),
  ];
  const hasValues = rows.some(([, row]) => !isRecord(row));
  const cell = (/** @type {unknown} */ value) =>
    inspect(value, { depth: 0, maxArrayLength: 3, breakLength: Number.POSITIVE_INFINITY });

  const heading = [isIterated ? "(iteration index)" : "(index)", ...keys];
  if (hasValues) heading.push("Values");
  const body = rows.map(([index, row]) => {
    const cells = keys.map((key) => (isRecord(row) && key in row ? cell(row[key]) : ""));
    if (hasValues) cells.push(isRecord(row) ? "" : cell(row));
    return [index, ...cells];
  });
  log(drawTable(heading, body));
}

/** @param {string[]} heading @param {string[][]} body */
function drawTable(heading, body) {
  const widths = heading.map((title, column) =>
    body.reduce((widest, row) => Math.max(widest, row[column].length), title.length),
  );
  const rule = (/** @type {string} */ [left, middle, right]) =>
    left + widths.map((width) => "─".repeat(width + 2)).join(middle) + right;
  const line = (/** @type {string[]} */ row) =>
    `│ ${row.map((text, column) => text.padEnd(widths[column])).join(" │ ")} │`;
  return [rule("┌┬┐"), line(heading), rule("├┼┤"), ...body.map(line), rule("└┴┘")].join("\n");
}

export const console = {
  log,
  info: log,
  debug: log,
  error,
  warn: error,
  table,
  group,
  groupCollapsed: group,
  groupEnd() {
    indent = indent.slice(2);
  },
  /** @param {unknown} value @param {object} [options] */
  dir: (value, options) => log(inspect(value, options)),
  /** @param {unknown[]} values */
  trace: (...values) => error(new Error(format(...values)).stack?.replace("Error", "Trace")),
  /** @param {unknown} isTrue @param {unknown[]} values */
  assert(isTrue, ...values) {
    if (!isTrue) error(`Assertion failed${values.length > 0 ? `: ${format(...values)}` : ""}`);
  },
  count(label = "default") {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    log(`${label}: ${counts.get(label)}`);
  },
  countReset(label = "default") {
    counts.delete(label);
  },
  time(label = "default") {
    timers.set(label, performance.now());
  },
  timeLog,
  timeEnd(label = "default") {
    timeLog(label);
    timers.delete(label);
  },
  clear() {},
};
