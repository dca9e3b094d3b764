// The server's routes.

import { byId } from "./dom.js";

/** @typedef {{ name: string, description: string, tools: string[] }} Agent */
/** @typedef {{ name: string, description: string, task?: string, agents: Agent[], diagram: string }} Team */
/** @typedef {{ id: string, team: string, task: string, started: string, status: string }} Summary */
/** @typedef {{ input_tokens: number, output_tokens: number, estimated?: boolean, cost?: number }} Usage */
/**
 * @typedef {{ id: string, kind: string, source?: string, tool?: string, candidates?: string[],
 *   arguments?: Record<string, unknown> }} Question
 */
/**
 * Every field that the page reads, of any type of event.
 * @typedef {Question & { type: string, within?: string[], turn: number, speakers: string[], by: string,
 *   reason?: string, fallback: boolean, text: string, html?: string, content: string, name: string,
 *   images?: { media_type: string, data: string }[], files?: string[], is_error: boolean, level: string,
 *   hook: string, action: string, step: string, model: string, usage: Usage, duration_ms: number,
 *   stop: { kind: string, detail: string } }} RunEvent
 */

/** @type {Promise<void> | undefined} */
let login;

/** Asks for the token once, however many requests were refused. */
function askForToken() {
  const dialog = /** @type {HTMLDialogElement} */ (byId("login"));
  login ??= new Promise((resolve) => {
    dialog.onclose = () => {
      const token = /** @type {HTMLInputElement} */ (byId("token")).value;
      sessionStorage.setItem("token", token.replace(/[^ -~]/g, ""));
      login = undefined;
      resolve();
    };
    dialog.showModal();
  });
  return login;
}

/** The server answered, and said no. */
class Refusal extends Error {}

/** @param {string} path @param {RequestInit} options @returns {Promise<Response>} */
export async function call(path, options = {}) {
  const authorization = `Bearer ${sessionStorage.getItem("token") ?? ""}`;
  const response = await fetch(path, {
    ...options,
    headers: { ...options.headers, authorization },
  });
  if (response.status === 401) return askForToken().then(() => call(path, options));
  if (!response.ok) throw new Refusal((await response.json()).error.message);
  return response;
}

/** @param {string} path */
export const get = async (path) => (await call(path)).json();

/** @param {string} path @param {object} body */
export async function post(path, body = {}) {
  const headers = { "content-type": "application/json" };
  return (await call(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/**
 * A run's events after `cursor`, up to its next `run_finished`. It reconnects by itself.
 * EventSource cannot send a token.
 * @param {string} id @param {{ last: string }} cursor @param {AbortSignal} signal
 * @returns {AsyncGenerator<RunEvent>}
 */
export async function* follow(id, cursor, signal) {
  while (!signal.aborted) {
    try {
      const response = await call(`v1/runs/${id}/events?html=true`, {
        signal,
        headers: { "last-event-id": cursor.last },
      });
      if (response.status === 204 || !response.body) return;
      for await (const frame of frames(response.body)) {
        const data = frame.match(/^data: (.*)$/m)?.[1];
        cursor.last = frame.match(/^id: (.*)$/m)?.[1] ?? cursor.last;
        if (!data) continue;
        const event = JSON.parse(data);
        if (event.error) throw new Refusal(event.error.message);
        yield event;
        if (event.type === "run_finished") return;
      }
    } catch (error) {
      if (error instanceof Refusal) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

/** @param {ReadableStream<BufferSource>} body */
async function* frames(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    // To a regular expression these two end a line, and to JSON they are the same escaped.
    const text = chunk.value.replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029");
    const whole = (rest + text).split("\n\n");
    rest = whole.pop() ?? "";
    yield* whole;
  }
}
