// Random numbers from the host.

import { getRandomBytes } from "wasi:random/random@0.2.0";
import { call, requireCall } from "./phase.js";

/** How many bytes `Math.random` requests at once. */
const BATCH_BYTES = 1024n;
/** The most bytes that `getRandomValues` fills, as on the web. */
const MAX_BYTES = 65_536;

const engineRandom = Math.random;
/** @type {DataView} */
let batch = new DataView(new ArrayBuffer(0));
let used = 0;

/** QuickJS seeds its own `Math.random` during the build, so every call would draw the same. */
export function random() {
  if (!call.hasStarted) return engineRandom();
  if (used === batch.byteLength) {
    batch = new DataView(getRandomBytes(BATCH_BYTES).buffer);
    used = 0;
  }
  const bits = (batch.getUint32(used) >>> 11) * 2 ** 32 + batch.getUint32(used + 4);
  used += 8;
  return bits / 2 ** 53;
}

/**
 * @template {ArrayBufferView} View
 * @param {View} array
 */
export function getRandomValues(array) {
  requireCall("secure random numbers");
  const kind = Object(array)[Symbol.toStringTag];
  if (!ArrayBuffer.isView(array) || !/int/i.test(kind)) {
    throw new DOMException("getRandomValues takes an array of integers", "TypeMismatchError");
  }
  if (array.byteLength > MAX_BYTES) {
    throw new DOMException(
      `getRandomValues fills ${MAX_BYTES} bytes at most`,
      "QuotaExceededError",
    );
  }
  const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  bytes.set(getRandomBytes(BigInt(bytes.length)));
  return array;
}

export function randomUUID() {
  const bytes = getRandomValues(new Uint8Array(16));
  // These bits mark it as a UUID of version 4.
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toHex().replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
