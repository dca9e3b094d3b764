// `Request` and `Response`.

import { Body, copySource } from "./body.js";

/** These methods are written in capitals, however they were given. */
const STANDARD_METHOD = /^(DELETE|GET|HEAD|OPTIONS|POST|PUT)$/i;

export class Request extends Body {
  /** @param {Request | URL | string} input @param {RequestInit | Request | null} [options] */
  constructor(input, options) {
    const base = input instanceof Request ? input : undefined;
    const given = options instanceof Request ? copySource(options) : options?.body;
    const body = given ?? (base ? copySource(base) : null);
    super(body, options?.headers ?? base?.headers);

    /** @type {string} */
    this.url = base?.url ?? parseUrl(String(input));
    /** @type {string} */
    const method = options?.method ?? base?.method ?? "GET";
    this.method = STANDARD_METHOD.test(method) ? method.toUpperCase() : method;
    /** @type {RequestRedirect} */
    this.redirect = options?.redirect ?? base?.redirect ?? "follow";
    /** @type {AbortSignal} */
    this.signal = options?.signal ?? base?.signal ?? new AbortController().signal;
    if (body !== null && (this.method === "GET" || this.method === "HEAD")) {
      throw new TypeError(`a ${this.method} request cannot have a body`);
    }
  }

  clone() {
    return new Request(this);
  }

  get [Symbol.toStringTag]() {
    return "Request";
  }
}

export class Response extends Body {
  url = "";
  redirected = false;
  type = "default";

  /** @param {unknown} [body] @param {ResponseInit | null} [options] */
  constructor(body, options) {
    super(body, options?.headers);
    this.status = options?.status ?? 200;
    this.statusText = options?.statusText ?? "";
  }

  /** @param {unknown} value @param {ResponseInit} [options] */
  static json(value, options) {
    const headers = new Headers(options?.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(JSON.stringify(value), { ...options, headers });
  }

  /** @param {URL | string} url */
  static redirect(url, status = 302) {
    return new Response(null, { status, headers: { location: parseUrl(String(url)) } });
  }

  get ok() {
    return this.status >= 200 && this.status < 300;
  }

  clone() {
    const { url, redirected, type } = this;
    return Object.assign(new Response(copySource(this), this), { url, redirected, type });
  }

  get [Symbol.toStringTag]() {
    return "Response";
  }
}

/**
 * The errors leave out the URL, which may hold a credential.
 * @param {string} text
 */
function parseUrl(text) {
  const url = URL.parse(text);
  if (!url)
    throw new TypeError("the URL is malformed\nhint: it must start with http:// or https://");
  if (url.username || url.password) {
    throw new TypeError("a URL cannot have a user or a password\nhint: send them in a header");
  }
  return url.href;
}
