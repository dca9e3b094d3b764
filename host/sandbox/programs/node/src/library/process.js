// The `process` object.

import { codedError, unavailable } from "./errors.js";
import { EventEmitter } from "./events.js";
import { library, native, print } from "./host.js";
import * as path from "./path.js";

/** The callbacks that `process.nextTick` has been given. @type {(() => void)[]} */
export const ticks = [];

class Output extends EventEmitter {
  isTTY = false;

  /** @param {1 | 2} fd */
  constructor(fd) {
    super();
    this.fd = fd;
  }

  /** @param {string | Uint8Array} data @param {unknown[]} rest */
  write(data, ...rest) {
    if (typeof data === "string") print(this.fd, data);
    else native.write(this.fd, library("buffer").toBytes(data), null);
    const callback = rest.at(-1);
    if (typeof callback === "function") process.nextTick(callback);
    return true;
  }

  end() {}
}

class Process extends EventEmitter {
  argv = ["/usr/bin/node"];
  execPath = "/usr/bin/node";
  /** @type {Record<string, string>} */
  env = { HOME: "/tmp", TMPDIR: "/tmp" };
  /** @type {number | undefined} */
  exitCode = undefined;
  pid = 1;
  platform = "linux";
  arch = "wasm32";
  /** The release of Node whose library this follows. */
  version = "v20.0.0";
  versions = { node: "20.0.0" };
  stdout = new Output(1);
  stderr = new Output(2);
  /** @type {unknown} */
  #stdin;
  #isExiting = false;

  get stdin() {
    this.#stdin ??= Object.assign(library("fs_async").createReadStream(0), { fd: 0 });
    return this.#stdin;
  }

  cwd = () => path.working.folder;

  /** @param {string} folder */
  chdir = (folder) => {
    if (!library("fs").statSync(folder).isDirectory()) {
      throw codedError("ENOTDIR", `ENOTDIR: not a directory, chdir '${folder}'`);
    }
    path.working.folder = path.resolve(folder);
  };

  /** @param {number} [status] @returns {never} */
  exit = (status) => {
    this.exitCode = status ?? this.exitCode;
    if (!this.#isExiting) {
      this.#isExiting = true;
      this.emit("exit", this.exitCode ?? 0);
    }
    return native.exit(Number(this.exitCode ?? 0) & 0xff);
  };

  /** @param {Function} callback @param {unknown[]} values */
  nextTick = (callback, ...values) => {
    ticks.push(() => callback(...values));
  };

  /** @param {unknown} warning */
  emitWarning = (warning) => print(2, `Warning: ${warning}\n`);

  memoryUsage = () => {
    throw unavailable("process.memoryUsage");
  };

  uptime = () => performance.now() / 1000;

  hrtime = Object.assign(
    ([seconds, nanoseconds] = [0, 0]) => {
      const elapsed = Math.round(performance.now() * 1e6) - seconds * 1e9 - nanoseconds;
      return [Math.floor(elapsed / 1e9), elapsed % 1e9];
    },
    { bigint: () => BigInt(Math.round(performance.now() * 1e6)) },
  );
}

export const process = new Process();
