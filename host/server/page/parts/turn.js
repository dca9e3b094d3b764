// Shows the items of a transcript: the user's messages, and each speaker's turns.

import { h } from "../lib/dom.js";
import { hueOf, me } from "../state/account.js";
import { splitAttachments, turnContent } from "../state/turn_content.js";
import { callView } from "./call.js";
import { avatar, markdown, pictures, plainText } from "./content.js";
import { badge, icon } from "./controls.js";
import { questionForm, questionForReplyBox } from "./questions.js";
import { messageActions, turnActions } from "./turn_actions.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Run } from "../state/run.js" */
/** @import { Call, Item, Turn, UserMessage } from "../state/transcript.js" */

/**
 * @typedef {object} Context
 * @property {Run} run
 * @property {Map<string, Call>} lastWriters The call that last wrote each file of the conversation.
 */

/** @param {Item} item @param {Context} context @param {boolean} opensCalls @returns {Child} */
export function itemView(item, context, opensCalls = false) {
  switch (item.kind) {
    case "user":
      return userMessage(item, context.run);
    case "turn":
      return turnView(item, context, true);
    case "remark":
      return markdown(item.html);
    case "notice":
      return h("p", { class: "notice", "data-tone": item.tone }, item.text);
    case "call": {
      const question = context.run.questions.find(({ id }) => id === item.id);
      if (question && !item.answer) return questionForm(context.run, question);
      return callView(item, context, opensCalls, subagentChat(item, context));
    }
  }
}

/** @param {UserMessage} item @param {Run} run */
function userMessage(item, run) {
  const { images } = item.message;
  const { text, files } = splitAttachments(item);
  const { user } = run.detail;
  const isMine = user === null || user === me.value?.user;
  return h(
    "article",
    { class: "from-user", "aria-label": isMine ? "You" : user },
    !isMine && h("small", {}, user),
    h("div", { class: "bubble" }, plainText(text, item), pictures(images, "An attached picture")),
    h(
      "div",
      { class: "row end" },
      files.map((name) => h("small", { class: "attachment" }, icon("attach"), name)),
    ),
    messageActions(item, run),
  );
}

/** The call names its subagent already. @param {Call} call @param {Context} context */
function subagentChat({ name, steps }, context) {
  const view = (/** @type {Item} */ step) =>
    step.kind === "turn" ? turnView(step, context, step.speaker !== name) : itemView(step, context);
  return steps.length > 0 && h("div", { class: "inner" }, steps.map(view));
}

/** @param {Turn} turn @param {Context} context @param {boolean} showsName */
function turnView(turn, context, showsName) {
  const { run } = context;
  const { speaker, message, questionId } = turn;
  const { steps, resultsAreMessage, text, html, images } = turnContent(turn);
  const isTeam = steps.some((step) => step.kind === "turn");
  const name = speaker === "user" ? "You" : speaker;
  const hue = speaker === "user" ? "user" : hueOf(run.detail.team, speaker);
  const heading = h(
    "header",
    {},
    avatar(name, hue),
    h("h2", { "data-hue": hue }, name),
    isTeam && badge({ label: "Team", tone: "plain" }),
    questionId && speaker !== "user" && badge({ label: "Person", tone: "plain" }),
  );
  return h(
    "article",
    { class: showsName ? "turn named" : "turn", "aria-label": name },
    showsName && heading,
    h(
      "div",
      { class: isTeam ? "body inner" : "body" },
      steps.map((step) => itemView(step, context, resultsAreMessage)),
      text && (html ? markdown(html) : plainText(text, turn)),
      pictures(images, `A picture from ${name}`),
      message?.handoff &&
        h(
          "p",
          { class: "notice" },
          `Hands over to ${message.handoff === "user" ? "you" : message.handoff}`,
        ),
      message &&
        !text &&
        !message.handoff &&
        steps.length === 0 &&
        h("p", { class: "notice" }, "Said nothing."),
      !message && !isTeam && !text && progress(turn, run),
    ),
    turnActions(turn, run, text),
  );
}

/** Shows what a turn with no message yet is doing. @param {Turn} turn @param {Run} run */
function progress({ draft, questionId, steps }, run) {
  const question = run.questions.find(({ id }) => id === questionId);
  if (question && run.detail.writable && question !== questionForReplyBox(run))
    return questionForm(run, question);
  if (question) return h("p", { class: "notice" }, "Waiting for an answer.");
  if (run.detail.status === "waiting") return undefined;
  if (!run.isActive) return h("p", { class: "notice" }, "This turn was not finished.");
  // A screen reader gets the message once it is whole.
  if (draft?.isWhole) return h("div", { class: "text draft", "aria-hidden": true }, draft.text);
  if (steps.some((step) => step.kind === "call" && !step.result)) return undefined;
  return h("p", { class: "notice working" }, draft ? "Writing…" : "Thinking…");
}
