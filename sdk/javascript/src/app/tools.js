// Reads the options that list tools.

import { toolOf } from "../roles.js";
import { toolFunction } from "./functions.js";
import { isRecord, kindOf, toList } from "./values.js";

/** @import { AppFunction } from "./functions.js" */

/**
 * Returns a `tools` option as pairs. An entry that is not in a record has no key.
 * @param {unknown} tools A record, or an array that may hold records.
 * @returns {[key: string | undefined, tool: unknown][]}
 */
export function toolEntries(tools = []) {
  if (isRecord(tools)) return Object.entries(tools);
  if (Array.isArray(tools)) {
    return tools.flatMap((entry) => (isRecord(entry) ? toolEntries(entry) : [[undefined, entry]]));
  }
  throw new TypeError(`\`tools\` is an array or an object, not ${kindOf(tools)}`);
}

/** @param {[key: string | undefined, tool: unknown]} entry @returns {AppFunction} */
export function namedTool([key, value]) {
  const tool = toolOf(value);
  if (!tool) {
    const hint = "write tool({ description, parameters }, (args) => ...)";
    throw new TypeError(`a tool is what tool() returns, not ${kindOf(value)}\nhint: ${hint}`);
  }
  const name = tool.name ?? key;
  if (name) return toolFunction(name, tool);
  throw new TypeError("a tool has no name\nhint: write tools: { myTool }, or give it a `name`");
}

/** @param {string} option @param {readonly unknown[] | undefined} tools */
export function toolNames(option, tools = []) {
  return toList(option, tools).map((tool) => {
    const name = typeof tool === "string" ? tool : toolOf(tool)?.name;
    if (name) return name;
    throw new TypeError(`\`${option}\` lists the names of tools, or tools that have a \`name\``);
  });
}
