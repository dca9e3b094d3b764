// The streams that files and stdin are read and written through.

import { EventEmitter } from "./events.js";
import { closeSync, openSync, writeSync } from "./fs.js";
import { TextDecoder } from "./text.js";
import { setImmediate } from "./timers.js";

/** @typedef {import("./buffer.js").Buffer} Buffer */

export class Readable extends EventEmitter {
  #chunks;
  /** @type {TextDecoder | undefined} */
  #decoder;
  #isFlowing = false;
  #hasEnded = false;

  /** @param {Generator<Buffer, void>} chunks */
  constructor(chunks) {
    super();
    this.#chunks = chunks;
  }

  /** @param {string} [encoding] */
  setEncoding(encoding) {
    if (encoding) this.#decoder = new TextDecoder(encoding, { ignoreBOM: true });
    return this;
  }

  /** Returns the next chunk, or `null` at the end. */
  read() {
    const { value } = this.#chunks.next();
    if (!value) return this.#decoder?.decode() || null;
    return this.#decoder ? this.#decoder.decode(value, { stream: true }) : value;
  }

  /** @param {import("./events.js").Name} name @param {import("./events.js").Listener} listener */
  on(name, listener) {
    if (name === "data" || name === "readable") this.resume();
    return super.on(name, listener);
  }

  resume() {
    if (!this.#isFlowing) setImmediate(() => this.#flow());
    this.#isFlowing = true;
    return this;
  }

  pause() {
    this.#isFlowing = false;
    return this;
  }

  destroy() {
    if (!this.#hasEnded) setImmediate(() => this.emit("close"));
    this.#hasEnded = true;
    this.#chunks.return();
    return this;
  }

  /** @param {{write(chunk: unknown): unknown, end(): unknown}} target */
  pipe(target) {
    this.on("data", (chunk) => target.write(chunk)).on("end", () => target.end());
    return target;
  }

  async *[Symbol.asyncIterator]() {
    try {
      for (let chunk = this.read(); chunk !== null; chunk = this.read()) yield chunk;
    } finally {
      this.destroy();
    }
  }

  #flow() {
    if (!this.#isFlowing || this.#hasEnded) return;
    this.emit("readable");
    let chunk;
    try {
      chunk = this.read();
    } catch (error) {
      this.destroy().emit("error", error);
      return;
    }
    if (chunk === null) {
      this.destroy().emit("end");
    } else {
      this.emit("data", chunk);
      setImmediate(() => this.#flow());
    }
  }
}

export class FileWriter extends EventEmitter {
  /** @type {number | undefined} */
  #fd;

  /** @param {import("./fs.js").Path} file @param {string} flags */
  constructor(file, flags) {
    super();
    try {
      this.#fd = openSync(file, flags);
    } catch (error) {
      setImmediate(() => this.emit("error", error));
    }
  }

  /** @param {unknown} data @param {unknown[]} rest An encoding, a callback or both. */
  write(data, ...rest) {
    const encoding = rest.find((value) => typeof value === "string");
    const callback = rest.find((value) => typeof value === "function");
    if (this.#fd === undefined) {
      setImmediate(() => this.emit("error", new Error("write after end")));
      return false;
    }
    writeSync(this.#fd, data, ...(typeof data === "string" ? [null, encoding] : []));
    if (callback) setImmediate(callback);
    return true;
  }

  /** @param {any[]} values The arguments of a last `write`, or only a callback. */
  end(...values) {
    if (typeof values.at(-1) === "function") this.once("finish", values.pop());
    if (values[0] !== undefined) this.write(values[0], values[1]);
    if (this.#fd === undefined) return this;
    closeSync(this.#fd);
    this.#fd = undefined;
    setImmediate(() => {
      this.emit("finish");
      this.emit("close");
    });
    return this;
  }

  /** @param {() => void} [callback] */
  close(callback) {
    this.end(callback);
  }
}
