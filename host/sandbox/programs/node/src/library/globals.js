// The global names that Node has and QuickJS lacks.

import { console } from "./console.js";
import { unavailable } from "./errors.js";
import { globals, library } from "./host.js";
import { process } from "./process.js";
import timers from "./timers.js";

/** The names that each module exports as globals. Most scripts use none, and so never parse them. */
const LAZY = {
  abort: ["AbortController", "AbortSignal", "Event", "EventTarget"],
  buffer: ["Buffer"],
  clone: ["structuredClone"],
  crypto: ["crypto"],
  fetch: ["fetch"],
  http_messages: ["Headers", "Request", "Response"],
  intl: ["Intl"],
  text: ["TextDecoder", "TextEncoder"],
  url: ["URL", "URLSearchParams"],
};

const MISSING = ["Blob", "FormData", "ReadableStream", "WebSocket", "Worker", "WritableStream"];

export function installGlobals() {
  Object.assign(globals, timers, { console, process, global: globalThis });
  for (const [module, names] of Object.entries(LAZY)) {
    for (const name of names) defineLazily(globals, name, () => library(module)[name]);
  }
  for (const name of MISSING) {
    defineLazily(globals, name, () => missingClass(name));
  }

  // QuickJS's own versions of these ignore the locale and the options.
  useIntlFor(Number.prototype, "toLocaleString", "formatNumber");
  useIntlFor(BigInt.prototype, "toLocaleString", "formatNumber");
  useIntlFor(String.prototype, "localeCompare", "compare");
  useIntlFor(Date.prototype, "toLocaleString", "formatDateAndTime");
  useIntlFor(Date.prototype, "toLocaleDateString", "formatDate");
  useIntlFor(Date.prototype, "toLocaleTimeString", "formatTime");
}

/** @param {object} object @param {string} name @param {() => unknown} load */
export function defineLazily(object, name, load) {
  const set = (/** @type {unknown} */ value) => {
    Object.defineProperty(object, name, { value, writable: true, configurable: true });
    return value;
  };
  Object.defineProperty(object, name, { get: () => set(load()), set, configurable: true });
}

/** @param {string} name */
function missingClass(name) {
  return class {
    constructor() {
      throw unavailable(name);
    }
  };
}

/** @param {any} prototype @param {string} method @param {string} exported */
function useIntlFor(prototype, method, exported) {
  /** @type {Function | undefined} */
  let implementation;
  prototype[method] = function (/** @type {unknown[]} */ ...values) {
    implementation ??= /** @type {Function} */ (library("intl")[exported]);
    return implementation(this, ...values);
  };
}
