// The host's process, and the lines of JSON that pass to and from it. host/bridge is the other side.

import { spawn } from "node:child_process";
import { findBinary, packageVersion } from "./binary.js";
import { FolkmootError, HostError, NotFoundError, TeamError, UsageError } from "./errors.js";

/** @import { Socket } from "node:net" */

/** @typedef {Record<string, any>} Message One line. */
/** @typedef {(message: Message) => void} Listener Gets a request's callbacks, then its response. */
/** @typedef {{ url: string, token?: string }} Server */

const LINE_LIMIT = 256 << 20;
/** How long the host may take to end before it is killed. */
const EXIT_MILLISECONDS = 5000;
/** @type {Record<string, new (message: string) => Error>} */
const ERRORS = { team: TeamError, usage: UsageError, not_found: NotFoundError, host: HostError };

/** One `folkmoot bridge` process. It keeps Node.js alive only while a request is open. */
export class Connection {
  #process;
  #lastNumber = 0;
  /** @type {Map<number, Listener>} */
  #requests = new Map();
  /** @type {Map<number, Listener>} */
  #callbacks = new Map();
  #partialLine = "";
  /**
   * Why the process has ended or is ending.
   * @type {string | undefined}
   */
  #ending;
  /** @type {Promise<void>} */
  #ended;
  #isClosing = false;

  /** @param {Record<string, string>} variables @param {Server} [server] */
  constructor(variables, server) {
    const command = findBinary();
    const greeting = encode({ version: packageVersion(), server });
    // In a process group of its own, it does not get the terminal's Ctrl-C. It ends when its stdin does.
    this.#process = spawn(command, ["bridge"], {
      stdio: ["pipe", "pipe", "inherit"],
      env: { ...process.env, ...variables },
      detached: true,
    });
    this.#process.on("error", (error) => {
      this.#ending ??= `cannot start ${command}: ${error.message}`;
    });
    this.#process.on("exit", (status, signal) => {
      const cause = signal ? `was killed by ${signal}` : `exited with status ${status}`;
      this.#ending ??= `the host's process ${cause}`;
    });
    this.#ended = new Promise((resolve) => {
      this.#process.on("close", () => {
        this.#failRequests();
        resolve();
      });
    });
    // A write fails only if the process has ended, and then each request is told why.
    this.#process.stdin.on("error", () => {});
    this.#process.stdout.setEncoding("utf8").on("data", (chunk) => this.#read(chunk));
    this.#write(greeting);
    this.#updateKeepAlive();
  }

  get isOpen() {
    return this.#ending === undefined;
  }

  nextNumber() {
    return ++this.#lastNumber;
  }

  /**
   * Sends a request, and returns its number. The listener always gets a response in the end.
   * @param {Message} message
   * @param {Listener} listener
   */
  request(message, listener) {
    if (this.#ending) throw new HostError(this.#ending);
    const id = this.nextNumber();
    this.send({ id, ...message });
    this.#requests.set(id, listener);
    this.#updateKeepAlive();
    return id;
  }

  /**
   * Sends a request that causes no callbacks, and returns its response.
   * @param {Message} message
   * @returns {Promise<Message>}
   */
  exchange(message) {
    return new Promise((resolve) => this.request(message, resolve));
  }

  /** @param {"cancel" | "stop" | "unload"} method @param {number} number A request's or a team's. */
  notify(method, number) {
    this.send({ method, params: number });
  }

  /** @param {Message} message */
  send(message) {
    this.#write(encode(message));
  }

  /** @param {number} number @param {{ result: unknown } | { error: string }} outcome */
  finishCallback(number, outcome) {
    this.send({ callback: number, ...outcome });
    this.#callbacks.delete(number);
  }

  /** Ends the process. Its unfinished runs count as interrupted. */
  async close() {
    this.#ending ??= "the host was closed";
    this.#isClosing = true;
    this.#updateKeepAlive();
    this.#process.stdin.end();
    const timer = setTimeout(() => this.#process.kill("SIGKILL"), EXIT_MILLISECONDS);
    await this.#ended;
    clearTimeout(timer);
  }

  /** @param {string} line */
  #write(line) {
    if (this.isOpen) this.#process.stdin.write(line);
  }

  /** @param {string} chunk */
  #read(chunk) {
    // Only the new chunk is searched, so that a long line is not scanned again for each of its parts.
    const lines = chunk.split("\n");
    lines[0] = this.#partialLine + lines[0];
    this.#partialLine = lines.pop() ?? "";
    for (const line of lines) {
      const message = parseObject(line);
      if (!message) {
        this.#ending ??= `the host's process wrote a line that is no message: ${line.slice(0, 80)}`;
        void this.close();
        return;
      }
      this.#route(message);
    }
  }

  /** @param {Message} message */
  #route(message) {
    let listener;
    if ("id" in message) {
      listener = this.#requests.get(message.id);
      this.#requests.delete(message.id);
      this.#updateKeepAlive();
    } else if ("cancel" in message) {
      listener = this.#callbacks.get(message.cancel);
      this.#callbacks.delete(message.cancel);
    } else if (this.isOpen) {
      listener = this.#requests.get(message.request);
      if (listener) this.#callbacks.set(message.callback, listener);
    }
    listener?.(message);
  }

  #failRequests() {
    this.#callbacks.clear();
    for (const id of [...this.#requests.keys()]) {
      this.#route({ id, error: { kind: "host", message: this.#ending } });
    }
  }

  #updateKeepAlive() {
    const method = this.#requests.size > 0 || this.#isClosing ? "ref" : "unref";
    this.#process[method]();
    const output = /** @type {Socket} */ (this.#process.stdout);
    if (!output.destroyed) output[method]();
  }
}

/**
 * Returns a response's result, or throws its error.
 * @param {Message} response
 */
export function resultOf({ result, error }) {
  if (error) throw new (ERRORS[error.kind] ?? FolkmootError)(error.message);
  return result;
}

/** @param {Message} message */
function encode(message) {
  // JSON.stringify escapes only lone surrogates, which the host cannot read. An escaped backslash is
  // matched too, so that the text after it is not taken for an escape.
  const line = JSON.stringify(message).replace(/\\(?:\\|ud[89a-f][0-9a-f]{2})/g, (match) =>
    match === "\\\\" ? match : "\ufffd",
  );
  if (Buffer.byteLength(line) >= LINE_LIMIT) {
    throw new UsageError("this is larger than the limit of 256 MiB");
  }
  return `${line}\n`;
}

/** @param {string} line @returns {Message | undefined} */
function parseObject(line) {
  try {
    return line.startsWith("{") ? JSON.parse(line) : undefined;
  } catch {
    return undefined;
  }
}
