// `Headers`, `Request` and `Response`.

import { toBytes } from "./buffer.js";
import { concat } from "./host.js";
import { CUSTOM, inspect } from "./inspect.js";
import { TextDecoder } from "./text.js";
import { URL, URLSearchParams } from "./url.js";

export class Headers {
  /** The values of each name, which is in lower case. @type {Map<string, string[]>} */
  #values = new Map();

  /** @param {any} from Some pairs or an object. */
  constructor(from = []) {
    if (from instanceof Headers) {
      this.#values = new Map(from.#values);
      return;
    }
    for (const [name, value] of Symbol.iterator in from ? from : Object.entries(from)) {
      this.append(name, value);
    }
  }

  /** @param {string} name @param {unknown} value */
  append(name, value) {
    const key = name.toLowerCase();
    this.#values.set(key, [...(this.#values.get(key) ?? []), String(value).trim()]);
  }

  /** @param {string} name @param {unknown} value */
  set(name, value) {
    this.delete(name);
    this.append(name, value);
  }

  /** @param {string} name */
  delete(name) {
    this.#values.delete(name.toLowerCase());
  }

  /** @param {string} name */
  get(name) {
    return this.#values.get(name.toLowerCase())?.join(", ") ?? null;
  }

  /** @param {string} name */
  has(name) {
    return this.#values.has(name.toLowerCase());
  }

  getSetCookie() {
    return [...(this.#values.get("set-cookie") ?? [])];
  }

  /** @param {(value: string, name: string) => void} visit */
  forEach(visit) {
    for (const [name, value] of this) visit(value, name);
  }

  keys() {
    return [...this.#values.keys()].sort().values();
  }

  values() {
    return this.entries().map(([, value]) => value);
  }

  entries() {
    return this.keys().map((name) => [name, this.get(name) ?? ""]);
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  [CUSTOM]() {
    return `Headers ${inspect(Object.fromEntries(this))}`;
  }
}

/** What a request and a response share. */
class Message {
  /** @type {Iterable<Uint8Array> | AsyncIterable<Uint8Array>} */
  #chunks = [];
  bodyUsed = false;

  /** @param {any} body @param {unknown} headers */
  constructor(body, headers) {
    this.headers = new Headers(headers);
    if (body === undefined || body === null) return;
    if (body[Symbol.asyncIterator]) {
      this.#chunks = body;
    } else if (body instanceof ArrayBuffer || ArrayBuffer.isView(body)) {
      this.#chunks = [toBytes(body)];
    } else {
      this.#chunks = [toBytes(String(body))];
      const type =
        body instanceof URLSearchParams ? "application/x-www-form-urlencoded" : "text/plain";
      if (!this.headers.has("content-type"))
        this.headers.set("content-type", `${type};charset=UTF-8`);
    }
  }

  /** The chunks as they arrive, for `for await` or a reader. */
  get body() {
    const chunks = this.#read();
    const cancel = async () => void (await chunks.return());
    const getReader = () => ({ read: () => chunks.next(), cancel, releaseLock() {} });
    return Object.assign(chunks, { getReader, cancel });
  }

  async *#read() {
    if (this.bodyUsed) throw new TypeError("Body is unusable: Body has already been read");
    this.bodyUsed = true;
    yield* this.#chunks;
  }

  async bytes() {
    const chunks = [];
    for await (const chunk of this.#read()) chunks.push(toBytes(chunk));
    return concat(chunks);
  }

  async arrayBuffer() {
    return (await this.bytes()).buffer;
  }

  async text() {
    return new TextDecoder().decode(await this.bytes());
  }

  async json() {
    return JSON.parse(await this.text());
  }
}

export class Request extends Message {
  /** @param {any} input A URL or another request. @param {any} options */
  constructor(input, options = {}) {
    const base = input instanceof Request ? input : undefined;
    super(options.body ?? base?.body, options.headers ?? base?.headers);
    /** @type {string} */
    this.url = base?.url ?? String(new URL(input));
    /** @type {string} */
    this.method = (options.method ?? base?.method ?? "GET").toUpperCase();
    /** @type {string} */
    this.redirect = options.redirect ?? base?.redirect ?? "follow";
    /** @type {import("./abort.js").AbortSignal | undefined} */
    this.signal = options.signal ?? base?.signal;
  }
}

export class Response extends Message {
  url = "";
  redirected = false;

  /** @param {unknown} [body] @param {{status?: number, statusText?: string, headers?: unknown}} [options] */
  constructor(body, { status = 200, statusText = "", headers } = {}) {
    super(body, headers);
    this.status = status;
    this.statusText = statusText;
    this.ok = status >= 200 && status < 300;
  }
}
