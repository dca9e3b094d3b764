// The foot of a conversation: the reply box, and the buttons that stop and resume its run.

import { h } from "../lib/dom.js";
import { linkTo } from "../lib/links.js";
import { findTeam, teams } from "../state/account.js";
import { command, isDeadEnd, reply } from "../state/commands.js";
import { draftOf } from "../state/drafts.js";
import { conversationKey } from "../state/run_list.js";
import { composer } from "./composer.js";
import { actionButton } from "./controls.js";
import { answer, continueRun, promptFor, questionForReplyBox } from "./questions.js";

/** @import { Conversation } from "../state/conversation.js" */
/** @import { Run } from "../state/run.js" */

/** @param {Conversation} conversation @param {() => void} onSend */
export function replyBox(conversation, onSend) {
  const run = conversation.latest;
  const { team, user, writable } = run.detail;
  if (!writable) {
    return h(
      "p",
      { class: "foot-note" },
      `${user ?? "An admin"} has shared this chat with you. You can only read it.`,
    );
  }
  const question = questionForReplyBox(run);
  const isTeamGone = teams.value !== undefined && !findTeam(team);
  const waitsForOthers = run.questions.length > 0 && !question;
  const draft = draftOf(`conversation ${conversationKey(run.detail)}`);

  // What was typed in a question's own box moves here when that is the only one left.
  const leftOver = question && draftOf(`question ${question.id}`);
  if (leftOver?.text && !draft.text) {
    draft.text = leftOver.text;
    leftOver.text = "";
  }

  const send = (/** @type {string} */ text, /** @type {File[]} */ files) => {
    onSend();
    if (!question) return reply(conversation, text, files);
    if (files.length > 0) return Promise.reject(new Error("an answer cannot carry files"));
    return answer(run, question, "text", text);
  };
  return [
    composer({
      id: "message",
      label: question ? promptFor(question) : `Message ${team}`,
      draft,
      send,
      takesFiles: !run.isActive && !question,
      isBlocked: isTeamGone || waitsForOthers,
      controls: stopOrResume(run),
    }),
    h(
      "p",
      { class: "foot-note" },
      h("span", {}, hint(run, isTeamGone, waitsForOthers)),
      !isTeamGone &&
        h(
          "a",
          { href: linkTo("team", team) },
          "New chat",
          h("span", { class: "wide-only" }, " with this team"),
        ),
    ),
  ];
}

/** @param {Run} run @param {boolean} isTeamGone @param {boolean} waitsForOthers */
function hint(run, isTeamGone, waitsForOthers) {
  if (isTeamGone) return "This team is no longer served.";
  if (waitsForOthers) return "The team waits for your answer above.";
  if (run.isActive) return "A message that you send now joins before the next turn.";
  if (run.questions.length === 0 && isDeadEnd(run))
    return "This run began outside the page. A message starts a new chat.";
  return "";
}

/** The two are one element, which keeps the focus as it changes. @param {Run} run */
function stopOrResume(run) {
  const props = { key: "control" };
  if (run.canResume)
    return actionButton("Resume", "control", () => continueRun(run, "resume"), props);
  const canCancel = run.isActive || run.detail.status === "waiting";
  return canCancel && actionButton("Cancel", "control", () => command(run, "cancel"), props);
}
