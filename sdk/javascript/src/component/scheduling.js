// Connects the globals that schedule work to the event loop. The build runs this first, and then
// the packages that provide `Promise` and other standard classes.

import { queueMicrotask } from "./loop.js";
import { clearImmediate, clearTimeout, setImmediate, setInterval, setTimeout } from "./timers.js";

Reflect.deleteProperty(globalThis, "Promise");
Reflect.deleteProperty(Array, "fromAsync");

Object.assign(globalThis, {
  self: globalThis,
  global: globalThis,
  queueMicrotask,
  setTimeout,
  setInterval,
  setImmediate,
  clearTimeout,
  clearInterval: clearTimeout,
  clearImmediate,
  /** @param {{ reason: unknown }} event */
  onunhandledrejection({ reason }) {
    throw new Error(`a promise was rejected, and nothing handled it: ${reason}`, { cause: reason });
  },
});
