// Calls the server's HTTP API.

import { byId } from "./dom.js";

/** @typedef {{ name: string, description: string, tools: string[] }} Agent */
/** @typedef {{ name: string, description: string, task?: string, agents: Agent[], diagram: string }} Team */
/** @typedef {{ id: string, team: string, task: string, started: string, status: string }} RunSummary */
/** @typedef {{ input_tokens: number, output_tokens: number, estimated?: boolean, cost?: number }} Usage */
/**
 * @typedef {{ id: string, kind: string, source?: string, tool?: string, candidates?: string[],
 *   arguments?: Record<string, unknown> }} Question
 */
/**
 * An event of any type. This lists every field that the page reads.
 * @typedef {Question & { type: string, within?: string[], turn: number, speakers: string[], by: string,
 *   reason?: string, fallback: boolean, text: string, html?: string, content: string, name: string,
 *   images?: { media_type: string, data: string }[], files?: string[], is_error: boolean, level: string,
 *   hook: string, action: string, step: string, model: string, usage: Usage, duration_ms: number,
 *   stop: { kind: string, detail: string } }} RunEvent
 */

/** @type {Promise<void> | undefined} */
let pendingLogin;

/** Asks the person for the token. Requests that are refused at the same time share one dialog. */
function askForToken() {
  const dialog = /** @type {HTMLDialogElement} */ (byId("login"));
  pendingLogin ??= new Promise((resolve) => {
    dialog.onclose = () => {
      const token = /** @type {HTMLInputElement} */ (byId("token")).value;
      sessionStorage.setItem("token", token.replace(/[^ -~]/g, ""));
      pendingLogin = undefined;
      resolve();
    };
    dialog.showModal();
  });
  return pendingLogin;
}

/** An error response from the server, as opposed to a network failure. */
class ApiError extends Error {}

/** @param {string} path @param {RequestInit} options @returns {Promise<Response>} */
export async function request(path, options = {}) {
  const authorization = `Bearer ${sessionStorage.getItem("token") ?? ""}`;
  const response = await fetch(path, {
    ...options,
    headers: { ...options.headers, authorization },
  });
  if (response.status === 401) {
    await askForToken();
    return request(path, options);
  }
  if (!response.ok) throw new ApiError((await response.json()).error.message);
  return response;
}

/** @param {string} path */
export const get = async (path) => (await request(path)).json();

/** @param {string} path @param {object} body */
export async function post(path, body = {}) {
  const headers = { "content-type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/**
 * Yields a run's events after `cursor`, up to its next `run_finished`, and reconnects if the
 * connection breaks. This does not use EventSource, because that cannot send a token.
 * @param {string} id @param {{ lastId: string }} cursor @param {AbortSignal} signal
 * @returns {AsyncGenerator<RunEvent>}
 */
export async function* followEvents(id, cursor, signal) {
  while (!signal.aborted) {
    try {
      const response = await request(`v1/runs/${id}/events?html=true`, {
        signal,
        headers: { "last-event-id": cursor.lastId },
      });
      if (response.status === 204 || !response.body) return;
      for await (const frame of readFrames(response.body)) {
        const data = frame.match(/^data: (.*)$/m)?.[1];
        cursor.lastId = frame.match(/^id: (.*)$/m)?.[1] ?? cursor.lastId;
        if (!data) continue;
        const event = JSON.parse(data);
        if (event.error) throw new ApiError(event.error.message);
        yield event;
        if (event.type === "run_finished") return;
      }
    } catch (error) {
      if (error instanceof ApiError) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

/**
 * Yields the text of each server-sent event.
 * @param {ReadableStream<BufferSource>} body
 */
async function* readFrames(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    // A regular expression treats these two characters as line breaks. In JSON, escaping them
    // changes nothing.
    const text = chunk.value.replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029");
    const frames = (rest + text).split("\n\n");
    rest = frames.pop() ?? "";
    yield* frames;
  }
}
