// The requests that start and change runs.

import { hasStatus, request, send } from "../lib/api.js";
import { encodeUploads } from "../lib/files.js";
import { linkTo } from "../lib/links.js";
import { me } from "./account.js";
import { runList } from "./run_list.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { Run } from "./run.js" */

/** The stops after which a fork can take one more turn. A limit would stop it again at once. */
const STOPS_THAT_A_FORK_PASSES = ["text", "source", "handoff", "tool"];

/** Messages are sent one after another, which keeps their order and holds only one connection. */
let lastMessage = Promise.resolve();

function newSession() {
  const bytes = crypto.getRandomValues(new Uint8Array(12));
  return `web-${Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

/** @param {string} id */
function openRun(id) {
  location.hash = linkTo("run", id);
  runList.refresh();
}

/**
 * @param {string} team @param {string} task @param {File[]} files
 * @param {Record<string, string>} [variables]
 */
export async function startConversation(team, task, files, variables) {
  const body = { team, task, variables, session: newSession(), files: await encodeUploads(files) };
  openRun((await send("POST", "v1/runs", body)).id);
}

/**
 * Starts a fork as a conversation of its own, and opens it.
 * @param {Run} run @param {{ at: number, say?: string, speaker?: string, task?: string }} options
 */
export async function fork(run, options) {
  openRun((await send("POST", `${run.path}/fork`, { ...options, session: newSession() })).id);
}

/** Whether a reply would start afresh, as the run has no session and cannot go on. @param {Run} run */
export function isDeadEnd({ detail, isActive }) {
  return !detail.session && !isActive && !STOPS_THAT_A_FORK_PASSES.includes(detail.status);
}

/**
 * Sends a message, which joins the latest run if that is going, and otherwise starts the next.
 * @param {Conversation} conversation @param {string} text @param {File[]} files
 */
export function reply(conversation, text, files) {
  const sending = lastMessage.then(() => deliver(conversation, text, files));
  lastMessage = sending.catch(() => {});
  return conversation.showWhileSending(text, sending);
}

/** @param {Conversation} conversation @param {string} text @param {File[]} files */
async function deliver(conversation, text, files) {
  const run = conversation.latest;
  if (run.isActive) {
    if (files.length > 0) throw new Error("files can be sent once the team has finished");
    try {
      await send("POST", `${run.path}/messages`, { content: text });
      return;
    } catch (error) {
      await run.refresh();
      if (!hasStatus(error, 409) || run.isActive) throw error;
      // A new run would overtake this one, or undo a cancellation.
      if (run.questions.length > 0 || run.canResume) {
        throw new Error("the team stopped before it read your message, which is back in the box");
      }
    }
  }
  await followUp(conversation, text, files);
}

/** @param {Conversation} conversation @param {string} task @param {File[]} files */
async function followUp(conversation, task, files) {
  const run = conversation.latest;
  const { team, session, user, readers, finished } = run.detail;
  if (isDeadEnd(run)) return startConversation(team, task, files);
  if (!session) {
    if (files.length > 0) throw new Error("this chat can take files from its next message on");
    return fork(run, { at: (finished?.turns ?? 0) + 1, say: task });
  }
  // An admin may continue somebody else's conversation, which stays theirs.
  const owner = user && user !== me.value?.user ? user : undefined;
  const body = { team, task, session, user: owner, files: await encodeUploads(files) };
  await send("POST", "v1/runs", body);
  await conversation.loaded.refresh();
  runList.refresh();
  if (readers.length > 0) await setReaders(conversation.latest, readers);
}

/** @param {Run} run @param {string[]} users */
async function setReaders(run, users) {
  await send("PUT", `${run.path}/readers`, { users });
  run.detail.readers = users;
}

/** @param {Conversation} conversation @param {string[]} users */
export async function share(conversation, users) {
  while (conversation.earlierId) await conversation.readEarlier();
  for (const run of conversation.ownRuns) await setReaders(run, users);
}

/** @param {Conversation} conversation */
export async function deleteConversation({ latest }) {
  const query = latest.detail.session ? "?session=true" : "";
  await request(latest.path + query, { method: "DELETE" });
  location.hash = "";
  await runList.refresh();
}

/** Posts to one of a run's routes, and then reads what has come of it. @param {Run} run @param {string} route @param {object} [body] */
export async function command(run, route, body) {
  try {
    await send("POST", `${run.path}/${route}`, body);
  } finally {
    await run.refresh();
    runList.refresh();
  }
}
