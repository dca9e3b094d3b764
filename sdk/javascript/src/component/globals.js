// Defines the globals that need the host, and connects the SDK to it. The build runs this before
// the plugin's modules, since a package may keep a reference to a global.

import { debug, error, info, warn } from "folkmoot:plugin/log@1.0.0";
import { get as getSettings } from "folkmoot:plugin/settings@1.0.0";
import { host } from "../host.js";
import { CONSOLE_LEVELS, log } from "../log.js";
import { AbortController, AbortSignal } from "./abort.js";
import { elapsed } from "./clock.js";
import { fetch } from "./fetch.js";
import { Request, Response } from "./messages.js";
import { call, requireCall } from "./phase.js";
import { getRandomValues, random, randomUUID } from "./random.js";
import { withSourcePositions } from "./stack.js";

/** These methods of `console` write nothing. They exist so that a package can call them. */
const SILENT_METHODS = ["count", "group", "groupCollapsed", "groupEnd", "time", "timeEnd"];

/** The build defines this on the bundle's first line. */
export const sources = Object(globalThis)[Symbol.for("folkmoot.sources")];

host.settings = () => {
  requireCall("settings");
  return getSettings();
};
host.log = (level, text) => {
  if (!call.hasStarted) return;
  ({ debug, info, warn, error })[level](withSourcePositions(text, sources).toWellFormed());
};

const console = Object.fromEntries([
  ...Object.entries(CONSOLE_LEVELS).map(([method, level]) => [method, log[level]]),
  ...SILENT_METHODS.map((method) => [method, () => {}]),
]);
/** @param {unknown} condition @param {unknown[]} values */
console.assert = (condition, ...values) => {
  if (!condition) log.error("Assertion failed:", ...values);
};

Math.random = random;
// The default of 10 would be used up by the frames of the event loop and of packages.
Error.stackTraceLimit = 50;
Object.assign(globalThis, {
  AbortController,
  AbortSignal,
  Request,
  Response,
  console,
  crypto: { getRandomValues, randomUUID },
  fetch,
  performance: { now: elapsed },
});
