// Waits for the host, and finds out what it has finished.

import { subscribeDuration } from "wasi:clocks/monotonic-clock@0.2.0";
import { poll } from "wasi:io/poll@0.2.0";
import { elapsed } from "./clock.js";
import { call } from "./phase.js";

/** @import { Pollable } from "wasi:io/poll@0.2.0" */

/** How long a repeated call waits to learn that nothing is ready, in milliseconds. */
const PROBE = 1;

/**
 * Blocks until one of the pollables is ready, or the time is up.
 * @param {Pollable[]} pollables
 * @param {number} [milliseconds]
 */
export function waitForAny(pollables, milliseconds) {
  if (milliseconds === undefined) {
    poll(pollables);
  } else if (milliseconds > 0) {
    using timeout = subscribeDuration(BigInt(Math.ceil(milliseconds * 1e6)));
    poll([...pollables, timeout]);
  }
}

/**
 * Returns whether one of the pollables is ready.
 *
 * A replay must see responses and timers in their first order. The host records what the clock
 * said, but not what was ready. So a repeated call takes its answer from the clock: a short wait
 * ends early only if something is ready.
 * @param {Pollable[]} pollables
 */
export function isAnyReady(pollables) {
  if (pollables.length === 0) return false;
  if (!call.isRepeated) return pollables.some((pollable) => pollable.ready());
  const start = elapsed();
  waitForAny(pollables, PROBE);
  return elapsed() - start < PROBE;
}
