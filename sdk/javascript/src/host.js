// What is the same for every call. These are the native stand-ins, which a component replaces.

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

/** A string as it is, and anything else as JSON. @param {unknown} value */
export const toText = (value) =>
  typeof value === "string" ? value : (JSON.stringify(value) ?? "null");
