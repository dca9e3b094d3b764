// The modules that come with Node: those that are here, and what is said of the others.

import { codedError, unavailable } from "./errors.js";
import { defineLazily } from "./globals.js";
import { globals, library } from "./host.js";

/** @type {Record<string, () => object>} */
const MODULES = {
  assert: () => library("assert").default,
  "assert/strict": () => library("assert").default.strict,
  buffer: () => ({ Buffer: library("buffer").Buffer, atob, btoa }),
  console: () => globals.console,
  crypto: () => library("crypto").default,
  events: () => library("events").EventEmitter,
  fs: () => library("fs_async").default,
  "fs/promises": () => library("fs_async").default.promises,
  module: () => ({ createRequire: library("modules").createRequire }),
  os: () => library("os").default,
  path: () => library("path").default,
  "path/posix": () => library("path").default,
  perf_hooks: () => ({ performance }),
  process: () => globals.process,
  readline: () => library("readline").default,
  "readline/promises": () => library("readline").default,
  timers: () => library("timers").default,
  "timers/promises": () => library("timers").promises,
  url: () => library("url").default,
  util: () => library("util").default,
};

const USE_FETCH = "use fetch()";
const NO_SOCKETS = "there are no sockets, only fetch()";
const NO_THREADS = "a script has one thread";

/** What to do instead of each module that is missing. @type {Record<string, string>} */
const ADVICE = {
  child_process: "run commands in a shell script, which can call node",
  cluster: NO_THREADS,
  dgram: NO_SOCKETS,
  dns: NO_SOCKETS,
  http: `${USE_FETCH}; a script cannot be a server`,
  http2: USE_FETCH,
  https: USE_FETCH,
  net: NO_SOCKETS,
  querystring: "use URLSearchParams",
  sqlite: "use Python's sqlite3",
  stream: "use fs.createReadStream(), readline or async generators",
  string_decoder: "use TextDecoder",
  test: "use node:assert in a plain script",
  tls: NO_SOCKETS,
  vm: "use eval() or new Function()",
  worker_threads: NO_THREADS,
  zlib: "use gzip in a shell script",
};

/** Returns a built-in module's name with `node:` before it. @param {string} specifier */
export function findBuiltin(specifier) {
  const name = specifier.replace(/^node:/, "");
  if (Object.hasOwn(MODULES, name)) return `node:${name}`;
  const [family] = name.split("/");
  if (Object.hasOwn(ADVICE, family)) throw unavailable(`node:${name}`, ADVICE[family]);
  if (name !== specifier) throw unavailable(specifier);
  const here = Object.keys(MODULES).filter((it) => !it.includes("/"));
  throw codedError(
    "MODULE_NOT_FOUND",
    `Cannot find module '${name}'. This sandbox has no npm packages and cannot install any. ` +
      `It has fetch(), your own files, and ${here.join(", ")}`,
  );
}

/** @param {string} name What `findBuiltin` has returned. */
export function loadBuiltin(name) {
  return MODULES[name.slice("node:".length)]();
}

/** The code of `node -e` may use the modules without requiring them. */
export function installAsGlobals() {
  for (const [name, load] of Object.entries(MODULES)) {
    if (!(name in globals) && !name.includes("/")) defineLazily(globals, name, load);
  }
}
