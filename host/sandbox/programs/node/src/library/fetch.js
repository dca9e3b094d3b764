// `fetch`, through the host, which checks each request against the grants.
// `sandbox/http.rs` is the other side.

import { Buffer } from "./buffer.js";
import { callHost } from "./host.js";
import { Headers, Request, Response } from "./http_messages.js";
import { requests } from "./loop.js";
import { URL } from "./url.js";

const REDIRECTS = [301, 302, 303, 307, 308];
const REDIRECT_LIMIT = 20;
/** A call of the host holds 16 MiB, and the headers need some of that. */
const BODY_LIMIT = 15 << 20;
const DEFAULT_HEADERS = { accept: "*/*", "user-agent": "node" };

/** One request and its response. The event loop waits for it only while the script does. */
class Exchange {
  #id;
  #signal;

  /** @param {Request} request @param {Uint8Array} body */
  constructor({ method, url, headers, signal }, body) {
    signal?.throwIfAborted();
    const all = Object.entries({ ...DEFAULT_HEADERS, ...Object.fromEntries(headers) });
    const asBytes = all.map(([name, value]) => [name, [...Buffer.from(value, "latin1")]]);
    const { header } = callHost({ operation: "send", method, url, headers: asBytes }, body);
    if (header.error) throw failure(header.error);
    this.#id = header.id;
    this.#signal = signal;
  }

  /** Waits for the next event of the response. @returns {Promise<any>} */
  next() {
    return new Promise((resolve, reject) => {
      const abort = () => {
        this.close();
        reject(this.#signal?.reason);
      };
      if (this.#signal?.aborted) return abort();
      this.#signal?.addEventListener("abort", abort);
      requests.set(this.#id, (event, data) => {
        requests.delete(this.#id);
        this.#signal?.removeEventListener("abort", abort);
        if (event.type === "failed") reject(failure(event.reason));
        else resolve({ ...event, data });
      });
    });
  }

  async *chunks() {
    try {
      for (let event = await this.next(); event.type === "data"; event = await this.next()) {
        yield event.data;
      }
    } finally {
      this.close();
    }
  }

  close() {
    requests.delete(this.#id);
    callHost({ operation: "close", id: this.#id });
  }
}

/** Node keeps the reason in `cause`, which scripts seldom print. @param {string} reason */
function failure(reason) {
  return new TypeError(`fetch failed: ${reason}`);
}

/** @param {unknown} input @param {object} [options] */
export async function fetch(input, options) {
  const request = new Request(input, options);
  let body = await request.bytes();
  if (body.length > BODY_LIMIT) throw failure("the request is larger than the limit of 15 MiB");

  for (let redirects = 0; redirects <= REDIRECT_LIMIT; redirects++) {
    const exchange = new Exchange(request, body);
    const { status, reason, headers: pairs } = await exchange.next();
    const headers = new Headers();
    for (const [name, value] of pairs) headers.append(name, Buffer.from(value).toString("latin1"));

    const location = REDIRECTS.includes(status) && headers.get("location");
    if (!location || request.redirect === "manual") {
      const response = new Response(exchange.chunks(), { status, statusText: reason, headers });
      return Object.assign(response, { url: request.url, redirected: redirects > 0 });
    }
    exchange.close();
    if (request.redirect === "error") throw failure("unexpected redirect");
    if (status === 303 ? request.method !== "HEAD" : status < 303 && request.method === "POST") {
      request.method = "GET";
      request.headers.delete("content-type");
      request.headers.delete("content-length");
      body = new Uint8Array();
    }
    moveTo(request, new URL(location, request.url));
  }
  throw failure("redirect count exceeded");
}

/** Credentials do not follow a request to another origin. @param {Request} request @param {URL} url */
function moveTo(request, url) {
  if (Reflect.get(url, "origin") !== Reflect.get(new URL(request.url), "origin")) {
    for (const name of ["authorization", "cookie", "proxy-authorization"])
      request.headers.delete(name);
  }
  request.url = String(url);
}
