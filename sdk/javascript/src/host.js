// The settings, the shared state and the log. These versions work without a host, as in a unit test.
// A component replaces them with the real host's functions.

/** @type {Map<string, string>} */
const shared = new Map();

export const host = {
  /** @type {(key: string) => string | undefined} */
  getShared: (key) => shared.get(key),
  /** @type {(key: string, json: string) => void} */
  setShared: (key, json) => void shared.set(key, json),
  settings: () => "{}",
  /** @type {(level: "debug" | "info" | "warn" | "error", text: string) => void} */
  log: (level, text) => globalThis.console?.error(`${level}: ${text}`),
};

/**
 * Returns a string unchanged, and any other value as JSON.
 * @param {unknown} value
 */
export const toText = (value) =>
  typeof value === "string" ? value : (JSON.stringify(value) ?? "null");
