// What is the same for every call. These are the native stand-ins, which a component replaces.

export const host = {
  settings: () => "{}",
  /** @type {(level: "debug" | "info" | "warn" | "error", text: string) => void} */
  log: (level, text) => globalThis.console?.error(`${level}: ${text}`),
};

/** A string as it is, and anything else as JSON. @param {unknown} value */
export const toText = (value) =>
  typeof value === "string" ? value : (JSON.stringify(value) ?? "null");
