// Replaces the globals that would not work in a component.

import { log } from "./index.js";

/** The bundler puts this in place of `console`. */
export const console = { ...log, log: log.info, trace: log.debug };

/** How many random bytes are requested from the host at once. */
const BATCH_BYTES = BigInt(1024);

/** @type {((length: bigint) => ArrayLike<number>) | undefined} */
let getRandomBytes;
let batch = new DataView(new ArrayBuffer(0));
let used = 0;

/**
 * Makes `Math.random` draw from the host. Until then, during the build, it uses the engine's own.
 * @param {(length: bigint) => ArrayLike<number>} source
 */
export function setRandomSource(source) {
  getRandomBytes = source;
}

// QuickJS seeds `Math.random` during the build, so every call would draw the same numbers. It is
// replaced before the plugin loads, since a package may keep a reference to it.
const engineRandom = Math.random;
Math.random = () => {
  if (!getRandomBytes) return engineRandom();
  if (used === batch.byteLength) {
    batch = new DataView(Uint8Array.from(getRandomBytes(BATCH_BYTES)).buffer);
    used = 0;
  }
  const bits = (batch.getUint32(used) >>> 11) * 2 ** 32 + batch.getUint32(used + 4);
  used += 8;
  return bits / 2 ** 53;
};
