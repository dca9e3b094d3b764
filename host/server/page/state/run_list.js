// The list of conversations: its filters, and the page that is shown.

import { get, hasStatus } from "../lib/api.js";
import { Resource } from "../lib/resource.js";

/** @import { RunSummary } from "../types.js" */

const PAGE_SIZE = 40;

export const filters = { q: "", team: "", status: "", user: "", shared: "" };

/** The last run of each newer page. @type {string[]} */
let cursors = [];

export const runList = new Resource(readPage);

/** @returns {Promise<{ runs: RunSummary[], hasOlder: boolean, hasNewer: boolean }>} */
async function readPage() {
  const before = cursors.at(-1);
  try {
    const { runs } = await get("v1/runs", {
      ...filters,
      q: filters.q.trim(),
      before,
      limit: PAGE_SIZE + 1,
    });
    return {
      runs: runs.slice(0, PAGE_SIZE),
      hasOlder: runs.length > PAGE_SIZE,
      hasNewer: Boolean(before),
    };
  } catch (error) {
    if (!before || !hasStatus(error, 404)) throw error;
    // The run that this page began after has been deleted.
    cursors.pop();
    return readPage();
  }
}

/** @param {keyof typeof filters} name @param {string} value */
export function setFilter(name, value) {
  filters[name] = value;
  cursors = [];
  runList.refresh();
}

export function showOlder() {
  const last = runList.value?.runs.at(-1);
  if (last) cursors.push(last.id);
  return runList.refresh();
}

export function showNewer() {
  cursors.pop();
  return runList.refresh();
}

/** Groups runs by conversation. Both the groups and their runs are newest first. @param {RunSummary[]} runs */
export function byConversation(runs) {
  return Map.groupBy(runs, conversationKey);
}

/** @param {RunSummary} run */
export function conversationKey({ id, team, user, session }) {
  return session ? JSON.stringify([team, user, session]) : id;
}
