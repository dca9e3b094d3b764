// Reduces a run's events to the turns that the page shows. The result depends on nothing else, so a
// run looks the same live, after a reload and in another window.

/** @import * as Api from "../types.js" */

/**
 * A message from the user. `number` is the turn that it comes before.
 * @typedef {{ kind: "user", number: number, isTask: boolean, message: Api.Message }} UserMessage
 */
/**
 * One speaker's part in a turn. That of an inner team has its members' turns as its steps.
 * @typedef {object} Turn
 * @property {"turn"} kind
 * @property {number} number
 * @property {string} speaker
 * @property {string[]} within
 * @property {Api.SpeakerSelected} [choice]
 * @property {Api.ModelReply[]} replies The selector's come first.
 * @property {Item[]} steps
 * @property {Draft} [draft]
 * @property {Api.Message} [message]
 * @property {boolean} endsOnReply Whether a model has spoken since the last call.
 * @property {string} [questionId] It is set if a person takes the turn.
 * @property {string} [answer] What that person wrote.
 */
/** A reply that is arriving. `isWhole` is false if a part of it was missed.
 * @typedef {{ text: string, bytes: number, isWhole: boolean }} Draft */
/**
 * @typedef {object} Call
 * @property {"call"} kind
 * @property {string} id
 * @property {string} name
 * @property {unknown} arguments
 * @property {Api.ToolCall} [start]
 * @property {Api.Answer} [answer]
 * @property {Api.ToolResult} [result]
 * @property {Item[]} steps The turns of the subagent that it calls.
 */
/** @typedef {{ kind: "remark", text: string, html: string }} Remark */
/** @typedef {{ kind: "notice", text: string, tone: string }} Notice */
/** @typedef {UserMessage | Turn | Call | Remark | Notice} Item */

const encoder = new TextEncoder();

/** @param {Api.Answer["content"]} content */
export const textOf = (content = "") => (typeof content === "string" ? content : content.text);

/** @param {string[]} one @param {string[]} other */
const isSamePath = (one, other) =>
  one.length === other.length && one.every((name, at) => name === other[at]);

export class Transcript {
  /** @type {Item[]} */
  items = [];
  /** @type {Api.ModelReply[]} */
  replies = [];
  /** By id, in the order in which they began. @type {Map<string, Call>} */
  calls = new Map();
  /** @type {Turn[]} */
  openTurns = [];
  /** The selectors' replies, until their choice comes. @type {Api.ModelReply[]} */
  #selectorReplies = [];

