// Finds the tools, the selector and the agent among a module's exports.

/** @import { Choice, Schema, Selection, ToolCall, Turn } from "../types/index.js" */

/**
 * @typedef {object} Tool
 * @property {string} description
 * @property {Schema} parameters
 * @property {(args: object, call: ToolCall) => unknown} run
 */

/**
 * The roles of which a plugin has at most one.
 * @typedef {object} SingleRoles
 * @property {(selection: Selection) => Choice} [selector]
 * @property {(turn: Turn) => string} [agent]
 */

/** @type {WeakMap<object, Tool | keyof SingleRoles>} */
const registry = new WeakMap();

/**
 * Records the role of a function, and returns that function.
 * @template {(...args: never[]) => unknown} Exported
 * @param {Exported} exported The function that the plugin will export.
 * @param {Tool | keyof SingleRoles} role
 * @param {unknown} body The author's function.
 */
export function register(exported, role, body = exported) {
  if (typeof body !== "function") throw new TypeError("a tool, selector or agent needs a function");
  if (body.constructor.name === "AsyncFunction") {
    throw new TypeError("a plugin has no event loop\nhint: remove `async`");
  }
  registry.set(exported, role);
  return exported;
}

/** @param {object} plugin */
export function rolesOf(plugin) {
  /** @type {SingleRoles & { tools: Map<string, Tool> }} */
  const roles = { tools: new Map() };
  for (const [name, value] of Object.entries(plugin)) {
    const role = registry.get(value);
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
