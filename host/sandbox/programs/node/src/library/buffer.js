// Node's `Buffer`.

import { codedError, wrongType } from "./errors.js";
import { concat, encode, globals, native } from "./host.js";
import { CUSTOM } from "./inspect.js";

/** @typedef {{encode(text: string): Uint8Array<ArrayBuffer>, decode(bytes: any): string}} Encoding */

const BYTES_SHOWN = 50;

/** @param {ArrayLike<number>} units */
function fromCharCodes(units) {
  return Array.from(units, (unit) => String.fromCharCode(unit)).join("");
}

/** @param {string} text */
function charCodes(text) {
  return Uint16Array.from({ length: text.length }, (_, index) => text.charCodeAt(index));
}

/** Node takes either alphabet, and skips all else. @param {string} text */
function fromBase64(text) {
  const [data] = text.replaceAll("-", "+").replaceAll("_", "/").split("=");
  const digits = data.replace(/[^A-Za-z0-9+/]/g, "");
  return globals.Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
}

/** @type {Encoding} */
const latin1 = { encode: (text) => new Uint8Array(charCodes(text)), decode: fromCharCodes };
/** @type {Encoding} */
const utf16le = {
  encode: (text) => new Uint8Array(charCodes(text).buffer),
  decode: (bytes) =>
    fromCharCodes(new Uint16Array(new Uint8Array(bytes).buffer, 0, bytes.length >> 1)),
};

/** @type {Record<string, Encoding>} */
const ENCODINGS = {
  utf8: { encode, decode: native.decode },
  latin1,
  binary: latin1,
  ascii: { ...latin1, decode: (bytes) => fromCharCodes(Array.from(bytes, (byte) => byte & 0x7f)) },
  utf16le,
  ucs2: utf16le,
  hex: {
    encode: (text) => globals.Uint8Array.fromHex(/^(?:[0-9a-f]{2})*/i.exec(text)?.[0]),
    decode: (bytes) => bytes.toHex(),
  },
  base64: { encode: fromBase64, decode: (bytes) => bytes.toBase64() },
  base64url: {
    encode: fromBase64,
    decode: (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true }),
  },
};

/** @param {string | null} [name] */
function findEncoding(name) {
  const found = ENCODINGS[(name ?? "utf8").toLowerCase().replace("-", "")];
  if (!found) throw codedError("ERR_UNKNOWN_ENCODING", `Unknown encoding: ${name}`, TypeError);
  return found;
}

/** The bytes of some text or binary data, which are not copied. @param {unknown} data @param {string | null} [encoding] */
export function toBytes(data, encoding) {
  if (typeof data === "string") return findEncoding(encoding).encode(data);
  if (ArrayBuffer.isView(data))
    return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  throw wrongType("data", "of type string or an instance of Buffer, TypedArray, or DataView", data);
}

/** Its static `from` does not fit the type of `Uint8Array`'s. @type {new (...values: any[]) => Uint8Array} */
const Bytes = Uint8Array;

export class Buffer extends Bytes {
  /** @param {any} value @param {any} [encodingOrOffset] @param {number} [length] */
  static from(value, encodingOrOffset, length) {
    if (typeof value === "string") return new Buffer(toBytes(value, encodingOrOffset).buffer);
    if (value instanceof ArrayBuffer) return new Buffer(value, encodingOrOffset, length);
    if (Object(value) !== value) throw wrongType("value", "a string, a Buffer or an Array", value);
    return new Buffer(value.type === "Buffer" ? value.data : value);
  }

  /** @param {number} size @param {unknown} [filling] */
  static alloc(size, filling = 0) {
    return new Buffer(size).fill(filling);
  }

  static allocUnsafe = Buffer.alloc;

  /** @param {Uint8Array[]} parts @param {number} [length] */
  static concat(parts, length) {
    const whole = concat(parts.map((part) => toBytes(part))).buffer;
    return new Buffer(length === undefined ? whole : whole.transfer(length));
  }

  /** @param {unknown} value */
  static isBuffer(value) {
    return value instanceof Buffer;
  }

  /** @param {unknown} data @param {string} [encoding] */
  static byteLength(data, encoding) {
    return toBytes(data, encoding).length;
  }

