// The buttons above a conversation: what it has cost, sharing it and deleting it.

import { h } from "../lib/dom.js";
import { counted, formatCost, formatSeconds } from "../lib/format.js";
import { deleteConversation, share } from "../state/commands.js";
import { bind, button, icon, iconButton, table } from "./controls.js";
import { openDialog } from "./dialog.js";

/** @import { Conversation } from "../state/conversation.js" */
/** @import { ModelReply } from "../types.js" */

/** @param {Conversation} conversation */
export function conversationMenu(conversation) {
  const { input, output, cost } = total(repliesOf(conversation));
  const amount =
    counted(input + output, "token") + (cost === undefined ? "" : ` · cost ${formatCost(cost)}`);
  const label = [icon("usage"), h("span", { class: "wide-only" }, amount)];
  return [
    button(label, () => openCosts(conversation), {
      class: "quiet",
      "aria-label": `Used: ${amount}`,
    }),
    conversation.latest.detail.writable && [
      iconButton("share", "Share", () => openShare(conversation)),
      iconButton("trash", "Delete", () => openDelete(conversation)),
    ],
  ];
}

/** @param {Conversation} conversation */
const repliesOf = ({ runs }) => runs.flatMap((run) => run.transcript.replies);

/** @param {ModelReply[]} replies */
function total(replies) {
  const sum = (/** @type {(reply: ModelReply) => number} */ measure) =>
    replies.reduce((sum, reply) => sum + measure(reply), 0);
  const hasPrice = replies.some(({ usage }) => typeof usage.cost === "number");
  return {
    input: sum(({ usage }) => usage.input_tokens),
    output: sum(({ usage }) => usage.output_tokens),
    cost: hasPrice ? sum(({ usage }) => usage.cost ?? 0) : undefined,
    milliseconds: sum((reply) => reply.duration_ms),
  };
}

/** @param {Conversation} conversation */
function openCosts(conversation) {
  const row = (/** @type {string} */ name, /** @type {ModelReply[]} */ replies) => {
    const { input, output, cost, milliseconds } = total(replies);
    const counts = [input, output, replies.length].map((count) => count.toLocaleString());
    return [name, formatCost(cost), ...counts, formatSeconds(milliseconds)];
  };
  const body = () => {
    const replies = repliesOf(conversation);
    const bySpeaker = Map.groupBy(replies, ({ source }) => source ?? "The selector");
    const rows = [...[...bySpeaker].map(([name, own]) => row(name, own)), row("All", replies)];
    const notes = [
      "This counts the messages that are shown.",
      replies.some(({ usage }) => usage.estimated) && "Some of the tokens are estimates.",
      replies.some(({ usage }) => typeof usage.cost !== "number") &&
        "A model with no price adds no cost.",
    ];
    return [
      table(
        "Cost by speaker",
        ["Speaker", "Cost", "Tokens in", "Tokens out", "Requests", "Time"],
        rows,
      ),
      h("small", {}, notes.filter(Boolean).join(" ")),
    ];
  };
  openDialog({ title: "What this chat has cost", body });
}

/** @param {Conversation} conversation */
function openShare(conversation) {
  let names = conversation.latest.detail.readers.join(", ");
  const action = () =>
    share(
      conversation,
      names
        .split(",")
        .map((name) => name.trim())
        .filter(Boolean),
    );
  const onfocus = (/** @type {Event} */ { target }) =>
    /** @type {HTMLInputElement} */ (target).select();
  const body = () => [
    h(
      "label",
      { class: "field" },
      h("span", {}, "People who may read it, with commas between"),
      h("input", { ...bind(names, (typed) => (names = typed)), autocapitalize: "none" }),
    ),
    h(
      "label",
      { class: "field" },
      h("span", {}, "The link to send them"),
      h("input", { value: location.href, readonly: true, onfocus }),
    ),
    h(
      "small",
      {},
      "They see its messages and files, and cannot add to it. Remove a name to stop sharing.",
    ),
  ];
  openDialog({ title: "Share this chat", body, submit: { label: "Save", action } });
}

/** @param {Conversation} conversation */
function openDelete(conversation) {
  const body = () =>
    h("p", {}, "Its messages and files are deleted for good. Its forks keep their own copies.");
  const submit = {
    label: "Delete",
    action: () => deleteConversation(conversation),
    isDangerous: true,
  };
  openDialog({ title: "Delete this chat?", body, submit });
}
