// All of Node's `fs`. The forms with callbacks, promises and streams do their work at once.

import { Buffer } from "./buffer.js";
import { unavailable } from "./errors.js";
import * as synchronous from "./fs.js";
import { library, native } from "./host.js";
import { setImmediate } from "./timers.js";

const CHUNK_SIZE = 64 << 10;
const MISSING = [
  "chmod",
  "cp",
  "fstat",
  "link",
  "readlink",
  "realpath",
  "symlink",
  "truncate",
  "utimes",
  "watch",
];

/** @typedef {import("./fs.js").Path} Path */

/** @param {Path | number} file @param {any} [options] */
export function createReadStream(file, options) {
  const {
    encoding,
    start,
    end,
    highWaterMark = CHUNK_SIZE,
  } = typeof options === "string" ? { encoding: options } : (options ?? {});
  function* chunks() {
    const fd = typeof file === "number" ? file : synchronous.openSync(file);
    try {
      let position = start ?? 0;
      while (true) {
        const length = Math.min(highWaterMark, (end ?? Number.POSITIVE_INFINITY) + 1 - position);
        const bytes = native.read(fd, length, start === undefined ? null : position);
        if (bytes.length === 0) return;
        position += bytes.length;
        yield Buffer.from(bytes.buffer);
      }
    } finally {
      synchronous.closeSync(fd);
    }
  }
  const { Readable } = library("stream");
  return new Readable(chunks()).setEncoding(encoding);
}

/** @param {Path} file */
function createWriteStream(file, { flags = "w" } = {}) {
  const { FileWriter } = library("stream");
  return new FileWriter(file, flags);
}

/** @param {Function} work */
function withCallback(work) {
  return (/** @type {any[]} */ ...values) => {
    const callback = values.pop();
    if (typeof callback !== "function")
      throw new TypeError('The "cb" argument must be of type function');
    try {
      setImmediate(callback, null, work(...values));
    } catch (error) {
      setImmediate(callback, error);
    }
  };
}

/** @param {string} name @param {string} [advice] */
function missing(name, advice) {
  return () => {
    throw unavailable(name, advice);
  };
}

/** @type {Record<string, unknown>} */
const promises = { constants: synchronous.constants };
/** @type {Record<string, unknown>} */
const fs = { ...synchronous, promises, createReadStream, createWriteStream };

for (const name of MISSING) fs[`${name}Sync`] = missing(`fs.${name}`);
for (const [key, work] of Object.entries(fs)) {
  if (typeof work !== "function" || !key.endsWith("Sync") || key === "existsSync") continue;
  const name = key.slice(0, -"Sync".length);
  fs[name] = withCallback(work);
  promises[name] = async (/** @type {unknown[]} */ ...values) => work(...values);
}
promises.open = missing("A FileHandle", "use readFile(), writeFile() or openSync()");

export default fs;
