// What a run has produced, and the answers that a waiting run takes.

import { kindOf, toCamelCase, withoutEmpty } from "./values.js";

/** @import { ChatMessage, QuestionEvent, Result, RunEvent } from "../../types/index.js" */

/**
 * @param {RunEvent[]} events All the run's events.
 * @param {{ answer: string | null, questions: object[] }} end The host's response.
 * @returns {Result}
 */
export function decodeResult(events, end) {
  const [started] = events.filter((event) => event.type === "run_started");
  const [finished] = events.filter((event) => event.type === "run_finished").slice(-1);
  const toolResults = events.filter((event) => event.type === "tool_result");
  return {
    id: started.run,
    answer: end.answer ?? undefined,
    output: undefined,
    stop: finished.stop,
    usage: toCamelCase(finished.usage),
    turns: finished.turns,
    messages: events.filter((event) => event.type === "message").map(decodeMessage),
    questions: end.questions.map(decodeQuestion),
    files: [...new Set(toolResults.flatMap((result) => result.files ?? []))],
    images: toolResults.flatMap((result) => result.images ?? []).map(toCamelCase),
    events,
  };
}

/**
 * An event has a message's images beside its content, and a callback has them inside it.
 * @param {Record<string, any>} fields
 * @returns {ChatMessage}
 */
export function decodeMessage({ source, content, images, turn, handoff, within }) {
  return {
    source,
    text: typeof content === "string" ? content : content.text,
    turn,
    images: (images ?? content.images ?? []).map(toCamelCase),
    ...withoutEmpty({ handoff, within }),
  };
}

/** @param {object} fields */
export function decodeQuestion(fields) {
  return /** @type {QuestionEvent} */ ({ ...fields, type: "question" });
}

/** @param {unknown} reply */
export function encodeReply(reply) {
  if (reply === true) return { kind: "approve" };
  if (reply === false) return { kind: "deny", content: "" };
  if (typeof reply === "string") return { kind: "text", content: reply };
  const { deny } = Object(reply);
  if (typeof deny === "string") return { kind: "deny", content: deny };
  throw new TypeError(`an answer is true, false, { deny: reason } or text, not ${kindOf(reply)}`);
}