  /** @param {Uint8Array} left @param {Uint8Array} right */
  static compare(left, right) {
    const index = left.findIndex((byte, index) => byte !== right[index]);
    return Math.sign(index < 0 ? left.length - right.length : left[index] - (right[index] ?? -1));
  }

  /** @param {string | null} [encoding] @param {number} [start] @param {number} [end] */
  toString(encoding, start, end) {
    return findEncoding(encoding).decode(this.subarray(start, end));
  }

  toJSON() {
    return { type: "Buffer", data: [...this] };
  }

  /** Unlike an array's, it shares the memory. @param {number} [start] @param {number} [end] @returns {any} */
  slice(start, end) {
    return this.subarray(start, end);
  }

  /** @param {Uint8Array} other */
  compare(other) {
    return Buffer.compare(this, other);
  }

  /** @param {Uint8Array} other */
  equals(other) {
    return this.compare(other) === 0;
  }

  /** @param {Uint8Array} target */
  copy(target, targetStart = 0, start = 0, end = this.length) {
    const part = this.subarray(start, Math.min(end, start + target.length - targetStart));
    target.set(part, targetStart);
    return part.length;
  }

  /** @param {string} text @param {(number | string)[]} rest An offset, a length and an encoding, or some of them. */
  write(text, ...rest) {
    const [offset = 0, length] = rest.filter((value) => typeof value === "number");
    const encoding = rest.find((value) => typeof value === "string");
    return Buffer.from(text, encoding).copy(this, offset, 0, length);
  }

  /** @param {unknown} value */
  fill(value, start = 0, end = this.length) {
    if (typeof value === "number") return super.fill(value, start, end);
    const pattern = toBytes(value);
    for (let index = start; index < end; index++) {
      this[index] = pattern[(index - start) % pattern.length];
    }
    return this;
  }

  /** @param {unknown} value @param {number} [start] */
  indexOf(value, start = 0) {
    if (typeof value === "number") return super.indexOf(value, start);
    const from = start < 0 ? this.length + start : start;
    return this.toString("latin1").indexOf(fromCharCodes(toBytes(value)), from);
  }

  /** @param {unknown} value @param {number} [start] */
  lastIndexOf(value, start = this.length) {
    if (typeof value === "number") return super.lastIndexOf(value, start);
    const from = start < 0 ? this.length + start : start;
    return this.toString("latin1").lastIndexOf(fromCharCodes(toBytes(value)), from);
  }

  /** @param {unknown} value @param {number} [start] */
  includes(value, start) {
    return this.indexOf(value, start) >= 0;
  }

  [CUSTOM]() {
    const shown = this.toString("hex", 0, BYTES_SHOWN).replace(/..(?!$)/g, "$& ");
    const more = this.length - BYTES_SHOWN;
    return `<Buffer ${shown}${more > 0 ? ` ... ${more} more byte${more > 1 ? "s" : ""}` : ""}>`;
  }
}

/** Adds a pair of methods such as `readUInt16LE` and `writeUInt16LE`. @param {string} name @param {string} type @param {boolean} isLittleEndian */
function addAccessors(name, type, isLittleEndian) {
  /** @type {(bytes: Buffer) => any} */
  const view = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const size = globals[`${type}Array`].BYTES_PER_ELEMENT;
  /** @type {any} */
  const prototype = Buffer.prototype;
  prototype[`read${name}`] = function (offset = 0) {
    return view(this)[`get${type}`](offset, isLittleEndian);
  };
  prototype[`write${name}`] = function (/** @type {number} */ value, offset = 0) {
    view(this)[`set${type}`](offset, value, isLittleEndian);
    return offset + size;
  };
}

for (const type of [
  "Int8",
  "Uint8",
  "Int16",
  "Uint16",
  "Int32",
  "Uint32",
  "BigInt64",
  "BigUint64",
  "Float32",
  "Float64",
]) {
  const name = { Float32: "Float", Float64: "Double" }[type] ?? type;
  for (const order of type.endsWith("8") ? [""] : ["LE", "BE"]) {
    addAccessors(name + order, type, order === "LE");
    addAccessors(name.replace("Uint", "UInt") + order, type, order === "LE");
  }
}
