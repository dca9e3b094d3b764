// `URL` and `URLSearchParams`.

import { Buffer } from "./buffer.js";
import { codedError } from "./errors.js";
import { native } from "./host.js";
import { CUSTOM, inspect } from "./inspect.js";
import * as path from "./path.js";

const PARTS = [
  "href",
  "origin",
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
];

/** What to call when the parameters of a URL have changed. @type {WeakMap<URLSearchParams, () => void>} */
const onChange = new WeakMap();

/** @param {string} text */
function decodeField(text) {
  const decode = (/** @type {string} */ run) =>
    Buffer.from(run.replaceAll("%", ""), "hex").toString();
  return text.replaceAll("+", " ").replace(/(%[0-9a-f]{2})+/gi, decode);
}

/** @param {string} text */
function encodeField(text) {
  const encodeMark = (/** @type {string} */ mark) =>
    `%${mark.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(text.toWellFormed())
    .replace(/[!'()~]/g, encodeMark)
    .replaceAll("%20", "+");
}

/** @param {string} query */
function parseQuery(query) {
  const fields = query.replace(/^\?/, "").split("&").filter(Boolean);
  return fields.map((field) => {
    const [name, ...value] = field.split("=");
    return [decodeField(name), decodeField(value.join("="))];
  });
}

/** @type {(params: URLSearchParams, query: string) => void} */
let setQuery;

export class URLSearchParams {
  /** @type {string[][]} */
  #pairs;

  static {
    setQuery = (params, query) => {
      params.#pairs = parseQuery(query);
    };
  }

  /** @param {any} from A query, some pairs or an object. */
  constructor(from = "") {
    if (Object(from) === from) {
      const pairs = Symbol.iterator in from ? [...from] : Object.entries(from);
      this.#pairs = pairs.map(([name, value]) => [String(name), String(value)]);
    } else {
      this.#pairs = parseQuery(String(from));
    }
  }

  /** @param {string[][]} pairs */
  #replace(pairs) {
    this.#pairs = pairs;
    onChange.get(this)?.();
  }

  get size() {
    return this.#pairs.length;
  }

  /** @param {unknown} name */
  getAll(name) {
    return this.#pairs.filter(([key]) => key === String(name)).map(([, value]) => value);
  }

  /** @param {unknown} name */
  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  /** @param {unknown} name */
  has(name) {
    return this.get(name) !== null;
  }

  /** @param {unknown} name @param {unknown} value */
  append(name, value) {
    this.#replace([...this.#pairs, [String(name), String(value)]]);
  }

  /** @param {unknown} name @param {unknown} value */
  set(name, value) {
    const first = this.#pairs.findIndex(([key]) => key === String(name));
    const others = this.#pairs.filter(([key]) => key !== String(name));
    this.#replace(
      others.toSpliced(first < 0 ? others.length : first, 0, [String(name), String(value)]),
    );
  }

  /** @param {unknown} name */
  delete(name) {
    this.#replace(this.#pairs.filter(([key]) => key !== String(name)));
  }

  sort() {
    this.#replace(
      this.#pairs.toSorted(([one], [other]) => Number(one > other) - Number(one < other)),
    );
  }

  /** @param {(value: string, name: string) => void} visit */
  forEach(visit) {
    for (const [name, value] of this) visit(value, name);
  }

  keys() {
    return this.entries().map(([name]) => name);
  }

  values() {
    return this.entries().map(([, value]) => value);
  }

  entries() {
    return this.#pairs.map((pair) => [...pair]).values();
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toString() {
    return this.#pairs.map((pair) => pair.map(encodeField).join("=")).join("&");
  }

  get [Symbol.toStringTag]() {
    return "URLSearchParams";
  }

  [CUSTOM]() {
    const pairs = this.#pairs.map((pair) => pair.map((text) => inspect(text)).join(" => "));
    return `URLSearchParams {${pairs.length > 0 ? ` ${pairs.join(", ")} ` : ""}}`;
  }
}

/** @param {unknown} text @param {unknown} [base] */
function parse(text, base) {
  return native.parseUrl(String(text).toWellFormed(), base === undefined ? base : String(base));
}

export class URL {
  /** @type {Record<string, string>} */
  #parts = {};
  #params = new URLSearchParams();

  static {
    for (const part of PARTS) {
      Object.defineProperty(URL.prototype, part, {
        /** @this {URL} */
        get() {
          return this.#parts[part];
        },
        /** @this {URL} @param {unknown} value */
        set(value) {
          this.#load(
            part === "href" ? value : native.changeUrl(this.#parts.href, part, String(value)),
          );
        },
      });
    }
  }

  /** @param {unknown} text @param {unknown} [base] */
  static canParse(text, base) {
    return parse(text, base) !== undefined;
  }

  /** @param {unknown} text @param {unknown} [base] */
  constructor(text, base) {
    this.#load(text, base);
    onChange.set(this.#params, () => Reflect.set(this, "search", this.#params));
  }

  /** @param {unknown} text @param {unknown} [base] */
  #load(text, base) {
    const values = parse(text, base);
    if (!values)
      throw Object.assign(codedError("ERR_INVALID_URL", "Invalid URL", TypeError), { input: text });
    this.#parts = Object.fromEntries(PARTS.map((part, index) => [part, values[index]]));
    setQuery(this.#params, this.#parts.search);
  }

  get searchParams() {
    return this.#params;
  }

  toString() {
    return this.#parts.href;
  }

  toJSON() {
    return this.#parts.href;
  }

  get [Symbol.toStringTag]() {
    return "URL";
  }

  [CUSTOM]() {
    const { hash, ...parts } = this.#parts;
    return `URL ${inspect({ ...parts, searchParams: this.#params, hash })}`;
  }
}

/** @param {unknown} url */
export function fileURLToPath(url) {
  const parsed = new URL(url);
  if (Reflect.get(parsed, "protocol") !== "file:") {
    throw codedError("ERR_INVALID_URL_SCHEME", "The URL must be of scheme file", TypeError);
  }
  return decodeURIComponent(Reflect.get(parsed, "pathname"));
}

/** @param {string} file */
function pathToFileURL(file) {
  return new URL(path.toFileUrl(file));
}

export default { URL, URLSearchParams, fileURLToPath, pathToFileURL };
