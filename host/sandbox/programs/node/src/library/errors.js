// Gives errors the stack that Node's have, and reports one that nothing has caught.

import { globals, print } from "./host.js";
import { inspect } from "./inspect.js";

/** A CommonJS file is run as the body of this function, which begins on its first line. */
export const WRAPPER = "(function (exports, require, module, __filename, __dirname) {";
/** The longest line of source that a report shows. */
const LINE_LIMIT = 200;

/** The scripts that have been loaded, by name. @type {Map<string, {text: string, isWrapped: boolean}>} */
export const sources = new Map();

/**
 * @typedef {object} CallSite
 * @property {() => string | null} getFileName
 * @property {() => string | null} getFunctionName
 * @property {() => Function | null} getFunction
 * @property {() => number} getLineNumber
 * @property {() => number} getColumnNumber
 */

/** An error with one of Node's codes. @param {string} code @param {string} message @param {ErrorConstructor} [Kind] */
export function codedError(code, message, Kind = Error) {
  return Object.assign(new Kind(message), { code });
}

/** @param {string} name @param {string} expected @param {unknown} value */
export function wrongType(name, expected, value) {
  const message = `The "${name}" argument must be ${expected}. Received ${inspect(value)}`;
  return codedError("ERR_INVALID_ARG_TYPE", message, TypeError);
}

/** The error for a part of Node that the sandbox lacks. @param {string} name @param {string} [advice] */
export function unavailable(name, advice) {
  const message = `${name} is not available in this sandbox${advice ? `; ${advice}` : ""}`;
  return codedError("ERR_NOT_AVAILABLE", message);
}

export function installStackTraces() {
  globals.Error.prepareStackTrace = (
    /** @type {Error} */ error,
    /** @type {CallSite[]} */ sites,
  ) => {
    const frames = sites.filter((site) => isShown(site, error)).map(describeFrame);
    return [Error.prototype.toString.call(error), ...frames].join("\n    at ");
  };
  // The library's own frames count toward this, though they are not shown.
  globals.Error.stackTraceLimit = 16;
}

/** Only the script's own frames are, apart from the error's constructors. @param {CallSite} site @param {Error} error */
function isShown(site, error) {
  const prototype = site.getFunction()?.prototype ?? {};
  const isConstructor = Object.prototype.isPrototypeOf.call(prototype, error);
  return sources.has(site.getFileName() ?? "") && !isConstructor;
}

/** @param {CallSite} site */
function describeFrame(site) {
  const file = site.getFileName() ?? "";
  const line = site.getLineNumber();
  const shift = line === 1 && sources.get(file)?.isWrapped ? WRAPPER.length : 0;
  const place = `${file}:${line}:${Math.max(site.getColumnNumber() - shift, 1)}`;
  const name = site.getFunctionName();
  return name ? `${name} (${place})` : place;
}

/** @param {unknown} error */
export function reportUncaught(error) {
  if (error instanceof Error) {
    print(2, `${quoteLine(String(error.stack))}${inspect(error)}\n`);
  } else {
    print(2, `Uncaught ${inspect(error)}\n`);
  }
}

/** Shows the line of a stack's first frame. @param {string} stack */
function quoteLine(stack) {
  const [, file, line, column] = /^ {4}at (?:.*? \()?(.+):(\d+):(\d+)\)?$/m.exec(stack) ?? [];
  const text = sources.get(file)?.text.split(/\r?\n/)[Number(line) - 1];
  if (!text || text.length > LINE_LIMIT) return "";
  const indent = text.slice(0, Number(column) - 1).replace(/[^\t]/g, " ");
  return `${file}:${line}\n${text}\n${indent}^\n\n`;
}
