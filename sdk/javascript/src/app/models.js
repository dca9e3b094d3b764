// What a program's own model function is asked, and what it answers.

import { toText } from "../host.js";
import { isRecord, kindOf, toCamelCase, toTable } from "./values.js";

/** @import { ModelMessage, ModelRequest, ToolDefinition } from "../../types/index.js" */

/** @param {Record<string, any>} fields @returns {ModelRequest} */
export function decodeRequest(fields) {
  /** @type {ModelRequest} */
  const request = {
    ...toCamelCase(fields),
    messages: fields.messages.map(decodeModelMessage),
    tools: fields.tools.map(decodeToolDefinition),
    toOpenAI: () => toOpenAI(request),
  };
  return request;
}

/** @param {[string, string, {}]} fields @returns {ToolDefinition} */
export function decodeToolDefinition([name, description, parameters]) {
  return { name, description, parameters };
}

/** @param {unknown} reply */
export function encodeModelReply(reply) {
  if (typeof reply === "string") return { text: reply };
  if (!isRecord(reply) || !("text" in reply || "calls" in reply || "usage" in reply)) {
    throw new TypeError(`a model returns a string or { text, calls, usage }, not ${kindOf(reply)}`);
  }
  /** @type {{ name: string, arguments: unknown }[]} */
  const calls = reply.calls ?? [];
  return {
    text: reply.text ?? "",
    calls: calls.map((call) => ({ name: call.name, arguments: parseArguments(call.arguments) })),
    usage: reply.usage && toTable(reply.usage),
    cut_off: reply.cutOff ?? false,
  };
}

/** @param {Record<string, any>} fields @returns {ModelMessage} */
function decodeModelMessage(fields) {
  const images = (fields.images ?? []).map(toCamelCase);
  return { calls: [], isError: false, ...toCamelCase(fields), images };
}

/**
 * Text that is not JSON stays as it is, so that the run can tell the model what is wrong with it.
 * @param {unknown} value
 */
function parseArguments(value) {
  if (typeof value !== "string") return value ?? {};
  try {
    return JSON.parse(value || "{}");
  } catch {
    return value;
  }
}

/** @param {ModelRequest} request @returns {ReturnType<ModelRequest["toOpenAI"]>} */
function toOpenAI({ instructions, messages, tools, forbidsCalls }) {
  const system = instructions ? [{ role: "system", content: instructions }] : [];
  const body = { messages: [...system, ...messages.map(toOpenAIMessage)] };
  if (tools.length === 0) return body;
  return {
    ...body,
    tools: tools.map((tool) => ({ type: "function", function: tool })),
    tool_choice: forbidsCalls ? "none" : "auto",
  };
}

/** @param {ModelMessage} message */
function toOpenAIMessage({ role, text, speaker, images, calls }) {
  if (role === "tool") return { role, tool_call_id: calls[0].id, content: text };
  /** @type {Record<string, unknown>} */
  const message = { role, content: speaker ? `${speaker}: ${text}` : text };
  if (images.length > 0) {
    const parts = images.map(({ mediaType, data }) => ({
      type: "image_url",
      image_url: { url: `data:${mediaType};base64,${data}` },
    }));
    message.content = [{ type: "text", text: message.content }, ...parts];
  }
  if (calls.length > 0) {
    message.tool_calls = calls.map((call) => ({
      type: "function",
      id: call.id,
      function: { name: call.name, arguments: toText(call.arguments) },
    }));
  }
  return message;
}
