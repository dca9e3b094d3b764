// The forms with which a person answers a run.

import { h } from "../lib/dom.js";
import { act } from "../state/actions.js";
import { command } from "../state/commands.js";
import { draftOf } from "../state/drafts.js";
import { composer } from "./composer.js";
import { argumentList } from "./content.js";
import { actionButton, bind, form } from "./controls.js";
import { confirm } from "./dialog.js";
import { isFromTool, toolQuestion } from "./tool_questions.js";

/** @import { Run } from "../state/run.js" */
/** @import { Question } from "../types.js" */

/**
 * Resumes or answers a run. If its team has changed, the person must agree first.
 * @param {Run} run @param {string} route @param {object} [body]
 */
export async function continueRun(run, route, body) {
  await run.refresh();
  const { changes } = run.detail;
  const text = `There are changes in ${changes.join(", ")}. The chat can go on with the team as it is now.`;
  if (changes.length > 0 && !(await confirm("The team has changed", text, "Go on"))) {
    throw new Error("nothing was sent");
  }
  await command(run, route, { ...body, accept_changes: changes.length > 0 });
}

/** @param {Run} run @param {Question} question @param {string} kind @param {string} [content] */
export const answer = (run, { id }, kind, content) =>
  continueRun(run, `questions/${id}`, { kind, content });

/** @param {Question} question */
export const promptFor = ({ source }) =>
  source === "user" ? "Your answer" : `Your turn, as ${source}`;

/** The one open question, if it asks for a message. The reply box answers that. @param {Run} run */
export function questionForReplyBox({ questions }) {
  return questions.length === 1 && questions[0].kind === "message" ? questions[0] : undefined;
}

/** @param {Run} run @param {Question} question */
export function questionForm(run, question) {
  if (question.kind === "approval") return approvalForm(run, question);
  if (question.kind === "speaker") return speakerForm(run, question);
  if (isFromTool(question))
    return toolQuestion(run, question, (kind, content) => answer(run, question, kind, content));
  return composer({
    label: promptFor(question),
    draft: draftOf(`question ${question.id}`),
    send: (text) => answer(run, question, "text", text),
  });
}

/** @param {Run} run @param {Question} question */
function approvalForm(run, question) {
  const { id, source, tool } = question;
  const reason = draftOf(`question ${id}`);
  const deny = async () => {
    await answer(run, question, "deny", reason.text);
    reason.text = "";
  };
  const reasonField = h("input", {
    ...bind(reason.text, (text) => (reason.text = text)),
    "aria-label": "Reason for denying",
    placeholder: "Reason, if you deny it",
  });
  // Enter in the reason's field submits the form, and so denies.
  return form(
    { key: id, class: "question", "aria-label": `Approval of ${tool}` },
    () => act(id, deny),
    h("p", {}, h("strong", {}, source), " wants to use ", h("code", {}, tool)),
    argumentList(question.arguments),
    run.detail.writable &&
      h(
        "div",
        { class: "row" },
        actionButton("Approve", id, () => answer(run, question, "approve"), { class: "primary" }),
        reasonField,
        h("button", {}, "Deny"),
      ),
  );
}

/** @param {Run} run @param {Question} question */
function speakerForm(run, question) {
  const choices = (question.candidates ?? []).map((name) =>
    actionButton(name, question.id, () => answer(run, question, "text", name)),
  );
  return h(
    "div",
    { key: question.id, class: "question" },
    h("strong", {}, "Who speaks next?"),
    h("div", { class: "row" }, choices),
  );
}
