// Stop conditions. Each is the table that a team file would have.

import { toTable } from "./values.js";

/** @import * as Api from "../../types/app/stop.js" */

/** @type {typeof Api.text} */
export const text = (text, { from } = {}) => toTable({ text, from });

/** @type {typeof Api.marker} */
export const marker = (marker, { from } = {}) => toTable({ marker, from });

/** @type {typeof Api.messages} */
export const messages = (count) => ({ messages: count });

/** @type {typeof Api.tokens} */
export const tokens = (count) => ({ tokens: count });

/** @type {typeof Api.inputTokens} */
export const inputTokens = (count) => ({ input_tokens: count });

/** @type {typeof Api.outputTokens} */
export const outputTokens = (count) => ({ output_tokens: count });

/** @type {typeof Api.cost} */
export const cost = (amount) => ({ cost: amount });

/** @type {typeof Api.timeout} */
export const timeout = (duration) => toTable({ timeout: duration });

/** @type {typeof Api.source} */
export const source = (...agents) => ({ source: agents });

/** @type {typeof Api.reply} */
export const reply = (...agents) => ({ reply: agents.length > 0 ? agents : true });

/** @type {typeof Api.handoff} */
export const handoff = (receiver) => ({ handoff: receiver });

/** @type {typeof Api.tool} */
export const tool = (name) => ({ tool: name });

/** @type {typeof Api.call} */
export const call = (name) => ({ call: name });

/** @type {typeof Api.any} */
export const any = (...conditions) => ({ any: conditions });

/** @type {typeof Api.all} */
export const all = (...conditions) => ({ all: conditions });
