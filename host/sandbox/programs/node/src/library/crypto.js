// Hashes and random numbers, from Node's `crypto` and from the global of that name.

import { Buffer, toBytes } from "./buffer.js";
import { unavailable } from "./errors.js";
import { concat, native } from "./host.js";

/** @param {string} algorithm @param {Uint8Array} bytes */
function hash(algorithm, bytes) {
  const digest = native.hash(algorithm.toLowerCase().replace("-", ""), bytes);
  if (!digest)
    throw unavailable(`The hash ${algorithm}`, "use md5, sha1 or one of the SHA-2 family");
  return Buffer.from(digest);
}

class Hash {
  /** @type {Uint8Array[]} */
  #parts = [];
  #finish;

  /** @param {(bytes: Uint8Array) => Buffer} finish */
  constructor(finish) {
    this.#finish = finish;
  }

  /** @param {unknown} data @param {string} [encoding] */
  update(data, encoding) {
    this.#parts.push(toBytes(data, encoding).slice());
    return this;
  }

  /** @param {string} [encoding] */
  digest(encoding) {
    const digest = this.#finish(concat(this.#parts));
    return encoding ? digest.toString(encoding) : digest;
  }
}

/** As RFC 2104 defines it. @param {string} algorithm @param {unknown} secret */
function createHmac(algorithm, secret) {
  const key = new Uint8Array(/384|512/.test(algorithm) ? 128 : 64);
  const bytes = toBytes(secret);
  key.set(bytes.length > key.length ? hash(algorithm, bytes) : bytes);
  const keyed = (/** @type {number} */ pad, /** @type {Uint8Array} */ message) =>
    hash(algorithm, concat([key.map((byte) => byte ^ pad), message]));
  return new Hash((message) => keyed(0x5c, keyed(0x36, message)));
}

/** @param {number} size */
function randomBytes(size) {
  return Buffer.from(native.random(size));
}

/** @param {number} low @param {number} [high] @returns {number} */
function randomInt(low, high) {
  if (high === undefined) return randomInt(0, low);
  if (!(high > low)) throw new RangeError('The value of "max" must be greater than that of "min"');
  // With 128 random bits, the bias of the remainder is too small to be seen.
  return low + Number(BigInt(`0x${randomBytes(16).toString("hex")}`) % BigInt(high - low));
}

function randomUUID() {
  const bytes = randomBytes(16);
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toString("hex").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export const crypto = {
  randomUUID,
  /** @param {ArrayBufferView} array */
  getRandomValues(array) {
    toBytes(array).set(native.random(array.byteLength));
    return array;
  },
  subtle: {
    /** @param {string | {name: string}} algorithm @param {unknown} data */
    digest: async (algorithm, data) =>
      hash(typeof algorithm === "string" ? algorithm : algorithm.name, toBytes(data)).buffer,
  },
};

/** @type {Record<string, unknown>} */
const exported = {
  ...crypto,
  webcrypto: crypto,
  /** @param {string} algorithm */
  createHash: (algorithm) => new Hash((bytes) => hash(algorithm, bytes)),
  createHmac,
  randomBytes,
  randomInt,
};
for (const name of [
  "createCipheriv",
  "createDecipheriv",
  "createSign",
  "generateKeyPairSync",
  "pbkdf2Sync",
  "scryptSync",
]) {
  exported[name] = () => {
    throw unavailable(`crypto.${name}`, "there are only hashes, HMAC and random numbers");
  };
}

export default exported;
