// The agent's tools, as global functions and in the object `tools`.

import { callHost, globals, native } from "./host.js";

/** @typedef {{name: string, parameters: string[], allows_extra_arguments: boolean}} Tool */

/** A tool failed, or its call was refused. */
class ToolError extends Error {}
ToolError.prototype.name = "ToolError";

/** @param {Tool[]} specs */
export function installTools(specs) {
  globals.tools = {};
  globals.ToolError = ToolError;
  for (const tool of specs) {
    const name = tool.name.replace(/\W|^(?=\d)/g, "_");
    globals.tools[name] = (/** @type {unknown[]} */ ...values) => call(tool, values);
    // JavaScript's own names stay.
    if (!(name in globals)) globals[name] = globals.tools[name];
  }
}

/** @param {Tool} tool @param {any[]} values One object of named arguments, or each in order. */
function call({ name, parameters, allows_extra_arguments }, values) {
  const isNamed = values.length === 1 && values[0]?.constructor === Object;
  const inOrder = values.map((value, index) => [parameters[index], value]);
  const named = isNamed ? values[0] : Object.fromEntries(inOrder);
  // The host would drop a misspelt argument, but in code that should be an error.
  const hasUnknown = Object.keys(named).some((key) => !parameters.includes(key));
  if (hasUnknown && !(isNamed && allows_extra_arguments)) {
    throw new TypeError(`${name}() takes ({ ${parameters.join(", ")} })`);
  }
  const { header, body } = callHost({ operation: "tool", name, arguments: named });
  if (header.error !== undefined) throw new ToolError(header.error);
  const text = native.decode(body);
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
