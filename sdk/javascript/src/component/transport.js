// Sends one request through `wasi:http`.
//
// Dropping a resource before one that was made from it is a trap. So each is disposed of in order,
// and none is left to the garbage collector.

import { handle } from "wasi:http/outgoing-handler@0.2.0";
import { Fields, OutgoingBody, OutgoingRequest } from "wasi:http/types@0.2.0";
import { operations } from "./loop.js";

/** @import { FutureIncomingResponse } from "wasi:http/types@0.2.0" */
/** @import { InputStream } from "wasi:io/streams@0.2.0" */

/** @typedef {{ method: string, url: URL, headers: Headers, body: Uint8Array }} Outgoing */
/** @typedef {{ status: number, headers: Headers, body: Uint8Array }} Incoming */

/** The host sets the first itself. With the second, a body could arrive compressed. */
const IGNORED_HEADERS = ["content-length", "accept-encoding"];
const READ_BYTES = 1n << 20n;

/**
 * @param {Outgoing} request
 * @param {AbortSignal} signal
 * @returns {Promise<Incoming>}
 */
export async function send(request, signal) {
  signal.throwIfAborted();
  try {
    using pending = start(request);
    await untilReady(pending, signal);
    return receive(pending);
  } catch (thrown) {
    // The bindings put the error of a WIT function in `payload`.
    const isFromHost = thrown !== signal.reason && Object.hasOwn(Object(thrown), "payload");
    if (!isFromHost) throw thrown;
    throw new TypeError(`fetch failed: ${describe(Object(thrown).payload, request.url)}`);
  }
}

/** @param {Outgoing} request */
function start({ method, url, headers, body }) {
  if (url.protocol !== "http:" && url.protocol !== "https:") {
    throw new TypeError("fetch failed: a URL must start with http:// or https://");
  }
  const request = new OutgoingRequest(fieldsOf(headers));
  request.setMethod({ tag: "other", val: method });
  request.setScheme({ tag: url.protocol === "http:" ? "HTTP" : "HTTPS" });
  request.setAuthority(url.host);
  request.setPathWithQuery(url.pathname + url.search);
  const outgoingBody = request.body();
  const pending = handle(request, undefined);
  try {
    write(outgoingBody, body);
    OutgoingBody.finish(outgoingBody, undefined);
  } catch {
    // The host has closed the body because it refuses the request, and the response says why.
  }
  return pending;
}

/** @param {Headers} headers */
function fieldsOf(headers) {
  const fields = new Fields();
  for (const [name, value] of headers) {
    if (IGNORED_HEADERS.includes(name)) continue;
    if (/[^\t -~\x80-\xff]/.test(value)) {
      throw new TypeError(`the header \`${name}\` has a character that HTTP does not allow`);
    }
    try {
      const bytes = Uint8Array.from(value, (character) => character.charCodeAt(0));
      fields.append(name, bytes);
    } catch (thrown) {
      // A browser too leaves out a header that only it may set, such as `Connection`.
      if (Object(thrown).payload?.tag !== "forbidden") throw thrown;
    }
  }
  return fields;
}

/** @param {OutgoingBody} body @param {Uint8Array} bytes */
function write(body, bytes) {
  using stream = body.write();
  using writable = stream.subscribe();
  let written = 0;
  while (written < bytes.length) {
    writable.block();
    const chunk = bytes.slice(written, written + Number(stream.checkWrite()));
    stream.write(chunk);
    written += chunk.length;
  }
}

/** @param {FutureIncomingResponse} pending @param {AbortSignal} signal */
async function untilReady(pending, signal) {
  using pollable = pending.subscribe();
  const { promise, resolve, reject } = Promise.withResolvers();
  function abort() {
    operations.delete(pollable);
    reject(signal.reason);
  }
  operations.set(pollable, () => resolve(undefined));
  signal.addEventListener("abort", abort);
  try {
    await promise;
  } finally {
    signal.removeEventListener("abort", abort);
  }
}

/** @param {FutureIncomingResponse} pending @returns {Incoming} */
function receive(pending) {
  const outcome = pending.get();
  if (outcome?.tag !== "ok") throw new TypeError("fetch failed: there is no response");
  if (outcome.val.tag === "err") throw { payload: outcome.val.val };
  using response = outcome.val.val;
  using fields = response.headers();
  const headers = new Headers();
  for (const [name, value] of fields.entries()) {
    headers.append(name, Array.from(value, (byte) => String.fromCharCode(byte)).join(""));
  }
  using body = response.consume();
  using stream = body.stream();
  return { status: response.status(), headers, body: readAll(stream) };
}

/**
 * This does not wait for the network, since the host has the whole body before it answers.
 * @param {InputStream} stream
 */
function readAll(stream) {
  const chunks = [];
  try {
    for (;;) chunks.push(stream.blockingRead(READ_BYTES));
  } catch (thrown) {
    if (Object(thrown).payload?.tag !== "closed") throw thrown;
  }
  const bytes = new Uint8Array(chunks.reduce((total, chunk) => total + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}

/** @param {{ tag: string, val?: unknown } | undefined} error @param {URL} url */
function describe(error, url) {
  if (!error) return "the method or the URL is malformed";
  if (error.tag === "HTTP-request-denied") return `the request to ${url.host} was denied`;
  if (error.tag === "internal-error" && error.val) return String(error.val);
  return error.tag.replaceAll("-", " ");
}
