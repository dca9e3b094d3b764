// A fake host for unit tests. The documentation is in ../types/testing.d.ts.

import { makeChat, withDefaults } from "./chat.js";
import { contentOf } from "./content.js";
import { rolesOf } from "./roles.js";

/** @import { Content, Message, Moment, Point, Request, Selection, Turn } from "../types/index.js" */
/** @import * as Api from "../types/testing.js" */

export { FakeHost, withSettings } from "./fake-host.js";

/** @type {typeof Api.tools} */
export const tools = (plugin) =>
  [...rolesOf(plugin).tools].map(([name, { description, parameters }]) => ({
    name,
    description,
    parameters,
  }));

/** @implements {Api.FakeChat} */
export class FakeChat {
  /** @type {Required<Request>[]} */
  requests = [];
  /** @type {string | undefined} */
  reason;
  /** @type {Message[]} */
  #messages = [];
  /** @type {string[]} */
  #replies = [];
  #chat;

  /**
   * @param {readonly string[]} members
   * @param {string | Content} task
   * @param {Api.RunIdentity} run
   */
  constructor(members, task, run = {}) {
    const state = new Map();
    this.#chat = makeChat({
      members: members.map((name) => ({ name, description: "" })),
      user: run.user,
      session: run.session,
      count: () => this.#messages.length,
      message: (index) => this.#messages[index],
      get: (key) => state.get(key),
      set: (key, json) => state.set(key, json),
    });
    this.say("user", task);
  }

  /** @param {string} source @param {string | Content} content */
  say(source, content) {
    this.#messages.push({ source, ...contentOf(content), turn: this.#messages.length });
    return this;
  }

  /** @param {string} text */
  reply(text) {
    this.#replies.push(text);
    return this;
  }

  /** @returns {Selection} */
  selection() {
    const names = this.#chat.members.map((member) => member.name);
    const others = names.filter((name) => name !== this.#chat.last.source);
    return {
      chat: this.#chat,
      candidates: others.length ? others : names,
      explain: (reason) => {
        this.reason = reason;
      },
      ask: (request) => this.#ask(withDefaults(request, "")),
    };
  }

  /** @param {string} name @param {Api.TurnOptions} options @returns {Turn} */
  turn(name, { instructions = "", tools = {} } = {}) {
    return {
      chat: this.#chat,
      name,
      instructions,
      tools: Object.keys(tools).map((name) => ({ name, description: "", parameters: {} })),
      ask: (request) => this.#ask(withDefaults(request, instructions)),
      callTool(tool, args = {}) {
        if (!Object.hasOwn(tools, tool)) throw new Error(`There is no tool \`${tool}\`.`);
        const result = tools[tool](/** @type {never} */ (JSON.parse(JSON.stringify(args))));
        if (!(result instanceof Promise)) return contentOf(result).text;
        const hint = "give FakeChat.turn a function that returns the tool's result";
        throw new TypeError(`callTool cannot wait for \`${tool}\` in a test\nhint: ${hint}`);
      },
    };
  }

  /** @param {Point} point @param {Api.MomentOptions} options @returns {Moment} */
  moment(point, { member, tool, texts = [] } = {}) {
    return { point, chat: this.#chat, member, tool, texts };
  }

  /** @param {Required<Request>} request */
  #ask(request) {
    this.requests.push(request);
    const reply = this.#replies.shift();
    if (reply !== undefined) return reply;
    throw new Error("the model has no reply left\nhint: add one with FakeChat.reply");
  }
}
