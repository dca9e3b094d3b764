// Reads a run's events. EventSource is not used, because it cannot send a key.

import { ApiError, lostConnection, request, runPath } from "./api.js";

/** @import { RunEvent } from "../types.js" */

/**
 * Yields the events after the one with the id `lastId`, up to the next `run_finished`.
 * @param {string} run @param {string} lastId @param {AbortSignal} signal
 * @returns {AsyncGenerator<{ event: RunEvent, id?: string }>}
 */
export async function* readEvents(run, lastId, signal) {
  const headers = { "last-event-id": lastId };
  const response = await request(`${runPath(run)}/events?html=true&drafts=true`, {
    headers,
    signal,
  });
  if (response.status === 204 || !response.body) return;
  for await (const lines of readFrames(response.body, signal)) {
    const data = field(lines, "data");
    if (!data) continue;
    const event = JSON.parse(data);
    if (event.error) throw new ApiError(event.error.message, 500);
    yield { event, id: field(lines, "id") };
    if (event.type === "run_finished") return;
  }
  throw lostConnection();
}

/** @param {string[]} lines @param {string} name */
function field(lines, name) {
  return lines.find((line) => line.startsWith(`${name}: `))?.slice(name.length + 2);
}

/**
 * Yields the lines of each server-sent event, until the stream ends or breaks.
 * @param {ReadableStream<BufferSource>} body @param {AbortSignal} signal
 */
async function* readFrames(body, signal) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  /** @type {string[]} */
  let lines = [];
  let partial = "";
  for (;;) {
    const chunk = await reader.read().catch(() => undefined);
    signal.throwIfAborted();
    if (!chunk || chunk.done) return;
    // Only the new text is searched, since one line may hold megabytes of images.
    const parts = chunk.value.split("\n");
    parts[0] = partial + parts[0];
    partial = parts.pop() ?? "";
    for (const line of parts) {
      if (line) {
        lines.push(line);
      } else {
        yield lines;
        lines = [];
      }
    }
  }
}
