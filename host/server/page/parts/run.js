// Shows one run: its transcript, where it was forked, and how it ended.

import { h } from "../lib/dom.js";
import { describeStatus, sentence } from "../lib/format.js";
import { linkTo } from "../lib/links.js";
import { banner, icon } from "./controls.js";
import { questionForm } from "./questions.js";
import { isFromTool } from "./tool_questions.js";
import { itemView } from "./turn.js";

/** @import { Run } from "../state/run.js" */
/** @import { Call, Item } from "../state/transcript.js" */
/** @import { Context } from "./turn.js" */

/** Returns the call that last wrote each file. @param {Run[]} runs */
export function findLastWriters(runs) {
  /** @type {Map<string, Call>} */
  const writers = new Map();
  for (const call of runs.flatMap((run) => [...run.transcript.calls.values()])) {
    for (const path of call.result?.files ?? []) writers.set(path, call);
  }
  return writers;
}

/** The place of the first item that belongs to this turn or a later one. @param {Item[]} items @param {number} turn */
export function placeOfTurn(items, turn) {
  const place = items.findIndex((item) => "number" in item && item.number >= turn);
  return place < 0 ? items.length : place;
}

/** @param {Context} context */
export function runView(context) {
  const { run } = context;
  const { items } = run.transcript;
  const marks = Map.groupBy(forkMarks(run), ({ turn }) => placeOfTurn(items, turn));
  const marksAt = (/** @type {number} */ place) => marks.get(place)?.map(({ view }) => view);
  return h(
    "div",
    { key: run.id, id: `run-${run.id}`, class: "run" },
    items.map((item, place) => [marksAt(place), itemView(item, context)]),
    runEnd(run),
    marksAt(items.length),
  );
}

/** @param {Run} run */
export function runEnd(run) {
  const { status, finished, writable } = run.detail;
  const { label, tone, isDone } = describeStatus(status);
  const detail =
    finished?.stop.kind === status &&
    status !== "cancelled" &&
    ` ${sentence(finished.stop.detail)}`;
  const hasStopped = !run.isActive && status !== "waiting";
  const isLimit = status === "turns" || status === "messages";
  return [
    writable &&
      run.questions
        .filter((question) => question.kind === "speaker" || isFromTool(question))
        .map((question) => questionForm(run, question)),
    status === "queued" &&
      h("p", { class: "notice working" }, "Waiting for the server to have room…"),
    hasStopped &&
      !isDone &&
      h(
        "p",
        { class: "ending", "data-tone": tone },
        h("strong", {}, `${label}.`),
        !isLimit && detail,
      ),
    run.streamError &&
      banner("warn", h("p", {}, `New messages cannot be read: ${run.streamError.message}.`)),
  ];
}

/** @param {Run} run */
function forkMarks({ id, detail, forks, forkTurns }) {
  const marks = forks.map((fork, index) => {
    const name = forks.length > 1 ? `Fork ${index + 1}` : "A fork";
    const view = forkMark(
      `${name} begins here`,
      "Open the fork",
      linkTo("run", fork),
      linkTo("compare", id, fork),
    );
    return { turn: forkTurns.get(fork) ?? 1, view };
  });
  const source = detail.forked_from;
  if (source) {
    const view = forkMark(
      "Forked here",
      "Open the original",
      linkTo("run", source),
      linkTo("compare", source, id),
    );
    marks.unshift({ turn: detail.forked_at ?? 1, view });
  }
  return marks;
}

/** @param {string} text @param {string} label @param {string} other @param {string} comparison */
function forkMark(text, label, other, comparison) {
  return h(
    "div",
    { class: "fork-mark" },
    h("span", {}, icon("fork"), text),
    h("a", { href: other }, label),
    h("a", { href: comparison }, "Side by side"),
  );
}
