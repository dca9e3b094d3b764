// Node's `readline`, for files and stdin. There is no terminal.

import { EventEmitter } from "./events.js";
import { TextDecoder } from "./text.js";
import { setImmediate } from "./timers.js";

/** @typedef {{input: import("./stream.js").Readable, output?: {write(text: string): unknown}}} Options */

class Interface extends EventEmitter {
  #lines;
  #output;
  #isClosed = false;
  /** Whether the script asks for each line, instead of listening for them. */
  #isPulled = false;

  /** @param {Options} options */
  constructor({ input, output }) {
    super();
    this.#lines = linesOf(input);
    this.#output = output;
    setImmediate(() => this.#emitLines());
  }

  close() {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.emit("close");
  }

  /** @param {string} prompt @param {(line: string) => void} [callback] */
  question(prompt, callback) {
    this.#isPulled = true;
    this.#output?.write(prompt);
    const answer = new Promise((resolve) => {
      const { value, done } = this.#lines.next();
      setImmediate(() => (done ? this.close() : resolve(value)));
    });
    return callback ? void answer.then(callback) : answer;
  }

  async *[Symbol.asyncIterator]() {
    this.#isPulled = true;
    yield* this.#lines;
    this.close();
  }

  #emitLines() {
    if (this.#isPulled) return;
    for (const line of this.#lines) {
      if (this.#isClosed) return;
      this.emit("line", line);
    }
    this.close();
  }
}

/** @param {Options["input"]} input */
function* linesOf(input) {
  const decoder = new TextDecoder();
  let unfinished = "";
  for (let chunk = input.read(); chunk !== null; chunk = input.read()) {
    const text = typeof chunk === "string" ? chunk : decoder.decode(chunk, { stream: true });
    const lines = (unfinished + text).split(/\r?\n/);
    unfinished = lines.pop() ?? "";
    yield* lines;
  }
  if (unfinished) yield unfinished;
}

export default {
  /** @param {any} options Or the input, in the older form. @param {Options["output"]} [output] */
  createInterface: (options, output) =>
    new Interface(options.input ? options : { input: options, output }),
};