  /** @param {Api.RunEvent} event */
  add(event) {
    switch (event.type) {
      case "speaker_selected":
        return this.#beginTurns(event);
      case "text_delta":
        return this.#extendDraft(event);
      case "model_reply":
        return this.#addReply(event);
      case "tool_call":
        return this.#addCall(event);
      case "tool_result":
        return this.#updateCall(event.id, { result: event });
      case "question":
        return this.#addQuestion(event);
      case "answer":
        return this.#addAnswer(event);
      case "message":
        return this.#addMessage(event);
      case "model_retry":
        if (event.source) this.#turnOf(event.source, event.within).draft = undefined;
        return this.#addNotice(event.source, `Trying again: ${event.reason}`, "warn");
      case "hook": {
        const reason = event.reason ? `: ${event.reason}` : "";
        return this.#addNotice(
          event.source,
          `Hook ${event.hook} (${event.action})${reason}`,
          "plain",
        );
      }
      case "log":
        if (event.level === "debug") return;
        return this.#addNotice(event.source, event.text, event.level === "info" ? "plain" : "warn");
      case "run_finished":
        for (const turn of this.openTurns) turn.draft = undefined;
    }
  }

  /** @param {Api.SpeakerSelected} choice */
  #beginTurns(choice) {
    const { within = [] } = choice;
    // An inner team's turn has no message to end it. It ends when the next one begins.
    const hasEnded = (/** @type {Turn} */ turn) =>
      isSamePath(turn.within, within) && turn.number < choice.turn;
    this.openTurns = this.openTurns.filter((turn) => !hasEnded(turn));

    const isOurs = (/** @type {Api.ModelReply} */ reply) => isSamePath(reply.within ?? [], within);
    const replies = this.#selectorReplies.filter(isOurs);
    this.#selectorReplies = this.#selectorReplies.filter((reply) => !isOurs(reply));
    for (const speaker of choice.speakers) {
      Object.assign(this.#openTurn(speaker, within), {
        number: choice.turn,
        choice,
        replies: [...replies],
      });
    }
  }

  /** @param {string} speaker @param {string[]} within */
  #openTurn(speaker, within) {
    /** @type {Turn} */
    const turn = {
      kind: "turn",
      number: 0,
      speaker,
      within,
      replies: [],
      steps: [],
      endsOnReply: false,
    };
    this.#stepsAt(within).push(turn);
    this.openTurns.push(turn);
    return turn;
  }

  /** Returns the list that an inner chat's turns go into. @param {string[]} within @returns {Item[]} */
  #stepsAt(within) {
    const owner = within.at(-1);
    if (owner === undefined) return this.items;
    const outer = within.slice(0, -1);
    const isOwner = (/** @type {Call} */ { name, start, result }) =>
      name === owner && start && !result && isSamePath(start.within ?? [], outer);
    return ([...this.calls.values()].find(isOwner) ?? this.#turnOf(owner, outer)).steps;
  }

  /** @param {string} speaker @param {string[]} within */
  #turnOf(speaker, within = []) {
    const open = this.openTurns.findLast(
      (turn) => turn.speaker === speaker && isSamePath(turn.within, within),
    );
    return open ?? this.#openTurn(speaker, within);
  }

  /** For the events that do not say which team they are from. @param {string} [speaker] */
  #latestTurnOf(speaker) {
    return this.openTurns.findLast((turn) => turn.speaker === speaker);
  }

  /** @param {Api.TextDelta} delta */
  #extendDraft({ source, within, text, offset }) {
    const turn = this.#turnOf(source, within);
    const before = offset === 0 ? { text: "", bytes: 0, isWhole: true } : turn.draft;
    const isWhole = before?.isWhole === true && before.bytes === offset;
    const bytes = offset + encoder.encode(text).length;
    turn.draft = { text: isWhole ? before.text + text : "", bytes, isWhole };
  }

  /** @param {Api.ModelReply} reply */
  #addReply(reply) {
    this.replies.push(reply);
    if (reply.source === undefined) {
      this.#selectorReplies.push(reply);
      return;
    }
    const turn = this.#turnOf(reply.source, reply.within);
    turn.replies.push(reply);
    turn.endsOnReply = true;
    if (reply.remark) {
      turn.steps.push({ kind: "remark", text: textOf(reply.remark), html: reply.html ?? "" });
      turn.draft = undefined;
    }
  }

  /** @param {Api.ToolCall} start */
  #addCall(start) {
    this.#openCall(this.#turnOf(start.source, start.within), start.id, start.name);
    this.#updateCall(start.id, { start, arguments: start.arguments, result: undefined });
  }

  /** A call that was approved or is made again is there already. @param {Turn} turn @param {string} id @param {string} name */
  #openCall(turn, id, name) {
    turn.endsOnReply = false;
    turn.draft = undefined;
    if (this.calls.has(id)) return;
    /** @type {Call} */
    const call = { kind: "call", id, name, arguments: {}, steps: [] };
    this.calls.set(id, call);
    turn.steps.push(call);
  }

  /** @param {string} id @param {Partial<Call>} changes */
  #updateCall(id, changes) {
    const call = this.calls.get(id);
    if (call) Object.assign(call, changes);
  }

  /** @param {Api.Question} question */
  #addQuestion(question) {
    if (question.source === undefined || question.kind === "speaker") return;
    const turn = this.#latestTurnOf(question.source) ?? this.#turnOf(question.source);
    if (question.kind === "message") {
      turn.questionId = question.id;
    } else if (question.kind === "approval") {
      this.#openCall(turn, question.id, question.tool ?? "");
      this.#updateCall(question.id, { arguments: question.arguments, answer: undefined });
    }
  }

  /** @param {Api.Answer} answer */
  #addAnswer(answer) {
    this.#updateCall(answer.id, { answer });
    const turn = this.openTurns.find((turn) => turn.questionId === answer.id);
    if (turn) turn.answer = textOf(answer.content);
  }

  /** @param {Api.Message} message */
  #addMessage(message) {
    if (message.source === "user" && !this.#latestTurnOf("user")) {
      const isTask = this.items.every((item) => item.kind === "notice");
      this.#stepsAt(message.within ?? []).push({
        kind: "user",
        number: message.turn + 1,
        isTask,
        message,
      });
      return;
    }
    const turn = this.#turnOf(message.source, message.within);
    Object.assign(turn, { message, draft: undefined });
    this.openTurns = this.openTurns.filter((open) => open !== turn);
  }

  /** @param {string | undefined} source @param {string} text @param {string} tone */
  #addNotice(source, text, tone) {
    (this.#latestTurnOf(source)?.steps ?? this.items).push({ kind: "notice", text, tone });
  }
}
