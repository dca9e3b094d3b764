// The public functions. Their documentation is in ../types/index.d.ts.

import { host, toText } from "./host.js";
import { register } from "./roles.js";

/** @import * as Api from "../types/index.js" */

/** @type {typeof Api.tool} */
export const tool = (definition, body) => {
  if (typeof definition?.description !== "string") {
    throw new TypeError("a tool needs a description\nhint: tool({ description }, (args) => ...)");
  }
  /** @type {Record<string, Api.Schema>} */
  const properties = definition.parameters ?? {};
  const optional = (definition.optional ?? []).map(String);
  /** @type {Record<string, unknown>} */
  const defaults = {};
  const required = [];
  for (const [name, schema] of Object.entries(properties)) {
    if (!isJsonSchema(schema)) {
      const hint = 'write parameters: { text: { type: "string" } }';
      throw new TypeError(`the parameter \`${name}\` is not a JSON Schema\nhint: ${hint}`);
    }
    if ("default" in schema) defaults[name] = schema.default;
    else if (!optional.includes(name)) required.push(name);
  }

  /** @param {object} args @param {Partial<Api.ToolCall>} [call] */
  const run = (args, call) =>
    // The defaults are copied, so that a call which changes one does not affect the next call.
    body(
      { ...JSON.parse(JSON.stringify(defaults)), ...args },
      { caller: "", idempotencyKey: "", ...call },
    );
  /** @type {Api.Schema} */
  const parameters = { type: "object", properties, required };
  const { name, description, timeout } = definition;
  return register(run, { name, description, timeout, parameters, run }, body);
};

/**
 * A library's schema, such as `z.string()`, is an object too, but a model could not read it.
 * @param {unknown} value
 */
function isJsonSchema(value) {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return false;
  return !("~standard" in value) || value.constructor === Object;
}

/** @type {typeof Api.selector} */
export const selector = (select) => register(select, "selector");

/** @type {typeof Api.agent} */
export const agent = (takeTurn) => register(takeTurn, "agent");

/** @type {typeof Api.settings} */
export const settings = () => JSON.parse(host.settings());

/** @type {typeof Api.getShared} */
export const getShared = (key) => JSON.parse(host.getShared(key) ?? "null") ?? undefined;

/** @type {typeof Api.setShared} */
export const setShared = (key, value) => host.setShared(key, JSON.stringify(value) ?? "null");

/** @param {unknown} value */
const formatForLog = (value) =>
  typeof value === "object" && !(value instanceof Error) ? toText(value) : String(value);

/** @type {(level: keyof typeof Api.log) => (...values: unknown[]) => void} */
const logAt =
  (level) =>
  (...values) =>
    host.log(level, values.map(formatForLog).join(" "));

/** @type {typeof Api.log} */
export const log = {
  debug: logAt("debug"),
  info: logAt("info"),
  warn: logAt("warn"),
  error: logAt("error"),
};
