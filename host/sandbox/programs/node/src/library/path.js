// Node's `path`, for POSIX.

import { wrongType } from "./errors.js";

/** WASI has no working folder, so every path is resolved against this before it is used. */
export const working = { folder: "/work" };

/** @param {string} path */
function checked(path) {
  if (typeof path !== "string") throw wrongType("path", "of type string", path);
  return path;
}

/** @param {string} path */
function isAbsolute(path) {
  return checked(path).startsWith("/");
}

/** @param {string} path */
function normalize(path) {
  const root = isAbsolute(path) ? "/" : "";
  const parts = [];
  for (const part of path.split("/")) {
    if (part === ".." && parts.length > 0 && parts.at(-1) !== "..") parts.pop();
    else if (part === ".." ? !root : part !== "" && part !== ".") parts.push(part);
  }
  const normal = root + parts.join("/") || ".";
  return path.endsWith("/") && normal !== "/" ? `${normal}/` : normal;
}

/** @param {string} path */
function withoutFinalSlash(path) {
  return checked(path).replace(/(?<=.)\/+$/, "");
}

/** @param {string[]} paths */
export function join(...paths) {
  return normalize(paths.filter(checked).join("/"));
}

/** @param {string[]} paths */
export function resolve(...paths) {
  const all = [working.folder, ...paths];
  return withoutFinalSlash(join(...all.slice(all.findLastIndex(isAbsolute))));
}

/** @param {string} from @param {string} to */
function relative(from, to) {
  const source = resolve(from).split("/").filter(Boolean);
  const target = resolve(to).split("/").filter(Boolean);
  let shared = 0;
  while (shared < source.length && source[shared] === target[shared]) shared++;
  return [...source.slice(shared).fill(".."), ...target.slice(shared)].join("/");
}

/** @param {string} path */
export function dirname(path) {
  const end = withoutFinalSlash(path).lastIndexOf("/");
  return end < 0 ? "." : path.slice(0, end) || "/";
}

/** @param {string} path */
export function basename(path, suffix = "") {
  const name = withoutFinalSlash(path).split("/").at(-1) ?? "";
  return suffix && name !== suffix && name.endsWith(suffix) ? name.slice(0, -suffix.length) : name;
}

/** @param {string} path */
export function extname(path) {
  const name = basename(path);
  const dot = name.lastIndexOf(".");
  return dot > 0 && name !== ".." ? name.slice(dot) : "";
}

/** @param {string} path */
function parse(path) {
  const ext = extname(path);
  return {
    root: isAbsolute(path) ? "/" : "",
    dir: withoutFinalSlash(path).includes("/") ? dirname(path) : "",
    base: basename(path),
    ext,
    name: basename(path, ext),
  };
}

/** @param {Partial<ReturnType<typeof parse>>} parts */
function format({ root = "", dir, base, name = "", ext = "" }) {
  const file = base || name + ext.replace(/^[^.]/, ".$&");
  return dir && dir !== root ? `${dir}/${file}` : root + file;
}

/** @param {string} file */
export function toFileUrl(file) {
  return `file://${encodeURI(resolve(file)).replace(/[?#]/g, encodeURIComponent)}`;
}

const path = {
  sep: "/",
  delimiter: ":",
  basename,
  dirname,
  extname,
  format,
  isAbsolute,
  join,
  normalize,
  parse,
  relative,
  resolve,
};

export default Object.assign(path, { posix: path });
