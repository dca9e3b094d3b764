// Finds the tools, the selector and the agent among a module's exports.

/** @import { Choice, Schema, Selection, ToolCall, Turn } from "../types/index.js" */

/**
 * @typedef {object} Tool
 * @property {string} [name]
 * @property {number} [timeout]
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

/** @type {WeakMap<object, { role: Tool | keyof SingleRoles, isAsync: boolean }>} */
const registry = new WeakMap();

/**
 * Records the role of a function, and returns that function.
 * @param {(...args: never[]) => unknown} exported The function that the plugin will export.
 * @param {Tool | keyof SingleRoles} role
 * @param {unknown} body The author's function.
 * @returns {any} The function. Its declared type has a mark that exists only for TypeScript.
 */
export function register(exported, role, body = exported) {
  if (typeof body !== "function") throw new TypeError("a tool, selector or agent needs a function");
  registry.set(exported, { role, isAsync: body.constructor.name === "AsyncFunction" });
  return exported;
}

/**
 * Returns the tool behind a function that `tool()` made.
 * @param {unknown} value
 */
export function toolOf(value) {
  const role = registry.get(Object(value))?.role;
  return typeof role === "object" ? role : undefined;
}

/** @param {object} plugin */
export function rolesOf(plugin) {
  /** @type {SingleRoles & { tools: Map<string, Tool> }} */
  const roles = { tools: new Map() };
  for (const [exportName, value] of Object.entries(plugin)) {
    const { role, isAsync } = registry.get(value) ?? {};
    if (isAsync) {
      throw new TypeError(`a plugin has no event loop\nhint: remove \`async\` from ${exportName}`);
    }
    if (typeof role === "string") {
      if (roles[role]) throw new TypeError(`a plugin cannot have two ${role}s\nhint: export one`);
      roles[role] = value;
    } else if (role) {
      const name = role.name ?? exportName;
      if (name === "default") throw new TypeError("a tool has no name\nhint: use `export const`");
      if (roles.tools.has(name)) throw new TypeError(`two tools are named \`${name}\``);
      roles.tools.set(name, role);
    }
  }
  return roles;
}
