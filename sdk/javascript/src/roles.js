// Tells a module's tools, selector and agent from its other exports.

/** @import { Choice, Schema, Selection, ToolCall, Turn } from "../types/index.js" */

/**
 * @typedef {object} Tool
 * @property {string} description
 * @property {Schema} parameters
 * @property {(args: object, call: ToolCall) => unknown} run
 */

/** @typedef {{ selector?: (selection: Selection) => Choice, agent?: (turn: Turn) => string }} Sole */

/** @type {WeakMap<object, Tool | keyof Sole>} */
const marks = new WeakMap();

/**
 * @template {(...args: never[]) => unknown} Marked
 * @param {Marked} marked What the plugin will export.
 * @param {Tool | keyof Sole} role
 * @param {unknown} body The author's function.
 */
export function mark(marked, role, body = marked) {
  if (typeof body !== "function") throw new TypeError("a tool, selector or agent needs a function");
  if (body.constructor.name === "AsyncFunction") {
    throw new TypeError("a plugin has no event loop\nhint: remove `async`");
  }
  marks.set(marked, role);
  return marked;
}

/** @param {object} plugin */
export function rolesOf(plugin) {
  /** @type {Sole & { tools: Map<string, Tool> }} */
  const roles = { tools: new Map() };
  for (const [name, value] of Object.entries(plugin)) {
    const role = marks.get(value);
    if (typeof role === "string") {
      if (roles[role]) throw new TypeError(`a plugin cannot have two ${role}s\nhint: export one`);
      roles[role] = value;
    } else if (role) {
      if (name === "default") throw new TypeError("a tool has no name\nhint: use `export const`");
      roles.tools.set(name, role);
    }
  }
  return roles;
}
