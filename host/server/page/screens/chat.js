// One conversation.

import { h } from "../lib/dom.js";
import { linkTo } from "../lib/links.js";
import { actionButton, isMissing, placeholder, statusBadge } from "../parts/controls.js";
import { conversationMenu } from "../parts/conversation_menu.js";
import { notFound, sheet } from "../parts/frame.js";
import { replyBox } from "../parts/reply_box.js";
import { findLastWriters, runView } from "../parts/run.js";
import { Scroller } from "../parts/scroller.js";
import { Conversation } from "../state/conversation.js";
import { conversationKey } from "../state/run_list.js";

/** @import { Screen } from "../main.js" */

export const NO_SUCH_CHAT = notFound(
  "No such chat",
  "This chat does not exist, was deleted, or is not shared with you.",
);

/** @param {string} id @param {AbortSignal} closed @returns {Screen} */
export function chatScreen(id, closed) {
  const conversation = new Conversation(id, closed);
  const scroller = new Scroller();
  const { loaded } = conversation;

  const content = () => {
    if (isMissing(loaded)) return NO_SUCH_CHAT;
    if (!loaded.value) return { title: "Chat", body: sheet(placeholder(loaded)) };
    const { detail, questions } = conversation.latest;
    // A search may have led to an earlier run.
    const startAt = id === detail.id ? undefined : `run-${id}`;
    return {
      address: linkTo("run", detail.id),
      title: detail.team,
      badge: statusBadge(detail.status),
      bar: conversationMenu(conversation),
      body: [
        scroller.view(messages(conversation), startAt),
        h(
          "div",
          { class: "column foot" },
          replyBox(conversation, () => scroller.follow()),
        ),
      ],
      conversation: conversationKey(detail),
      needsAttention: questions.length > 0,
    };
  };
  const isLive = () =>
    !loaded.value || conversation.latest.isActive || conversation.latest.questions.length > 0;
  return { content, refresh: () => loaded.refresh(), isLive };
}

/** @param {Conversation} conversation */
function messages(conversation) {
  const { runs, earlierId, missingStart, unsent } = conversation;
  const lastWriters = findLastWriters(runs);
  const readEarlier = () => conversation.readEarlier();
  return [
    earlierId && actionButton("Show earlier messages", "earlier", readEarlier, { class: "quiet" }),
    missingStart && h("p", { class: "ending" }, missingStart),
    runs.map((run) => runView({ run, lastWriters })),
    unsent.map((text) =>
      h(
        "div",
        { class: "from-user" },
        h("div", { class: "bubble text" }, text),
        h("small", {}, "Sending…"),
      ),
    ),
  ];
}
