// The time of the current call.

import { now } from "wasi:clocks/monotonic-clock@0.2.0";
import { call } from "./phase.js";

/** @type {bigint | undefined} */
let origin;

/**
 * Returns the milliseconds since the call first asked. Time stands still during the build, so a
 * timer that a module sets as it loads counts from the start of each call.
 */
export function elapsed() {
  if (!call.hasStarted) return 0;
  const reading = now();
  origin ??= reading;
  return Number(reading - origin) / 1e6;
}
