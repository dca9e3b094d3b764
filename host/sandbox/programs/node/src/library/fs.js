// The synchronous functions of Node's `fs`. `fs_async.js` makes the others from them.

import { Buffer, toBytes } from "./buffer.js";
import { wrongType } from "./errors.js";
import { library, native } from "./host.js";
import * as path from "./path.js";

/** @typedef {string | URL | Buffer} Path */
/** @typedef {string | null | {encoding?: string | null, flag?: string}} Options */

/** Node's code and words for each of WASI's numbers. @type {Record<number, [string, string]>} */
const ERRORS = {
  2: ["EACCES", "permission denied"],
  8: ["EBADF", "bad file descriptor"],
  20: ["EEXIST", "file already exists"],
  28: ["EINVAL", "invalid argument"],
  31: ["EISDIR", "illegal operation on a directory"],
  32: ["ELOOP", "too many symbolic links encountered"],
  37: ["ENAMETOOLONG", "name too long"],
  44: ["ENOENT", "no such file or directory"],
  51: ["ENOSPC", "no space left on device"],
  54: ["ENOTDIR", "not a directory"],
  55: ["ENOTEMPTY", "directory not empty"],
  63: ["EPERM", "operation not permitted"],
  69: ["EROFS", "read-only file system"],
  75: ["EXDEV", "cross-device link not permitted"],
};
const EISDIR = 31;
/** @type {Record<string, number>} */
const STREAMS = { "/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2 };

/** @param {Path} file @returns {string} */
function nameOf(file) {
  if (typeof file === "string" || file instanceof Buffer) return file.toString();
  if (file?.protocol) return library("url").fileURLToPath(file);
  throw wrongType("path", "of type string or an instance of Buffer or URL", file);
}

/**
 * Calls a native function with a file's full path, and words its error as Node does.
 * @template T @param {string} syscall @param {Path | undefined} file @param {(path: string) => T} call
 */
function attempt(syscall, file, call) {
  const name = file === undefined ? undefined : nameOf(file);
  try {
    return call(name ? path.resolve(name) : "");
  } catch (/** @type {any} */ error) {
    if (!("errno" in error)) throw error;
    const [code, words] = ERRORS[error.errno] ?? ["EIO", error.message];
    const message = `${code}: ${words}, ${syscall}${name === undefined ? "" : ` '${name}'`}`;
    throw Object.assign(new Error(message), { code, syscall, path: name });
  }
}

/** @param {Options | undefined} options */
function parseOptions(options) {
  return typeof options === "string" ? { encoding: options } : (options ?? {});
}

class Entry {
  #kind;

  /** @param {string} kind @param {object} properties */
  constructor(kind, properties) {
    this.#kind = kind;
    Object.assign(this, properties);
  }

  isFile() {
    return this.#kind === "file";
  }

  isDirectory() {
    return this.#kind === "directory";
  }

  isSymbolicLink() {
    return this.#kind === "link";
  }
}
class Stats extends Entry {}
class Dirent extends Entry {}

/** @param {Path} file @param {boolean} followsLink @param {boolean} mustExist */
function stat(file, followsLink, mustExist) {
  try {
    const [kind, size, mtimeMs] = attempt("stat", file, (full) => native.stat(full, followsLink));
    return new Stats(kind, { size, mtimeMs, mtime: new Date(mtimeMs) });
  } catch (/** @type {any} */ error) {
    if (mustExist || !["ENOENT", "ENOTDIR"].includes(error.code)) throw error;
  }
}

/** @param {Path} file */
export function statSync(file, { throwIfNoEntry = true } = {}) {
  return stat(file, true, throwIfNoEntry);
}

/** @param {Path} file */
export function lstatSync(file, { throwIfNoEntry = true } = {}) {
  return stat(file, false, throwIfNoEntry);
}

/** @param {Path} file */
export function existsSync(file) {
  try {
    return statSync(file) !== undefined;
  } catch {
    return false;
  }
}

/** @param {Path} file */
export function accessSync(file) {
  attempt("access", file, (full) => native.stat(full, true));
}

/** @param {Path} file */
export function openSync(file, flags = "r") {
  if (typeof flags !== "string") throw wrongType("flags", "a string such as 'r' or 'w'", flags);
  return attempt("open", file, (full) => {
    // WASI would open a folder, and then call its descriptor bad.
    if (!(full in STREAMS) && stat(full, true, false)?.isDirectory()) throw { errno: EISDIR };
    return STREAMS[full] ?? native.open(full, flags);
  });
}

/** @param {number} fd */
export function closeSync(fd) {
  if (fd > 2) attempt("close", undefined, () => native.close(fd));
}

/** @param {number} fd @param {Uint8Array} target @param {any} [offset] @param {number} [length] @param {number | null} [position] @returns {number} */
export function readSync(fd, target, offset = 0, length, position) {
  if (Object(offset) === offset)
    return readSync(fd, target, offset.offset, offset.length, offset.position);
  const from = typeof position === "number" && position >= 0 ? position : null;
  const bytes = attempt("read", undefined, () =>
    native.read(fd, length ?? target.length - offset, from),
  );
  target.set(bytes, offset);
  return bytes.length;
}

/**
 * @param {number} fd @param {unknown} data
 * @param {any[]} rest A position and an encoding for text. An offset, a length and a position for bytes.
 */
export function writeSync(fd, data, ...rest) {
  const isText = typeof data === "string";
  const bytes = isText
    ? toBytes(data, rest[1])
    : toBytes(data).subarray(rest[0]).subarray(0, rest[1]);
  attempt("write", undefined, () => native.write(fd, bytes, rest[isText ? 0 : 2] ?? null));
  return bytes.length;
}

/** @template T @param {Path | number} file @param {string} flags @param {(fd: number) => T} work */
function withOpen(file, flags, work) {
  if (typeof file === "number") return work(file);
  const fd = openSync(file, flags);
  try {
    return work(fd);
  } finally {
    closeSync(fd);
  }
}

/** @param {Path | number} file @param {Options} [options] */
export function readFileSync(file, options) {
  const { encoding, flag = "r" } = parseOptions(options);
  const bytes = withOpen(file, flag, (fd) =>
    attempt("read", undefined, () => native.read(fd, null, null)),
  );
  const buffer = Buffer.from(bytes.buffer);
  return encoding ? buffer.toString(encoding) : buffer;
}

/** @param {Path | number} file @param {unknown} data @param {Options} [options] */
export function writeFileSync(file, data, options) {
  const { encoding, flag = "w" } = parseOptions(options);
  // Data of the wrong type must not empty the file.
  const bytes = toBytes(data, encoding);
  withOpen(file, flag, (fd) => writeSync(fd, bytes));
}

/** @param {Path | number} file @param {unknown} data @param {Options} [options] */
export function appendFileSync(file, data, options) {
  writeFileSync(file, data, { flag: "a", ...parseOptions(options) });
}

/** @param {Path} from @param {Path} to */
export function copyFileSync(from, to, mode = 0) {
  writeFileSync(to, readFileSync(from), { flag: mode & constants.COPYFILE_EXCL ? "wx" : "w" });
}

/** @param {Path} folder @param {{withFileTypes?: boolean, recursive?: boolean}} [options] @returns {any[]} */
export function readdirSync(folder, options) {
  const root = nameOf(folder);
  const entries = [];
  const folders = [""];
  for (const inner of folders) {
    const parentPath = inner ? path.join(root, inner) : root;
    for (const name of attempt("scandir", parentPath, native.list).sort()) {
      const [kind] = attempt("lstat", path.join(parentPath, name), (full) =>
        native.stat(full, false),
      );
      const relative = path.join(inner, name);
      if (options?.recursive && kind === "directory") folders.push(relative);
      entries.push(
        options?.withFileTypes
          ? new Dirent(kind, { name, parentPath, path: parentPath })
          : relative,
      );
    }
  }
  return entries;
}

/** @param {Path} folder @param {{recursive?: boolean}} [options] */
export function mkdirSync(folder, options) {
  if (options?.recursive) {
    const full = path.resolve(nameOf(folder));
    if (stat(full, true, false)?.isDirectory()) return;
    if (path.dirname(full) !== "/") mkdirSync(path.dirname(full), options);
  }
  attempt("mkdir", folder, native.mkdir);
}

/** @param {string} prefix */
export function mkdtempSync(prefix) {
  const folder = prefix + Buffer.from(native.random(3)).toString("hex");
  mkdirSync(folder);
  return folder;
}

/** @param {Path} file */
export function unlinkSync(file) {
  attempt("unlink", file, native.unlink);
}

/** @param {Path} folder */
export function rmdirSync(folder, { recursive = false } = {}) {
  for (const name of recursive ? readdirSync(folder) : []) {
    rmSync(path.join(nameOf(folder), name), { recursive });
  }
  attempt("rmdir", folder, native.rmdir);
}

/** @param {Path} file */
export function rmSync(file, { recursive = false, force = false } = {}) {
  const stats = stat(file, false, !force);
  if (stats?.isDirectory() && recursive) rmdirSync(file, { recursive });
  else if (stats) unlinkSync(file);
}

/** @param {Path} from @param {Path} to */
export function renameSync(from, to) {
  attempt("rename", from, (full) => native.rename(full, path.resolve(nameOf(to))));
}

export const constants = { F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4, COPYFILE_EXCL: 1 };
