// The public functions. Their documentation is in ../types/index.d.ts.

import { host } from "./host.js";
import { parametersOf } from "./parameters.js";
import { register } from "./roles.js";

/** @import * as Api from "../types/index.js" */

export { image, withImages } from "./content.js";
export { log } from "./log.js";

const POINTS = [
  "before_turn",
  "before_model",
  "after_model",
  "before_tool",
  "after_tool",
  "after_turn",
];

/**
 * @param {Api.ToolOptions & Parameters<typeof parametersOf>[0]} definition
 * @param {(args: never, call: Api.ToolCall) => unknown} body
 */
export function tool(definition, body) {
  if (typeof definition?.description !== "string") {
    throw new TypeError("a tool needs a description\nhint: tool({ description }, (args) => ...)");
  }
  const { schema, apply } = parametersOf(definition);
  /** @param {object} args @param {Partial<Api.ToolCall>} [call] */
  const run = (args = {}, call) =>
    apply(args, (prepared) =>
      body(/** @type {never} */ (prepared), { caller: "", idempotencyKey: "", ...call }),
    );
  const { name, description, timeout } = definition;
  return register(run, { name, description, timeout, parameters: schema, run }, body);
}

/** @type {typeof Api.selector} */
export const selector = (select) => register(select, "selector");

/** @type {typeof Api.agent} */
export const agent = (takeTurn) => register(takeTurn, "agent");

/** @type {typeof Api.hook} */
export const hook = (where, intercept) => {
  const points = [where].flat();
  if (points.length === 0 || !points.every((point) => POINTS.includes(point))) {
    throw new TypeError(`a hook names its points\nhint: use ${POINTS.join(", ")}`);
  }
  // The function is wrapped so that it can also be another hook, with other points.
  /** @param {Api.Moment} moment */
  const wrapper = (moment, context = { signal: new AbortController().signal }) =>
    intercept(moment, context);
  return register(wrapper, { points, intercept }, intercept);
};

/** @type {typeof Api.settings} */
export const settings = () => JSON.parse(host.settings());

/** @type {typeof Api.getShared} */
export const getShared = (key) => JSON.parse(host.getShared(key) ?? "null") ?? undefined;

/** @type {typeof Api.setShared} */
export const setShared = (key, value) => host.setShared(key, JSON.stringify(value) ?? "null");
