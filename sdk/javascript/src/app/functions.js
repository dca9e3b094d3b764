// The program's functions in their roles: how each is described to the host, and how it is called.

import { choiceOf, makeChat, verdictOf, withDefaults } from "../chat.js";
import { contentOf } from "../content.js";
import { hookOf } from "../roles.js";
import { decodeRequest, decodeToolDefinition, encodeModelReply } from "./models.js";
import { decodeMessage } from "./results.js";
import { kindOf, unusedName } from "./values.js";

/** @import * as Api from "../../types/index.js" */
/** @import { Tool } from "../roles.js" */
/** @import { Callback } from "./callback.js" */

/**
 * A function in one role.
 * @typedef {object} AppFunction
 * @property {"tool" | "model" | "agent" | "selector" | "hook" | "condition"} role
 * @property {string} name
 * @property {object} source What the program gave, by which a second use of it is recognised.
 * @property {(callback: Callback) => Promise<unknown>} handle
 * @property {number} [timeout] In milliseconds. Without it, the team's default applies.
 * @property {object} [details] What else the host must know of it.
 */

/** The default for tools, selectors, hooks and conditions, in milliseconds. */
const TIMEOUT = 60_000;
/** The default for agents and models. */
const LONG_TIMEOUT = 600_000;

/** The functions of one team, by the keys that its description has in their place. */
export class Functions {
  #timeout;
  /** @type {Map<string, AppFunction>} */
  #functions = new Map();

  /** @param {number} [timeout] */
  constructor(timeout) {
    this.#timeout = timeout;
  }

  /**
   * Returns the function's key. It is the same in every process, so that a resumed team is too.
   * @param {AppFunction} added
   */
  add(added) {
    const { role, name, source } = added;
    for (const [key, known] of this.#functions) {
      if (known.source === source && known.role === role && known.name === name) return key;
    }
    // A file of scripted replies knows a selector by its key. A tool's must not hide a built-in tool.
    const key = unusedName(role === "selector" ? name : `${role}:${name}`, this.#functions);
    this.#functions.set(key, added);
    return key;
  }

  definitions() {
    return [...this.#functions].map(([key, { role, name, timeout, details }]) => {
      const fallback = role === "agent" || role === "model" ? LONG_TIMEOUT : TIMEOUT;
      const milliseconds = timeout ?? this.#timeout ?? fallback;
      if (!Number.isFinite(milliseconds)) {
        throw new TypeError(`a function's \`timeout\` is in milliseconds, not ${milliseconds}`);
      }
      return { key, role, name, timeout: milliseconds / 1000, ...details };
    });
  }

  /** @param {Callback} callback */
  call(callback) {
    return this.#functions.get(callback.params.key)?.handle(callback);
  }
}

/** @param {string} name @param {Tool} tool @returns {AppFunction} */
export function toolFunction(name, tool) {
  const { description, parameters, timeout, run } = tool;
  /** @param {Callback} callback */
  async function handle({ params, signal }) {
    const call = {
      caller: params.caller,
      idempotencyKey: params.idempotency_key,
      user: params.user ?? undefined,
      session: params.session ?? undefined,
      signal,
    };
    return encodeContent(contentOf(await run(params.arguments, call)));
  }
  const details = { description, parameters };
  return { role: "tool", name, source: tool, handle, timeout, details };
}

/** @param {unknown} source @returns {AppFunction} */
export function selectorFunction(source) {
  const selector = inRole("selector", source, async (select, callback) => {
    /** @type {Api.AsyncSelection} */
    const selection = {
      chat: chatOf(callback),
      candidates: callback.params.candidates,
      explain: (reason) => callback.tell("explain", { reason: String(reason) }),
      ask: (request) => ask(callback, withDefaults(request, "")),
    };
    const choice = choiceOf(await select(selection));
    return "val" in choice ? { [choice.tag]: choice.val } : choice.tag;
  });
  return { ...selector, details: { may_end: true } };
}

