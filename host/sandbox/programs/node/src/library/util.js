// Node's `util`.

import { format } from "./console.js";
import { isDeepEqual } from "./equality.js";
import { inspect } from "./inspect.js";
import { TextDecoder, TextEncoder } from "./text.js";
import { promises, setImmediate, setTimeout } from "./timers.js";

const CUSTOM_PROMISE = Symbol.for("nodejs.util.promisify.custom");

/** @param {any} original A function whose last argument is a callback for an error or a result. */
function promisify(original) {
  if (original === setTimeout) return promises.setTimeout;
  if (original === setImmediate) return promises.setImmediate;
  if (original[CUSTOM_PROMISE]) return original[CUSTOM_PROMISE];
  /** @this {unknown} @param {unknown[]} values */
  return function (...values) {
    return new Promise((resolve, reject) => {
      const settle = (/** @type {unknown} */ error, /** @type {unknown} */ result) =>
        error ? reject(error) : resolve(result);
      original.call(this, ...values, settle);
    });
  };
}
promisify.custom = CUSTOM_PROMISE;

/** @param {Function} kind */
function isA(kind) {
  return (/** @type {unknown} */ value) => value instanceof kind;
}

export default {
  format,
  inspect,
  promisify,
  TextDecoder,
  TextEncoder,
  /** @param {unknown} left @param {unknown} right */
  isDeepStrictEqual: (left, right) => isDeepEqual(left, right, true),
  /** @param {Function} child @param {Function} parent */
  inherits: (child, parent) => Object.setPrototypeOf(child.prototype, parent.prototype),
  types: {
    isDate: isA(Date),
    isMap: isA(Map),
    isNativeError: isA(Error),
    isPromise: isA(Promise),
    isRegExp: isA(RegExp),
    isSet: isA(Set),
    isUint8Array: isA(Uint8Array),
  },
};
