// The buttons under a message: copy it, retry or edit from there, and see how it came about.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, formatCost, formatSeconds } from "../lib/format.js";
import { Resource } from "../lib/resource.js";
import { findTeam } from "../state/account.js";
import { act } from "../state/actions.js";
import { fork } from "../state/commands.js";
import { codeBlock } from "./content.js";
import { bind, iconButton, placeholder, select } from "./controls.js";
import { openDialog } from "./dialog.js";

/** @import { Run } from "../state/run.js" */
/** @import { Turn, UserMessage } from "../state/transcript.js" */
/** @import { ModelReply, SpeakerSelected } from "../types.js" */

const FORK_NOTE =
  "This starts a fork. The chat so far stays as it is, and you can compare the two.";

/** @type {Record<string, string>} */
const CHOOSERS = {
  model: "Chosen by the selector's model",
  human: "Chosen by a person",
  random: "Chosen at random",
  fork: "Chosen when the fork was made",
  graph: "Chosen by the graph",
  transitions: "The only speaker that the team's transitions allow",
  rules: "The only speaker that the team's limits on repeats allow",
  "round-robin": "Next in the team's order",
};

/** The turns whose details are shown. @type {WeakSet<Turn>} */
const expanded = new WeakSet();
/** @type {WeakMap<ModelReply, Resource<unknown>>} */
const requests = new WeakMap();

/** @param {UserMessage} item @param {Run} run */
export function messageActions(item, run) {
  return h(
    "div",
    { class: "actions" },
    copyButton(item.message.content),
    canFork(run) && !item.message.within && iconButton("edit", "Edit", () => openEdit(item, run)),
  );
}

/** @param {Turn} turn @param {Run} run @param {string} text */
export function turnActions(turn, run, text) {
  const isExpanded = expanded.has(turn);
  const toggle = () => (isExpanded ? expanded.delete(turn) : expanded.add(turn));
  const isOutermost = turn.within.length === 0 && turn.number > 0;
  return [
    h(
      "div",
      { class: "actions" },
      copyButton(text),
      canFork(run) && isOutermost && iconButton("retry", "Retry", () => openRetry(turn, run)),
      iconButton("info", "Details", toggle, { "aria-expanded": isExpanded }),
    ),
    isExpanded &&
      h(
        "div",
        { class: "turn-details", mount: reveal },
        turn.choice && h("p", {}, describeChoice(turn.choice)),
        turn.replies.map((reply) => requestPanel(reply, run)),
      ),
  ];
}

/** @param {HTMLElement} element */
const reveal = (element) => element.scrollIntoView({ block: "nearest" });

/** @param {Run} run */
const canFork = ({ detail }) => detail.writable && findTeam(detail.team) !== undefined;

/** A page that is not served securely has no clipboard. @param {string} text */
function copyButton(text) {
  const copy = () => act("copy", () => navigator.clipboard.writeText(text));
  return text !== "" && isSecureContext && iconButton("copy", "Copy", copy);
}

/** @param {SpeakerSelected} choice */
function describeChoice({ by, reason, fallback }) {
  const who = Object.hasOwn(CHOOSERS, by) ? CHOOSERS[by] : `Chosen by ${by}`;
  return `${who}${fallback ? ", after a selector failed" : ""}${reason ? `: ${reason}` : "."}`;
}

/** @param {ModelReply} reply @param {Run} run */
function requestPanel(reply, run) {
  const { source, model, usage, duration_ms, step } = reply;
  const body = requests.get(reply) ?? new Resource(() => get(`${run.path}/request`, { step }));
  requests.set(reply, body);
  const facts = [
    `${source === undefined ? "The selector's request" : "Request"} to ${model}`,
    counted(usage.input_tokens + usage.output_tokens, "token"),
    usage.cost && `cost ${formatCost(usage.cost)}`,
    formatSeconds(duration_ms),
  ];
  const summary = facts.filter(Boolean).join(" · ");
  // A request holds the team's instructions and earlier runs, which are not shared with a reader.
  if (!run.detail.writable) return h("p", {}, summary);
  return h(
    "details",
    { ontoggle: () => body.value ?? body.refresh() },
    h("summary", {}, summary),
    body.value ? codeBlock(JSON.stringify(body.value, null, 2)) : placeholder(body),
  );
}

/** The messages that the user sent just before a turn. A fork at that turn does not keep them.
 * @param {Run} run @param {number} number */
function sentBefore({ transcript }, number) {
  return transcript.items
    .filter((item) => item.kind === "user")
    .filter((item) => !item.isTask && item.number === number);
}

/** @param {string[]} texts */
const joined = (texts) => texts.filter((text) => text.trim()).join("\n\n") || undefined;

/** @param {UserMessage} item @param {Run} run */
function openEdit(item, run) {
  let text = item.message.content;
  const sent = sentBefore(run, item.number);
  const earlier = sent
    .slice(0, Math.max(sent.indexOf(item), 0))
    .map(({ message }) => message.content);
  const action = () => {
    if (!text.trim()) throw new Error("the message is empty");
    return fork(
      run,
      item.isTask ? { at: 1, task: text } : { at: item.number, say: joined([...earlier, text]) },
    );
  };
  const body = () => [
    h("textarea", {
      ...bind(text, (typed) => (text = typed)),
      rows: 5,
      "aria-label": "Your message",
    }),
    h("small", {}, FORK_NOTE),
  ];
  openDialog({ title: "Edit your message", body, submit: { label: "Send", action } });
}

/** @param {Turn} turn @param {Run} run */
function openRetry({ number }, run) {
  let note = "";
  let speaker = "";
  const members = findTeam(run.detail.team)?.agents ?? [];
  const speakers = [["", "Whoever the team chooses"], ...members.map(({ name }) => [name, name])];
  const earlier = sentBefore(run, number).map(({ message }) => message.content);
  const action = () =>
    fork(run, { at: number, say: joined([...earlier, note]), speaker: speaker || undefined });
  const body = () => [
    h(
      "label",
      { class: "field" },
      h("span", {}, "What should be different? (optional)"),
      h("textarea", { ...bind(note, (typed) => (note = typed)), rows: 3 }),
    ),
    members.length > 1 &&
      select(
        "Speaker",
        speakers,
        bind(speaker, (chosen) => (speaker = chosen)),
      ),
    h("small", {}, FORK_NOTE),
  ];
  openDialog({ title: "Retry from this turn", body, submit: { label: "Retry", action } });
}
