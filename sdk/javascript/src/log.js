// The log, to which `console` writes too.

import { host } from "./host.js";

/** @import * as Api from "../types/index.js" */

/** @type {Record<string, keyof typeof Api.log>} */
export const CONSOLE_LEVELS = {
  debug: "debug",
  trace: "debug",
  log: "info",
  info: "info",
  dir: "info",
  table: "info",
  warn: "warn",
  error: "error",
};

/** @type {(level: keyof typeof Api.log) => (...values: unknown[]) => void} */
const logAt =
  (level) =>
  (...values) =>
    host.log(level, values.map(format).join(" "));

/** @type {typeof Api.log} */
export const log = {
  debug: logAt("debug"),
  info: logAt("info"),
  warn: logAt("warn"),
  error: logAt("error"),
};

/** @param {unknown} value */
function format(value) {
  if (typeof value !== "object" || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value);
  } catch {
    // It has a cycle or a BigInt. That is no reason to fail the call.
    return Object.prototype.toString.call(value);
  }
}
