// Replaces the globals that would not work in a component.

import { log } from "./index.js";

/** The bundler puts this in place of `console`. */
export const console = { ...log, log: log.info, trace: log.debug };

/** @type {number | undefined} */
let state;

/** Forgets a seed from the time of the build. */
export function reseed() {
  state = undefined;
}

// QuickJS seeds its own during the build, so every call would draw the same numbers. This is
// SplitMix32, seeded by the clocks, whose readings a replay repeats.
Math.random = () => {
  state = ((state ?? Date.now() ^ Math.imul(performance.now() * 1e6, 0x85ebca6b)) + 0x9e3779b9) | 0;
  let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
  mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
  return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
};
