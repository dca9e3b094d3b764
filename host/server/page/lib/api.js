// Calls the server's HTTP API, and keeps track of whether it can be reached.

import { redraw } from "./redraw.js";

const KEY_ITEM = "key";
const READ_TIMEOUT_MS = 30_000;

export const connection = { isLost: false, needsSignIn: false };

export class ApiError extends Error {
  /** @param {string} message @param {number} status This is 0 if the server was not reached. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error @param {number} status */
export const hasStatus = (error, status) => error instanceof ApiError && error.status === status;

export const hasKey = () => sessionStorage.getItem(KEY_ITEM) !== null;

/** Sets the key that this tab sends. With none, a cookie may sign it in. @param {string} [key] */
export function setKey(key) {
  if (key) sessionStorage.setItem(KEY_ITEM, key);
  else sessionStorage.removeItem(KEY_ITEM);
}

/** @param {string} path @param {RequestInit} options @returns {Promise<Response>} */
export async function request(path, options = {}) {
  const headers = new Headers(options.headers);
  const key = sessionStorage.getItem(KEY_ITEM);
  if (key && !headers.has("authorization")) headers.set("authorization", `Bearer ${key}`);
  const response = await fetch(path, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : lostConnection();
  });
  const body = response.ok ? undefined : await response.json().catch(() => undefined);
  // An error that is not in the server's own form comes from a proxy in front of it.
  if (response.status >= 500 && !body?.error) throw lostConnection();
  connection.isLost = false;
  connection.needsSignIn ||= response.status === 401;
  redraw();
  if (response.ok) return response;
  throw new ApiError(
    body?.error?.message ?? `the server answered ${response.status}`,
    response.status,
  );
}

export function lostConnection() {
  connection.isLost = true;
  redraw();
  return new ApiError("the server cannot be reached", 0);
}

/**
 * Reads JSON. Parameters with no value are left out.
 * @param {string} path @param {Record<string, string | number | null | undefined>} parameters
 */
export async function get(path, parameters = {}) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    if (value) query.set(name, String(value));
  }
  const signal = AbortSignal.timeout(READ_TIMEOUT_MS);
  const response = await request(query.size ? `${path}?${query}` : path, { signal });
  return response.json();
}

/** @param {"POST" | "PUT"} method @param {string} path @param {object} body */
export async function send(method, path, body = {}) {
  const headers = { "content-type": "application/json" };
  const response = await request(path, { method, headers, body: JSON.stringify(body) });
  return response.json();
}

/** @param {string} id */
export const runPath = (id) => `v1/runs/${encodeURIComponent(id)}`;
