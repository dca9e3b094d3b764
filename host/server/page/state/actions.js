// Carries out what the person asks for: once at a time, and with any failure shown.

import { redraw } from "../lib/redraw.js";

/** @type {Set<string>} */
const underWay = new Set();

/** Why the last action failed. It stays until it is dismissed, or another action begins. */
export const failure = { message: "" };

/** @param {string} name */
export const isUnderWay = (name) => underWay.has(name);

/** Does nothing if an action of this name is under way. @param {string} name @param {() => unknown} action */
export async function act(name, action) {
  if (underWay.has(name)) return;
  underWay.add(name);
  showFailure("");
  try {
    await action();
  } catch (error) {
    showFailure(/** @type {Error} */ (error).message);
  }
  underWay.delete(name);
  redraw();
}

/** @param {string} message */
export function showFailure(message) {
  failure.message = message;
  redraw();
}
