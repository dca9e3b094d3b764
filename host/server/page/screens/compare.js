// A run and one of its forks side by side, from the turn at which they part.

import { h } from "../lib/dom.js";
import { linkTo } from "../lib/links.js";
import { Resource } from "../lib/resource.js";
import { isMissing, placeholder, statusBadge } from "../parts/controls.js";
import { sheet } from "../parts/frame.js";
import { findLastWriters, placeOfTurn, runEnd } from "../parts/run.js";
import { itemView } from "../parts/turn.js";
import { Run } from "../state/run.js";
import { NO_SUCH_CHAT } from "./chat.js";

/** @import { Screen } from "../main.js" */

/** Only two runs are shown, since each may hold a connection open.
 * @param {string[]} ids The source and the fork. @param {AbortSignal} closed @returns {Screen} */
export function compareScreen(ids, closed) {
  /** @type {Run[]} */
  const runs = [];
  const loaded = new Resource(async () => {
    await Promise.all(runs.map((run) => run.refresh()));
    for (const id of ids.slice(runs.length)) runs.push(await Run.open(id, closed));
    return true;
  });

  const content = () => {
    const title = "Side by side";
    if (isMissing(loaded) || runs.some(isMissing)) return NO_SUCH_CHAT;
    if (!loaded.value) return { title, body: sheet(placeholder(loaded)) };
    const [source, fork] = runs;
    const turn = fork.detail.forked_from === source.id ? (fork.detail.forked_at ?? 1) : 1;
    const body = h(
      "div",
      { class: "scroller", tabindex: 0 },
      h(
        "div",
        { class: "compare" },
        h(
          "div",
          { class: "row" },
          h("p", { class: "dim" }, `The two part at turn ${turn}.`),
          otherForks(source, fork),
        ),
        side("Original", source, turn),
        side("Fork", fork, turn),
      ),
    );
    return { title, body };
  };
  return {
    content,
    refresh: () => loaded.refresh(),
    isLive: () => runs.some((run) => run.isActive),
  };
}

/** @param {Run} source @param {Run} shown */
function otherForks({ id, forks }, shown) {
  const link = (/** @type {string} */ fork, /** @type {number} */ index) => {
    const current = fork === shown.id ? "page" : undefined;
    return h(
      "a",
      { class: "button chip", href: linkTo("compare", id, fork), "aria-current": current },
      `Fork ${index + 1}`,
    );
  };
  return forks.length > 1 && forks.map(link);
}

/** @param {string} name @param {Run} run @param {number} turn */
function side(name, run, turn) {
  const { items } = run.transcript;
  const context = { run, lastWriters: findLastWriters([run]) };
  return h(
    "section",
    { class: "run", "aria-label": name },
    h(
      "div",
      { class: "row" },
      h("h2", {}, name),
      statusBadge(run.detail.status),
      h("span", { class: "spacer" }),
      h("a", { class: "button", href: linkTo("run", run.id) }, "Continue here"),
    ),
    items.slice(placeOfTurn(items, turn)).map((item) => itemView(item, context)),
    runEnd(run),
  );
}
