// Node's `assert`.

import { isDeepEqual, isLooselyEqual } from "./equality.js";
import { inspect } from "./inspect.js";

/** @typedef {string | Error | undefined} Message */

class AssertionError extends Error {
  code = "ERR_ASSERTION";

  /** @param {{message?: string, actual?: unknown, expected?: unknown, operator?: string}} details */
  constructor({ message, ...details }) {
    super(message);
    Object.assign(this, details);
  }
}
AssertionError.prototype.name = "AssertionError";

/** @param {Message} message @param {string} otherwise @param {object} [details] @returns {never} */
function raise(message, otherwise, details) {
  if (message instanceof Error) throw message;
  throw new AssertionError({ message: message ?? otherwise, ...details });
}

/** @param {unknown} value */
function show(value) {
  return inspect(value, { depth: 20 });
}

/**
 * Makes an assertion about two values.
 * @param {string} operator @param {string} claim @param {string} sign What stands between values that fail.
 * @param {(actual: any, expected: any) => boolean} holds
 */
function comparison(operator, claim, sign, holds) {
  return (
    /** @type {unknown} */ actual,
    /** @type {unknown} */ expected,
    /** @type {Message} */ message,
  ) => {
    if (holds(actual, expected)) return;
    const text = `Expected values ${claim}:\n\n${show(actual)} ${sign} ${show(expected)}\n`;
    raise(message, text, { actual, expected, operator });
  };
}

/** @param {unknown} value @param {Message} [message] */
function ok(value, message) {
  if (value) return;
  const details = { actual: value, expected: true, operator: "==" };
  raise(message, "The expression evaluated to a falsy value", details);
}

/** @param {any} error @param {any} expected A class, a pattern, a function or some properties. */
function matches(error, expected) {
  if (expected instanceof RegExp) return expected.test(String(error));
  if (typeof expected === "function") {
    if (expected.prototype && error instanceof expected) return true;
    const isErrorClass = expected === Error || expected.prototype instanceof Error;
    return !isErrorClass && expected(error) === true;
  }
  const keys = [
    ...Object.keys(expected),
    ...(expected instanceof Error ? ["name", "message"] : []),
  ];
  return keys.every((key) => {
    const isPattern = expected[key] instanceof RegExp && typeof error?.[key] === "string";
    return isPattern
      ? expected[key].test(error[key])
      : isDeepEqual(error?.[key], expected[key], true);
  });
}

/** @param {unknown[]} thrown What was thrown, if anything. @param {string} kind @param {any} expected @param {Message} message */
function checkThrown(thrown, kind, expected, message) {
  const isMessage = typeof expected === "string";
  if (thrown.length === 0) raise(isMessage ? expected : message, `Missing expected ${kind}.`);
  const [actual] = thrown;
  if (expected === undefined || isMessage || matches(actual, expected)) return;
  raise(message, `Expected the ${kind} to match ${show(expected)}, but it was ${actual}`, {
    actual,
  });
}

/** @param {() => unknown} work */
function thrownBy(work) {
  if (typeof work !== "function") throw new TypeError('The "fn" argument must be of type function');
  try {
    work();
    return [];
  } catch (error) {
    return [error];
  }
}

/** @param {Promise<unknown> | (() => Promise<unknown>)} work */
function rejectedBy(work) {
  const promise = typeof work === "function" ? work() : work;
  return promise.then(
    () => [],
    (error) => [error],
  );
}

/** @param {unknown[]} thrown @param {string} kind */
function checkNotThrown(thrown, kind) {
  if (thrown.length > 0)
    raise(undefined, `Got unwanted ${kind}: ${thrown[0]}`, { actual: thrown[0] });
}

const methods = {
  AssertionError,
  ok,
  equal: comparison("==", "to be loosely equal", "!=", isLooselyEqual),
  notEqual: comparison("!=", "to be loosely unequal", "==", (a, b) => !isLooselyEqual(a, b)),
  strictEqual: comparison("strictEqual", "to be strictly equal", "!==", Object.is),
  notStrictEqual: comparison(
    "notStrictEqual",
    "to be strictly unequal",
    "===",
    (a, b) => !Object.is(a, b),
  ),
  deepEqual: comparison("deepEqual", "to be loosely deep-equal", "!=", (a, b) =>
    isDeepEqual(a, b, false),
  ),
  notDeepEqual: comparison(
    "notDeepEqual",
    "not to be loosely deep-equal",
    "==",
    (a, b) => !isDeepEqual(a, b, false),
  ),
  deepStrictEqual: comparison("deepStrictEqual", "to be strictly deep-equal", "!==", (a, b) =>
    isDeepEqual(a, b, true),
  ),
  notDeepStrictEqual: comparison(
    "notDeepStrictEqual",
    "not to be strictly deep-equal",
    "===",
    (a, b) => !isDeepEqual(a, b, true),
  ),
  match: comparison("match", "to match", "does not match", (text, pattern) => pattern.test(text)),
  doesNotMatch: comparison(
    "doesNotMatch",
    "not to match",
    "matches",
    (text, pattern) => !pattern.test(text),
  ),
  /** @param {Message} message */
  fail: (message) => raise(message, "Failed", { operator: "fail" }),
  /** @param {unknown} value */
  ifError: (value) =>
    checkNotThrown(value === null || value === undefined ? [] : [value], "exception"),
  /** @param {() => unknown} work @param {unknown} expected @param {Message} message */
  throws: (work, expected, message) => checkThrown(thrownBy(work), "exception", expected, message),
  /** @param {() => unknown} work */
  doesNotThrow: (work) => checkNotThrown(thrownBy(work), "exception"),
  /** @param {Promise<unknown>} work @param {unknown} expected @param {Message} message */
  rejects: async (work, expected, message) =>
    checkThrown(await rejectedBy(work), "rejection", expected, message),
  /** @param {Promise<unknown>} work */
  doesNotReject: async (work) => checkNotThrown(await rejectedBy(work), "rejection"),
};

const strict = Object.assign(ok.bind(null), methods, {
  equal: methods.strictEqual,
  notEqual: methods.notStrictEqual,
  deepEqual: methods.deepStrictEqual,
  notDeepEqual: methods.notDeepStrictEqual,
});

export default Object.assign(ok.bind(null), methods, { strict: Object.assign(strict, { strict }) });
