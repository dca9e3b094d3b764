// Decides what a turn shows. A message may repeat a remark or the results of calls, and each of those
// is to appear once.

/** @import { Image } from "../types.js" */
/** @import { Call, Item, Turn, UserMessage } from "./transcript.js" */

/**
 * @typedef {object} TurnContent
 * @property {Item[]} steps
 * @property {boolean} resultsAreMessage Whether the calls' results are all that the speaker said.
 * @property {string} text
 * @property {string} [html] It is set only if a model wrote the text, and so meant Markdown.
 * @property {Image[]} images
 */

/** @param {Turn} turn @returns {TurnContent} */
export function turnContent({ steps, message, answer, endsOnReply }) {
  if (!message) return { steps, resultsAreMessage: false, text: answer ?? "", images: [] };

  const results = steps.flatMap((step) =>
    step.kind === "call" && step.result ? [step.result] : [],
  );
  const isRepeated = (/** @type {Item} */ step) =>
    step.kind === "remark" && step.text.trim() === message.content.trim();
  const isByModel = endsOnReply || steps.some(isRepeated);
  const rest = results.reduce((text, result) => text.replace(result.content, ""), message.content);
  const isOnlyResults = !isByModel && results.length > 0 && !rest.trim();

  const shownImages = results.flatMap((result) => result.images ?? []);
  const handoff = message.handoff && steps.findLast((step) => isHandoff(step, message.handoff));
  return {
    steps: steps.filter((step) => step !== handoff && !isRepeated(step)),
    resultsAreMessage: isOnlyResults && !handoff,
    text: isOnlyResults ? "" : message.content,
    html: isByModel && !isJson(message.content) ? message.html : undefined,
    images: (message.images ?? []).filter(
      ({ data }) => !shownImages.some((shown) => shown.data === data),
    ),
  };
}

/** The server ends a task with a line for each file that it has put in the workspace.
 * @param {UserMessage} item */
export function splitAttachments({ isTask, message }) {
  let text = message.content;
  const files = [];
  while (isTask && text.endsWith(" is in the working folder.]")) {
    const start = text.lastIndexOf("\n\n");
    const name = text.slice(start).match(/^\n\n\[The file (.+) is in the working folder\.\]$/)?.[1];
    if (!name) break;
    files.unshift(name);
    text = text.slice(0, start);
  }
  return { text, files: [...new Set([...files, ...(message.pdfs ?? []).map((pdf) => pdf.name)])] };
}

/** A call that a person approved stays, with its mark. @param {Item} step @param {string} [receiver] */
function isHandoff(step, receiver) {
  return (
    step.kind === "call" && !step.answer && step.result?.content === `Transferred to ${receiver}.`
  );
}

/** @param {string} text */
function isJson(text) {
  if (!/^\s*[[{]/.test(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/**
 * Returns the marks of a call, such as that it was approved and then failed.
 * @param {Call} call @param {boolean} isActive Whether its run is going.
 */
export function callMarks({ answer, start, result }, isActive) {
  if (answer?.kind === "deny") return [{ label: "Denied", tone: "warn" }];
  const marks = answer ? [{ label: "Approved", tone: "live" }] : [];
  if (start?.refused) {
    if (result?.is_error) marks.push({ label: "Not run", tone: "warn" });
  } else if (result?.is_error) {
    marks.push({ label: "Failed", tone: "bad" });
  } else if (start && !result) {
    marks.push(
      isActive ? { label: "Running", tone: "live" } : { label: "Unfinished", tone: "plain" },
    );
  } else if (!start && !answer) {
    marks.push({ label: "Not approved", tone: "plain" });
  }
  return marks;
}
