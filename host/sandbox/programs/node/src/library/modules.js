// Finds and runs a script's files, as CommonJS or as ES modules.

import { findBuiltin, loadBuiltin } from "./builtins.js";
import { codedError, sources, unavailable, WRAPPER } from "./errors.js";
import { globals, library, native } from "./host.js";
import { awaitMain, forgetRejections } from "./loop.js";
import * as path from "./path.js";

/** @typedef {{id: string, filename: string, exports: any}} Module */

const ENDINGS = ["", ".js", ".json", ".cjs", ".mjs", "/index.js"];
/** What may be the reason that a file does not compile as CommonJS. */
const MODULE_SYNTAX = /^\s*(import\s*["'{*]|import\s+\w|export\s)|\bimport\.meta\b|\bawait\b/m;

/** The CommonJS files that have been required. @type {Record<string, Module>} */
const cache = Object.create(null);
/** @type {Module | undefined} */
let mainModule;

/** @param {string} name @param {string} source */
export function runMain(name, source) {
  mainModule = { id: ".", filename: path.resolve(name), exports: {} };
  // A script with no file of its own has a relative name, and must not hide a file of that name.
  if (name === mainModule.filename) cache[name] = mainModule;
  const run = compileCommonJs(name, source);
  if (run) return run(mainModule);
  // Models often use these beside `import` or a top-level `await`, which Node would refuse.
  globals.require = createRequire(mainModule.filename);
  globals.module = mainModule;
  globals.__filename = mainModule.filename;
  globals.__dirname = path.dirname(mainModule.filename);
  awaitMain(native.runModule(name, source));
}

/**
 * Returns a function that runs the source, or nothing if it is an ES module.
 * @param {string} name @param {string} text
 */
function compileCommonJs(name, text) {
  if (/\.[cm]?tsx?$/.test(name)) throw unavailable("TypeScript", "write JavaScript");
  if (!name.endsWith(".mjs")) {
    sources.set(name, { text, isWrapped: true });
    try {
      const body = native.runScript(name, `${WRAPPER}${text.replace(/^#!/, "//")}\n})`);
      return (/** @type {Module} */ module) => {
        const { exports, filename } = module;
        const values = [exports, createRequire(filename), module, filename, path.dirname(filename)];
        /** @type {Function} */ (body).apply(exports, values);
      };
    } catch (error) {
      if (!(error instanceof SyntaxError) || !MODULE_SYNTAX.test(text)) throw error;
    }
  }
  sources.set(name, { text, isWrapped: false });
}

/** @param {string | URL} base The file from which it resolves names. */
export function createRequire(base) {
  const file = toPath(String(base));
  const require = (/** @type {string} */ name) => load(resolve(name, file));
  const resolveOnly = (/** @type {string} */ name) => resolve(name, file);
  return Object.assign(require, { resolve: resolveOnly, cache, main: mainModule });
}

/** @param {string} name */
function toPath(name) {
  return name.startsWith("file:") ? library("url").fileURLToPath(name) : name;
}

/** Returns a file's path, or a name such as `node:fs`. @param {string} specifier @param {string} base */
export function resolve(specifier, base) {
  const name = toPath(specifier);
  if (!/^(\/|\.\.?(\/|$))/.test(name)) return findBuiltin(name);
  const start = path.resolve(path.dirname(base), name);
  const file = ENDINGS.map((ending) => start + ending).find(isFile);
  if (!file) throw codedError("MODULE_NOT_FOUND", `Cannot find module '${specifier}'`);
  return file;
}

/** @param {string} file */
function isFile(file) {
  return library("fs").statSync(file, { throwIfNoEntry: false })?.isFile();
}

/** @param {string} file @returns {string} */
export function readSource(file) {
  const text = library("fs").readFileSync(file, "utf8");
  return text.replace(/^\uFEFF/, "");
}

/** Returns what `require` gives for a resolved name. @param {string} name */
function load(name) {
  if (name.startsWith("node:")) return loadBuiltin(name);
  const module = cache[name] ?? runCommonJs(name);
  if (module) return module.exports;
  try {
    return native.importNow(name);
  } catch (error) {
    forgetRejections(error);
    throw error;
  }
}

/** Returns nothing if the file is an ES module. @param {string} file */
function runCommonJs(file) {
  const text = readSource(file);
  const parseJson = (/** @type {Module} */ module) => {
    module.exports = JSON.parse(text);
  };
  const run = file.endsWith(".json") ? parseJson : compileCommonJs(file, text);
  if (!run) return undefined;
  const module = { id: file, filename: file, exports: {} };
  // It is cached first, so that a file which it requires can require it in turn.
  cache[file] = module;
  try {
    run(module);
  } catch (error) {
    delete cache[file];
    throw error;
  }
  return module;
}

/** Returns the ES module for a resolved name. One is written for anything else. @param {string} name */
export function moduleSource(name) {
  const isModule = !name.startsWith("node:") && !(cache[name] ?? runCommonJs(name));
  if (isModule) return sources.get(name)?.text;
  const exports = load(name);
  const hasNames = Object(exports) === exports && !name.endsWith(".json");
  const names = hasNames ? Object.keys(exports).filter((key) => key !== "default") : [];
  const named = names.map((key, index) => {
    const quoted = JSON.stringify(key);
    return `const _${index} = all[${quoted}]; export { _${index} as ${quoted} };`;
  });
  return `const all = import.meta.require(${JSON.stringify(name)}); export default all; ${named.join(" ")}`;
}

/** @param {object} meta @param {string} name */
export function fillImportMeta(meta, name) {
  const filename = path.resolve(name);
  const url = path.toFileUrl(filename);
  const main = filename === mainModule?.filename;
  Object.assign(meta, { url, filename, dirname: path.dirname(filename), main });
  Object.defineProperty(meta, "require", { value: load });
}