/** @param {unknown} source */
export function agentFunction(source) {
  return inRole("agent", source, async (takeTurn, callback) => {
    const { name, instructions, tools } = callback.params;
    /** @type {Api.AsyncTurn} */
    const turn = {
      chat: chatOf(callback),
      name,
      instructions,
      tools: tools.map(decodeToolDefinition),
      ask: (request) => ask(callback, withDefaults(request, instructions)),
      callTool: (name, args = {}) => callback.step("call_tool", { name, arguments: args }),
    };
    return encodeContent(contentOf((await takeTurn(turn)) ?? ""));
  });
}

/** @param {object} value What `hook` returned. @returns {AppFunction} */
export function hookFunction(value) {
  const hook = hookOf(value);
  if (!hook) {
    const hint = 'write hook("before_tool", (moment) => ...)';
    throw new TypeError(`a hook names its points\nhint: ${hint}`);
  }
  const described = inRole("hook", hook.intercept, async (intercept, callback) => {
    const { point, member, tool, texts } = callback.params;
    const chat = chatOf(callback);
    const moment = { point, chat, member: member ?? undefined, tool: tool ?? undefined, texts };
    return encodeVerdict(await intercept(moment));
  });
  return { ...described, source: value, details: { points: hook.points } };
}

/** @param {unknown} source A function of the last message. */
export function edgeCondition(source) {
  return inRole("condition", source, async (holds, { params }) =>
    Boolean(await holds(decodeMessage(params.message))),
  );
}

/** @param {unknown} source A function of the chat. */
export function untilCondition(source) {
  return inRole("condition", source, async (holds, callback) =>
    Boolean(await holds(chatOf(callback))),
  );
}

/** @param {unknown} source */
export function modelFunction(source) {
  return inRole("model", source, async (complete, callback) => {
    const reply = await complete(decodeRequest(callback.params.request));
    const isStream =
      typeof reply === "object" && (reply?.[Symbol.asyncIterator] || reply?.[Symbol.iterator]);
    if (!isStream) return encodeModelReply(reply);
    let text = "";
    let whole;
    for await (const part of reply) {
      callback.signal.throwIfAborted();
      if (typeof part === "string") {
        text += part;
        callback.tell("text", { text: part });
      } else {
        whole = encodeModelReply(part);
      }
    }
    return { ...whole, text: whole?.text || text };
  });
}

/**
 * @param {AppFunction["role"]} role
 * @param {unknown} source
 * @param {(call: (argument: unknown) => any, callback: Callback) => Promise<unknown>} handle Its
 *   `call` passes the argument on to `source`, with the callback's signal.
 * @returns {AppFunction}
 */
function inRole(role, source, handle) {
  if (typeof source !== "function") {
    throw new TypeError(`the ${role} must be a function, not ${kindOf(source)}`);
  }
  return {
    role,
    name: source.name || role,
    source,
    handle: (callback) =>
      handle((argument) => source(argument, { signal: callback.signal }), callback),
  };
}

/** @param {Callback} callback */
function chatOf(callback) {
  /** @type {[string, string][]} */
  const members = callback.params.members;
  return makeChat({
    members: members.map(([name, description]) => ({ name, description })),
    user: callback.params.user ?? undefined,
    session: callback.params.session ?? undefined,
    count: () => callback.messages.length,
    message: (index) => callback.messages[index],
    get: (key) => callback.read("state", key),
    set: (key, json) => callback.write("state", key, json),
  });
}

/** @param {Callback} callback @param {Required<Api.Request>} request */
function ask(callback, request) {
  if (request.messages.some(({ images = [] }) => images.length > 0)) {
    throw new TypeError("in a program, `ask` can send only the images that are in the transcript");
  }
  const messages = request.messages.map(({ role, text }) => [role, text]);
  return callback.step("ask", { ...request, messages });
}

/** @param {unknown} returned */
function encodeVerdict(returned) {
  const verdict = verdictOf(returned);
  if (verdict.tag === "proceed") return verdict.tag;
  return { [verdict.tag]: verdict.tag === "answer" ? encodeContent(verdict.val) : verdict.val };
}

/** @param {Api.Content} content */
function encodeContent({ text, images }) {
  if (images.length === 0) return text;
  return { text, images: images.map(({ mediaType, data }) => ({ media_type: mediaType, data })) };
}
