// Deep equality, for `assert` and `util`.

/**
 * @param {any} left @param {any} right @param {boolean} isStrict
 * @param {[unknown, unknown][]} open The pairs that are being compared, which count as equal.
 * @returns {boolean}
 */
export function isDeepEqual(left, right, isStrict, open = []) {
  if (Object.is(left, right)) return true;
  if (!isObject(left) || !isObject(right)) {
    return !isStrict && !isObject(left) && !isObject(right) && isLooselyEqual(left, right);
  }
  if (isStrict && Object.getPrototypeOf(left) !== Object.getPrototypeOf(right)) return false;
  if (kindOf(left) !== kindOf(right)) return false;
  if (open.some((pair) => pair[0] === left && pair[1] === right)) return true;

  /** @type {[unknown, unknown][]} */
  const inner = [...open, [left, right]];
  const isSame = (/** @type {unknown} */ one, /** @type {unknown} */ other) =>
    isDeepEqual(one, other, isStrict, inner);
  const keys = enumerableKeys(left);
  return (
    hasSameContent(left, right, isSame) &&
    keys.length === enumerableKeys(right).length &&
    keys.every(
      (key) => Object.hasOwn(right, key) && isSame(Reflect.get(left, key), Reflect.get(right, key)),
    )
  );
}

/** @param {unknown} left @param {unknown} right */
export function isLooselyEqual(left, right) {
  // biome-ignore lint/suspicious/noDoubleEquals: this is what `assert.equal` means.
  return left == right || Object.is(left, right);
}

/** @param {unknown} value */
function isObject(value) {
  return typeof value === "object" && value !== null;
}

/** @param {object} value */
function kindOf(value) {
  return Object.prototype.toString.call(value);
}

/** @param {object} value */
function enumerableKeys(value) {
  const isEnumerable = (/** @type {PropertyKey} */ key) =>
    Object.prototype.propertyIsEnumerable.call(value, key);
  return Reflect.ownKeys(value).filter(isEnumerable);
}

/**
 * Compares what two objects of one kind hold apart from their keys.
 * @param {any} left @param {any} right @param {(one: unknown, other: unknown) => boolean} isSame
 */
function hasSameContent(left, right, isSame) {
  if (Array.isArray(left)) return left.length === right.length;
  if (left instanceof Error) {
    return ["name", "message", "cause"].every((key) => isSame(Reflect.get(left, key), right[key]));
  }
  if (left instanceof ArrayBuffer) return isSame(new Uint8Array(left), new Uint8Array(right));
  if (left instanceof DataView) return isSame(bytesOf(left), bytesOf(right));
  if ([Date, Number, String, Boolean, BigInt].some((kind) => left instanceof kind)) {
    return Object.is(left.valueOf(), right.valueOf());
  }
  if (/RegExp|URL/.test(kindOf(left))) return String(left) === String(right);
  if (left instanceof Set || left instanceof Map) {
    const unmatched = [...right];
    for (const item of left) {
      const index = unmatched.findIndex((other) => isSame(item, other));
      if (index < 0) return false;
      unmatched.splice(index, 1);
    }
    return unmatched.length === 0;
  }
  return true;
}

/** @param {DataView} view */
function bytesOf(view) {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}
