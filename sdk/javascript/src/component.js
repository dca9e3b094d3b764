// Implements the interfaces that a plugin exports. This module can be loaded only in a component.

import { ModelRequest } from "folkmoot:plugin/host@1.0.0";
import { debug, error, info, warn } from "folkmoot:plugin/log@1.0.0";
import { get as getSettings } from "folkmoot:plugin/settings@1.0.0";
import { get as getShared, set as setShared } from "folkmoot:plugin/shared@1.0.0";
import { choiceOf, makeChat, withDefaults } from "./chat.js";
import { setRandomSource } from "./globals.js";
import { host, toText } from "./host.js";
import { rolesOf } from "./roles.js";

/** @import * as Host from "folkmoot:plugin/host@1.0.0" */
/** @import * as Wit from "folkmoot:plugin/types@1.0.0" */
/** @import { Request, Selection, Turn } from "../types/index.js" */

/**
 * @param {object} plugin
 * @param {(length: bigint) => ArrayLike<number>} getRandomBytes
 */
export function exportsOf(plugin, getRandomBytes) {
  const roles = rolesOf(plugin);
  // The host is connected only now, because there is none while the plugin's own modules load.
  setRandomSource(getRandomBytes);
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
      handleCall(() => {
        const tool = roles.tools.get(call.name());
        if (!tool) throw new Error(`There is no tool \`${call.name()}\`.`);
        const toolCall = {
          caller: call.caller(),
          idempotencyKey: call.idempotencyKey(),
          user: call.user(),
          session: call.session(),
        };
        return partsOf(tool.run(JSON.parse(call.arguments()), toolCall));
      }),
  };
  /** @type {typeof import("folkmoot:plugin/selector@1.0.0")} */
  const selector = {
    select: (selection) => handleCall(() => choiceOf(roles.selector?.(selectionOf(selection)))),
  };
  /** @type {typeof import("folkmoot:plugin/agent@1.0.0")} */
  const agent = {
    takeTurn: (turn) => handleCall(() => partsOf(roles.agent?.(turnOf(turn)) ?? "")),
  };
  return { tools, selector, agent };
}

/**
 * Runs one call from the host, and rethrows any error as a string. The bindings turn a thrown
 * string into the WIT's `err`, and anything else into a trap.
 * @template Result
 * @param {() => Result} body
 */
function handleCall(body) {
  try {
    return body();
  } catch (thrown) {
    if (!(thrown instanceof Error)) throw toText(thrown).toWellFormed();
    // The author threw a plain Error on purpose. Any other type is probably a bug, so log its stack.
    if (thrown.name === "Error") throw thrown.message.toWellFormed();
    host.log("debug", `${thrown}\n${thrown.stack}`.trimEnd());
    throw String(thrown).toWellFormed();
  }
}

/** @param {Host.Selection} selection @returns {Selection} */
function selectionOf(selection) {
  return {
    chat: chatOf(selection.getChat()),
    candidates: selection.candidates(),
    explain: (reason) => selection.explain(String(reason)),
    ask(request) {
      const handle = requestOf(withDefaults(request, ""));
      return callHost(() => selection.ask(handle));
    },
  };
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
      const handle = requestOf(withDefaults(request, turn.instructions()));
      return callHost(() => turn.ask(handle));
    },
    callTool: (name, args = {}) => callHost(() => turn.callTool(name, JSON.stringify(args))),
  };
}

/** @param {Host.Chat} chat */
function chatOf(chat) {
  return makeChat({
    members: chat.members().map(({ name, description }) => ({ name, description })),
    user: chat.user(),
    session: chat.session(),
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
  const handle = new ModelRequest();
  if (instructions) handle.setInstructions(instructions);
  if (transcript) handle.addTranscript();
  for (const { role, text } of messages) {
    if (role === "user") handle.addUser(partsOf(text));
    else handle.addAssistant(partsOf(text));
  }
  if (tools) handle.offerTools();
  return handle;
}

/**
 * Returns the text that the host answers with, or throws the host's `err` as an Error.
 * @param {() => Wit.Part[]} call
 */
function callHost(call) {
  try {
    return textOf(call());
  } catch (thrown) {
    const text = Object(thrown).payload ?? thrown;
    throw typeof text === "string" ? new Error(text) : thrown;
  }
}

/** @param {unknown} value @returns {Wit.Part[]} */
function partsOf(value) {
  if (value instanceof Promise) throw new TypeError("a plugin cannot return a promise");
  // A lone surrogate would cause a trap when the text is passed to the host.
  return [{ tag: "text", val: toText(value).toWellFormed() }];
}

/** @param {Wit.Part[]} parts */
function textOf(parts) {
  return parts.map((part) => (part.tag === "text" ? part.val : "")).join("");
}
