// Runs inside WebAssembly after the plugin has loaded. If the plugin's roles are not the expected
// ones, it stops the build and reports them. See src/language/snapshot.rs.

/**
 * @param {{ tools: Map<string, unknown>, selector?: unknown, agent?: unknown, hook?: unknown }} roles
 * @param {string[]} expected
 */
export function check({ tools, selector, agent, hook }, expected) {
  const found = [];
  if (tools.size > 0) found.push("tool");
  if (selector) found.push("selector");
  if (agent) found.push("agent");
  if (hook) found.push("hook");
  if (found.join() !== expected.join()) {
    throw new Error(`<folkmoot-roles>${found.join(" ")}</folkmoot-roles>`);
  }
}
