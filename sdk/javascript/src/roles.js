// Finds the tools, the selector, the agent and the hook among a module's exports.

/** @import { Callback, Moment, Point, Schema } from "../types/index.js" */
/** @import { Selection, ToolCall, Turn } from "../types/index.js" */

/**
 * @typedef {object} Tool
 * @property {string} [name]
 * @property {number} [timeout]
 * @property {string} description
 * @property {Schema} parameters
 * @property {(args: object, call: ToolCall) => unknown} run
 */

/**
 * @typedef {object} Hook
 * @property {Point[]} points
 * @property {Callback<Moment, unknown>} intercept
 */

/**
 * @typedef {object} Roles
 * @property {Map<string, Tool>} tools
 * @property {(selection: Selection) => unknown} [selector]
 * @property {(turn: Turn) => unknown} [agent]
 * @property {Hook} [hook]
 */

/** @typedef {Tool | Hook | "selector" | "agent"} Role */

/** @type {WeakMap<object, Role>} */
const registry = new WeakMap();

/**
 * Records the role of a function, and returns that function.
 * @param {(...args: never[]) => unknown} exported The function that the plugin will export.
 * @param {Role} role
 * @param {unknown} body The author's function.
 * @returns {any} The function. Its declared type has a mark that exists only for TypeScript.
 */
export function register(exported, role, body = exported) {
  if (typeof body !== "function") {
    throw new TypeError("a tool, selector, agent or hook needs a function");
  }
  registry.set(exported, role);
  return exported;
}

/**
 * Returns the tool behind a function that `tool()` made.
 * @param {unknown} value
 */
export function toolOf(value) {
  const role = registry.get(Object(value));
  return typeof role === "object" && "run" in role ? role : undefined;
}

/**
 * Returns the hook behind a function that `hook()` made.
 * @param {unknown} value
 */
export function hookOf(value) {
  const role = registry.get(Object(value));
  return typeof role === "object" && "points" in role ? role : undefined;
}

/** @param {object} plugin */
export function rolesOf(plugin) {
  /** @type {Roles} */
  const roles = { tools: new Map() };
  for (const [exportName, value] of Object.entries(plugin)) {
    const role = registry.get(value);
    if (role === undefined) continue;
    if (typeof role === "string" || "points" in role) {
      const kind = typeof role === "string" ? role : "hook";
      if (roles[kind]) throw new TypeError(`a plugin cannot have two ${kind}s\nhint: export one`);
      roles[kind] = kind === "hook" ? role : value;
    } else {
      const name = role.name ?? exportName;
      if (name === "default") throw new TypeError("a tool has no name\nhint: use `export const`");
      if (roles.tools.has(name)) throw new TypeError(`two tools are named \`${name}\``);
      roles.tools.set(name, role);
    }
  }
  return roles;
}
