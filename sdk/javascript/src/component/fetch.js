// `fetch`. The host follows no redirect, so that it can check the grant for each hop.

import { Request, Response } from "./messages.js";
import { requireCall } from "./phase.js";
import { send } from "./transport.js";

/** @import { Outgoing } from "./transport.js" */

const MAX_REDIRECTS = 20;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const STATUSES_WITHOUT_BODY = [204, 205, 304];
const BODY_HEADERS = ["content-type", "content-encoding", "content-language", "content-location"];
const CREDENTIAL_HEADERS = ["authorization", "cookie"];

/** @param {Request | URL | string} input @param {RequestInit} [options] */
export async function fetch(input, options) {
  requireCall("HTTP responses");
  // The caller is on the stack only until the first `await`.
  const { stack } = new Error();
  try {
    return await follow(new Request(input, options));
  } catch (error) {
    if (error instanceof TypeError) error.stack = stack;
    throw error;
  }
}

/** @param {Request} request */
async function follow(request) {
  const { method, headers, signal } = request;
  // Some servers refuse a request that has none.
  if (!headers.has("user-agent")) headers.set("user-agent", "folkmoot");
  /** @type {Outgoing} */
  let outgoing = { method, url: new URL(request.url), headers, body: await request.bytes() };

  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const { status, headers, body } = await send(outgoing, signal);
    const location = REDIRECT_STATUSES.includes(status) ? headers.get("location") : null;
    if (location === null || request.redirect === "manual") {
      const hasBody = method !== "HEAD" && !STATUSES_WITHOUT_BODY.includes(status);
      const response = new Response(hasBody ? body : null, { status, headers });
      const url = outgoing.url.href.split("#")[0];
      return Object.assign(response, { url, redirected: redirects > 0, type: "basic" });
    }
    if (request.redirect === "error") throw new TypeError("fetch failed: it was redirected");
    outgoing = redirect(outgoing, status, new URL(location, outgoing.url));
  }
  throw new TypeError("fetch failed: there are too many redirects");
}

/**
 * Returns the request that follows a redirect.
 * @param {Outgoing} previous
 * @param {number} status
 * @param {URL} url
 * @returns {Outgoing}
 */
function redirect(previous, status, url) {
  const headers = new Headers(previous.headers);
  if (url.origin !== previous.url.origin) {
    for (const name of CREDENTIAL_HEADERS) headers.delete(name);
  }
  const becomesGet =
    status === 303 ? previous.method !== "HEAD" : status < 303 && previous.method === "POST";
  if (!becomesGet) return { ...previous, url, headers };
  for (const name of BODY_HEADERS) headers.delete(name);
  return { method: "GET", url, headers, body: new Uint8Array() };
}
