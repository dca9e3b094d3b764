// Runs inside jco's sandbox once a plugin has loaded, and stops the build if it has other roles.

/**
 * @param {{ tools: Map<string, unknown>, selector?: unknown, agent?: unknown }} roles
 * @param {string[]} expected
 */
export function check({ tools, selector, agent }, expected) {
  const found = [tools.size && "tool", selector && "selector", agent && "agent"].filter(Boolean);
  if (found.join() !== expected.join()) {
    throw new Error(`<folkmoot-roles>${found.join(" ")}</folkmoot-roles>`);
  }
}
