// Converts between JavaScript's values and those of a team file or the bridge.

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const SIZES = [
  "memory",
  "disk",
  "output",
  "variables_size",
  "max_tool_output",
  "max_message",
  "max_reply",
];
/** The settings whose values are tables of more settings. Any other value is the user's own data. */
const TABLES = ["code", "context", "memory", "price"];
/** The settings that hold one table for each name. */
const NAMED_TABLES = ["a2a", "mcp", "plugins"];

/**
 * Writes options as a team file's table: with keys in snake case, and units on durations and sizes.
 * @param {object} options
 * @returns {Record<string, any>}
 */
export function toTable(options) {
  const entries = Object.entries(withoutEmpty(options)).map(([name, value]) => {
    const key = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    return [key, toSetting(key, value)];
  });
  return Object.fromEntries(entries);
}

/** @param {string} key @param {any} value */
function toSetting(key, value) {
  if (typeof value === "number" && key.endsWith("timeout")) return `${Math.ceil(value)}ms`;
  if (typeof value === "number" && SIZES.includes(key)) return `${value}B`;
  if (isRecord(value) && TABLES.includes(key)) return toTable(value);
  if (isRecord(value) && NAMED_TABLES.includes(key)) return mapValues(value, toTable);
  return value;
}

/**
 * Leaves out each field that is `undefined` or `null`.
 * @param {object} fields
 * @returns {Record<string, any>}
 */
export function withoutEmpty(fields) {
  const entries = Object.entries(fields);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined && value !== null));
}

/**
 * Renames an object's own fields to camel case, and leaves out those that are `null`.
 * @param {object} fields
 * @returns {any}
 */
export function toCamelCase(fields) {
  const entries = Object.entries(withoutEmpty(fields)).map(([key, value]) => [
    key.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase()),
    value,
  ]);
  return Object.fromEntries(entries);
}

/**
 * @template From, To
 * @param {Readonly<Record<string, From>>} record
 * @param {(value: From) => To} convert
 */
export function mapValues(record, convert) {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, convert(value)]));
}

/** @param {unknown} value @returns {value is Record<string, any>} */
export function isRecord(value) {
  if (typeof value !== "object" || value === null) return false;
  // Comparing with `Object.prototype` would refuse the objects of another realm, as in Jest.
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/**
 * Refuses a lone string or function, which is an easy slip.
 * @template Item
 * @param {string} option
 * @param {readonly Item[]} items
 * @returns {Item[]}
 */
export function toList(option, items = []) {
  if (!Array.isArray(items)) throw new TypeError(`\`${option}\` is an array, not ${kindOf(items)}`);
  return [...items];
}

/**
 * A team file's default applies only if the key is absent.
 * @template Item
 * @param {Item[]} items
 */
export const unlessEmpty = (items) => (items.length > 0 ? items : undefined);

/** @param {string} wanted @param {{ has(name: string): boolean }} taken */
export function unusedName(wanted, taken) {
  let name = wanted;
  for (let number = 2; taken.has(name); number++) name = `${wanted} (${number})`;
  return name;
}

/**
 * The host's process may have been started in another folder, so it is given only absolute paths.
 * @param {string | URL} path
 */
export const absolutePath = (path) => resolve(path instanceof URL ? fileURLToPath(path) : path);

/**
 * Names a value's type for an error message.
 * @param {unknown} value
 */
export function kindOf(value) {
  if (value === null || value === undefined) return String(value);
  if (Array.isArray(value)) return "an array";
  return typeof value === "object" ? "an object" : `a ${typeof value}`;
}
