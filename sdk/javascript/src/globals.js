// Replaces the globals that would not work in a component.

import { log } from "./index.js";

/** The bundler puts this in place of `console`. */
export const console = { ...log, log: log.info, trace: log.debug };

/** How many random bytes are asked of the host at once. */
const BATCH = BigInt(1024);

/** @type {((length: bigint) => ArrayLike<number>) | undefined} */
let getRandomBytes;
let batch = new DataView(new ArrayBuffer(0));
let used = 0;

/**
 * From now on, `Math.random` draws from the host, which is not there during the build.
 * @param {(length: bigint) => ArrayLike<number>} source
 */
export function drawFrom(source) {
  getRandomBytes = source;
}

// QuickJS seeds its own during the build, so every call would draw the same numbers. It is replaced
// before the plugin loads, since a package may keep a reference to it.
const builtIn = Math.random;
Math.random = () => {
  if (!getRandomBytes) return builtIn();
  if (used === batch.byteLength) {
    batch = new DataView(Uint8Array.from(getRandomBytes(BATCH)).buffer);
    used = 0;
  }
  const bits = (batch.getUint32(used) >>> 11) * 2 ** 32 + batch.getUint32(used + 4);
  used += 8;
  return bits / 2 ** 53;
};
