// `structuredClone`.

/** @param {unknown} value */
export function structuredClone(value) {
  return clone(value, new Map());
}

/** @param {any} value @param {Map<unknown, unknown>} copies The objects that have been met. @returns {any} */
function clone(value, copies) {
  if (typeof value === "function" || typeof value === "symbol" || value instanceof Promise) {
    throw new DOMException(`${String(value)} could not be cloned.`, "DataCloneError");
  }
  if (Object(value) !== value) return value;
  if (copies.has(value)) return copies.get(value);

  const copy = emptyCopy(value);
  copies.set(value, copy);
  if (value instanceof Map) {
    for (const [key, item] of value) copy.set(clone(key, copies), clone(item, copies));
  } else if (value instanceof Set) {
    for (const item of value) copy.add(clone(item, copies));
  } else if (!ArrayBuffer.isView(value)) {
    for (const [key, item] of Object.entries(value)) {
      // An assignment to `__proto__` would change the prototype.
      const property = {
        value: clone(item, copies),
        writable: true,
        enumerable: true,
        configurable: true,
      };
      Object.defineProperty(copy, key, property);
    }
  }
  return copy;
}

/** Copies all of an object but the values that it holds. @param {any} value @returns {any} */
function emptyCopy(value) {
  if (Array.isArray(value)) return Array(value.length);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof Date) return new Date(value);
  if (value instanceof RegExp) return new RegExp(value);
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (value instanceof DataView) {
    return new DataView(value.buffer.slice(0), value.byteOffset, value.byteLength);
  }
  if (ArrayBuffer.isView(value)) return Uint8Array.prototype.slice.call(value);
  if (value instanceof Error) {
    return Object.setPrototypeOf(new Error(value.message), Object.getPrototypeOf(value));
  }
  return {};
}
