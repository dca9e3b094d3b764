// Signs the person in to an MCP server. The tab leaves for that, and remembers why in its storage.

import { send } from "../lib/api.js";

const PENDING_ITEM = "mcp-sign-in";

/** @typedef {{ run: string, question: string }} Asked The question that the sign-in is to answer. */

/** @param {string} server */
export const signInPath = (server) => `v1/mcp-servers/${encodeURIComponent(server)}/sign-in`;

/** @param {string} server The server's id. @param {Asked} [asked] */
export async function beginSignIn(server, asked) {
  const { url } = await send("POST", signInPath(server));
  sessionStorage.setItem(PENDING_ITEM, JSON.stringify({ server, asked }));
  location.assign(url);
}

/** @param {string} query @returns {Promise<{ name: string, asked?: Asked }>} */
export async function finishSignIn(query) {
  const pending = JSON.parse(sessionStorage.getItem(PENDING_ITEM) ?? "null");
  if (!pending) throw new Error("this tab began no sign-in");
  sessionStorage.removeItem(PENDING_ITEM);
  const { name } = await send("PUT", signInPath(pending.server), { query });
  return { name, asked: pending.asked };
}
