// A plugin's modules load once, during its build. Each call starts from a copy of that memory.

export const call = {
  hasStarted: false,
  /** Whether a resumed or replayed run repeats this call, as it does for an agent or a selector. */
  isRepeated: false,
};

/**
 * Throws during the build, since a value that the plugin got then would be the same in every call.
 * @param {string} what A plural noun.
 */
export function requireCall(what) {
  if (call.hasStarted) return;
  throw new Error(`there are no ${what} while a plugin is built\nhint: get them in a function`);
}
