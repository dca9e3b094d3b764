// Wraps the host's resources as the arguments of a selector, an agent and a hook.

import { ModelRequest } from "folkmoot:plugin/host@1.0.0";
import { makeChat, withDefaults } from "../chat.js";
import { finishOperations } from "./loop.js";
import { imagesOf, partsOf, textOf } from "./parts.js";

/** @import * as Host from "folkmoot:plugin/host@1.0.0" */
/** @import * as Moments from "folkmoot:plugin/moments@1.0.0" */
/** @import * as Wit from "folkmoot:plugin/types@1.0.0" */
/** @import { Moment, Point, Request, Selection, Turn } from "../../types/index.js" */

/** @param {Host.Selection} selection @returns {Selection} */
export function selectionOf(selection) {
  return {
    chat: chatOf(selection.getChat()),
    candidates: selection.candidates(),
    explain: (reason) => selection.explain(String(reason).toWellFormed()),
    ask(request) {
      const handle = requestOf(withDefaults(request, ""));
      return takeStep(() => selection.ask(handle));
    },
  };
}

/** @param {Host.Turn} turn @returns {Turn} */
export function turnOf(turn) {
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
      return takeStep(() => turn.ask(handle));
    },
    callTool: (name, args = {}) => takeStep(() => turn.callTool(name, JSON.stringify(args))),
  };
}

/** @param {Wit.Point} point @param {Moments.Moment} moment @returns {Moment} */
export function momentOf(point, moment) {
  return {
    point: /** @type {Point} */ (point.replace("-", "_")),
    chat: chatOf(moment.getChat()),
    member: moment.member() ?? undefined,
    tool: moment.tool() ?? undefined,
    texts: moment.texts(),
  };
}

/** @param {Host.Chat} chat */
function chatOf(chat) {
  return makeChat({
    members: chat.members().map(({ name, description }) => ({ name, description })),
    user: chat.user() ?? undefined,
    session: chat.session() ?? undefined,
    count: () => chat.messageCount(),
    message(index) {
      const { source, content, turn } = /** @type {Wit.Message} */ (chat.getMessage(index));
      return { source, text: textOf(content), images: imagesOf(content), turn };
    },
    get: (key) => chat.getState(key),
    set: (key, json) => chat.setState(key, json),
  });
}

/** @param {Required<Request>} request */
function requestOf({ instructions, transcript, messages, tools }) {
  const handle = new ModelRequest();
  if (instructions) handle.setInstructions(instructions.toWellFormed());
  if (transcript) handle.addTranscript();
  for (const { role, text, images = [] } of messages) {
    if (role === "user") handle.addUser(partsOf({ text, images }));
    else handle.addAssistant(partsOf({ text, images }));
  }
  if (tools) handle.offerTools();
  return handle;
}

/**
 * Calls a model or a tool. Returns its text, or throws the host's `err` as an Error.
 * @param {() => Wit.Part[]} step
 */
function takeStep(step) {
  finishOperations();
  try {
    return textOf(step());
  } catch (thrown) {
    const text = Object(thrown).payload ?? thrown;
    throw typeof text === "string" ? new Error(text) : thrown;
  }
}
