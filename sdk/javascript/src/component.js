// The WIT's exports. This loads only in a component.

import { ModelRequest } from "folkmoot:plugin/host@1.0.0";
import { debug, error, info, warn } from "folkmoot:plugin/log@1.0.0";
import { get as getSettings } from "folkmoot:plugin/settings@1.0.0";
import { get as getShared, set as setShared } from "folkmoot:plugin/shared@1.0.0";
import { makeChat, withDefaults } from "./chat.js";
import { drawFrom } from "./globals.js";
import { host, toText } from "./host.js";
import { rolesOf } from "./roles.js";

/** @import * as Host from "folkmoot:plugin/host@1.0.0" */
/** @import * as Wit from "folkmoot:plugin/types@1.0.0" */
/** @import { Request, Turn } from "../types/index.js" */

/**
 * @param {object} plugin
 * @param {(length: bigint) => ArrayLike<number>} getRandomBytes
 */
export function exportsOf(plugin, getRandomBytes) {
  const roles = rolesOf(plugin);
  // Only now, since there is no host while the plugin's own modules load.
  drawFrom(getRandomBytes);
  host.settings = getSettings;
  host.getShared = getShared;
  host.setShared = setShared;
  host.log = (level, text) => ({ debug, info, warn, error })[level](text.toWellFormed());

  /** @type {typeof import("folkmoot:plugin/tools@1.0.0")} */
  const tools = {
    definitions: () =>
      [...roles.tools].map(([name, { description, parameters }]) => ({
        name,
        description,
        parameters: JSON.stringify(parameters),
        extensions: [],
      })),
    run: (call) =>
      serve(() => {
        const tool = roles.tools.get(call.name());
        if (!tool) throw new Error(`There is no tool \`${call.name()}\`.`);
        const context = { caller: call.caller(), idempotencyKey: call.idempotencyKey() };
        return partsOf(tool.run(JSON.parse(call.arguments()), context));
      }),
  };
  /** @type {typeof import("folkmoot:plugin/selector@1.0.0")} */
  const selector = {
    select: (selection) =>
      serve(() => {
        const chat = chatOf(selection.getChat());
        const explain = (/** @type {string} */ reason) => selection.explain(String(reason));
        return choiceOf(roles.selector?.({ chat, candidates: selection.candidates(), explain }));
      }),
  };
  /** @type {typeof import("folkmoot:plugin/agent@1.0.0")} */
  const agent = { takeTurn: (turn) => serve(() => partsOf(roles.agent?.(turnOf(turn)) ?? "")) };
  return { tools, selector, agent };
}

/**
 * A thrown string is the WIT's `err`, and anything else would be a trap.
 * @template Result
 * @param {() => Result} body
 */
function serve(body) {
  try {
    return body();
  } catch (thrown) {
    if (!(thrown instanceof Error)) throw toText(thrown).toWellFormed();
    // A plain Error is the author's own word. Any other kind is probably a bug.
    if (thrown.name === "Error") throw thrown.message.toWellFormed();
    host.log("debug", `${thrown}\n${thrown.stack}`.trimEnd());
    throw String(thrown).toWellFormed();
  }
}

/** @param {Host.Turn} turn @returns {Turn} */
function turnOf(turn) {
  return {
    chat: chatOf(turn.getChat()),
    name: turn.name(),
    instructions: turn.instructions(),
    tools: turn.tools().map(({ name, description, parameters }) => ({
      name,
      description,
      parameters: JSON.parse(parameters),
    })),
    ask(request) {
      const built = requestOf(withDefaults(request, turn.instructions()));
      return answer(() => turn.ask(built));
    },
    callTool: (name, args = {}) => answer(() => turn.callTool(name, JSON.stringify(args))),
  };
}

/** @param {Host.Chat} chat */
function chatOf(chat) {
  return makeChat({
    members: chat.members().map(({ name, description }) => ({ name, description })),
    count: () => chat.messageCount(),
    message(index) {
      const { source, content, turn } = /** @type {Wit.Message} */ (chat.getMessage(index));
      return { source, text: textOf(content), turn };
    },
    get: (key) => chat.getState(key),
    set: (key, json) => chat.setState(key, json),
  });
}

/** @param {Required<Request>} request */
function requestOf({ instructions, transcript, messages, tools }) {
  const built = new ModelRequest();
  if (instructions) built.setInstructions(instructions);
  if (transcript) built.addTranscript();
  for (const { role, text } of messages) {
    built[role === "user" ? "addUser" : "addAssistant"](partsOf(text));
  }
  if (tools) built.offerTools();
  return built;
}

/** Gives the host's `err` the form of any other error. @param {() => Wit.Part[]} askHost */
function answer(askHost) {
  try {
    return textOf(askHost());
  } catch (thrown) {
    const text = Object(thrown).payload ?? thrown;
    throw typeof text === "string" ? new Error(text) : thrown;
  }
}

/** @param {unknown} choice @returns {Wit.Choice} */
function choiceOf(choice) {
  /** @type {(value: unknown) => value is string[]} */
  const isNames = (value) => Array.isArray(value) && value.every((it) => typeof it === "string");
  const { narrow, end } = Object(choice);
  if (choice === undefined || choice === null) return { tag: "defer" };
  if (typeof choice === "string") return { tag: "speak", val: [choice] };
  if (isNames(choice)) return { tag: "speak", val: choice };
  if (isNames(narrow)) return { tag: "narrow", val: narrow };
  if (end === true) return { tag: "end" };
  throw new TypeError("a selector returns a name, names, { narrow }, { end: true } or undefined");
}

/** @param {unknown} value @returns {Wit.Part[]} */
function partsOf(value) {
  if (value instanceof Promise) throw new TypeError("a plugin cannot return a promise");
  // Half of a surrogate pair would trap on its way to the host.
  return [{ tag: "text", val: toText(value).toWellFormed() }];
}

/** @param {Wit.Part[]} parts */
function textOf(parts) {
  return parts.map((part) => (part.tag === "text" ? part.val : "")).join("");
}
