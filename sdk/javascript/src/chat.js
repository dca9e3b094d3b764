// The code that a plugin's bindings, the test kit and programs share.

import { checkImages, contentOf } from "./content.js";

/** @import { Chat, Content, Message, Request } from "../types/index.js" */

/**
 * Builds a `Chat` on the functions of a real or a fake host.
 * @param {object} source
 * @param {Chat["members"]} source.members
 * @param {string} [source.user]
 * @param {string} [source.session]
 * @param {() => number} source.count
 * @param {(index: number) => Message} source.message
 * @param {(key: string) => string | null | undefined} source.get
 * @param {(key: string, json: string) => unknown} source.set
 * @returns {Chat}
 */
export function makeChat({ members, user, session, count, message, get, set }) {
  return {
    members,
    user,
    session,
    get last() {
      return message(count() - 1);
    },
    messages(start = 0) {
      const first = start < 0 ? Math.max(count() + start, 0) : start;
      return Array.from({ length: count() - first }, (_, index) => message(first + index));
    },
    getState: (key) => JSON.parse(get(key) ?? "null") ?? undefined,
    setState: (key, value) => void set(key, JSON.stringify(value) ?? "null"),
  };
}

/**
 * Checks the argument of `ask`, and fills in what it leaves out.
 * @param {string | Request | undefined} request
 * @param {string} defaultInstructions The agent's instructions. For a selector this is empty.
 * @returns {Required<Request>}
 */
export function withDefaults(request, defaultInstructions) {
  if (typeof request === "string") {
    return withDefaults({ messages: [{ role: "user", text: request }] }, defaultInstructions);
  }
  const {
    instructions = defaultInstructions,
    transcript = true,
    messages = [],
    tools = false,
  } = request ?? {};
  for (const { role, text, images = [] } of messages) {
    if (!["user", "assistant"].includes(role) || typeof text !== "string") {
      throw new TypeError('a message is { role: "user" | "assistant", text }');
    }
    checkImages(images);
  }
  return { instructions, transcript, messages, tools };
}

/**
 * Checks what a selector has returned.
 * @param {unknown} choice
 * @returns {{ tag: "defer" } | { tag: "end" } | { tag: "speak" | "narrow", val: string[] }}
 */
export function choiceOf(choice) {
  const { narrow, end } = Object(choice);
  if (choice === undefined || choice === null) return { tag: "defer" };
  if (typeof choice === "string") return { tag: "speak", val: [choice] };
  if (isStrings(choice)) return { tag: "speak", val: choice };
  if (isStrings(narrow)) return { tag: "narrow", val: narrow };
  if (end === true) return { tag: "end" };
  throw new TypeError("a selector returns a name, names, { narrow }, { end: true } or undefined");
}

/**
 * Checks what a hook has returned.
 * @param {unknown} verdict
 * @returns {{ tag: "proceed" } | { tag: "rewrite", val: string[] } | { tag: "answer", val: Content }
 *   | { tag: "block" | "end", val: string }}
 */
export function verdictOf(verdict) {
  const { rewrite, block, answer, end } = Object(verdict);
  if (verdict === undefined || verdict === null) return { tag: "proceed" };
  if (isStrings(rewrite)) return { tag: "rewrite", val: rewrite };
  if (typeof block === "string") return { tag: "block", val: block };
  if (answer !== undefined) return { tag: "answer", val: contentOf(answer) };
  if (typeof end === "string") return { tag: "end", val: end };
  throw new TypeError("a hook returns { rewrite }, { block }, { answer }, { end } or undefined");
}

/** @param {unknown} value @returns {value is string[]} */
function isStrings(value) {
  return Array.isArray(value) && value.every((item) => typeof item === "string");
}
