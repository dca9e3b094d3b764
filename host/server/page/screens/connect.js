// The screens before and after a sign-in to an MCP server.

import { get, runPath, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { linkTo } from "../lib/links.js";
import { redraw } from "../lib/redraw.js";
import { Resource } from "../lib/resource.js";
import { actionButton, placeholder } from "../parts/controls.js";
import { sheet } from "../parts/frame.js";
import { beginSignIn, finishSignIn, signInPath } from "../state/mcp_sign_in.js";

/** @import { Screen } from "../main.js" */

const TITLE = "Sign in to an MCP server";

/** @param {string} id @returns {Screen} */
export function connectScreen(id) {
  /** @type {Resource<{ name: string, host: string }>} */
  const server = new Resource(() => get(signInPath(id)));
  const content = () => {
    if (!server.value) return { title: TITLE, body: sheet(placeholder(server)) };
    const { name, host } = server.value;
    const body = sheet(
      h("p", {}, "Your chats will use ", h("code", {}, name), ` at ${host} in your name.`),
      h(
        "div",
        { class: "row" },
        actionButton("Sign in", id, () => beginSignIn(id), { class: "primary" }),
      ),
    );
    return { title: TITLE, body };
  };
  return { content, refresh: () => server.refresh() };
}

/** Finishes the sign-in, and goes back to the chat that asked for it. @returns {Screen} */
export function connectedScreen() {
  const query = location.hash.slice("#connected/".length);
  let status = "Signing in…";
  const finish = async () => {
    const { name, asked } = await finishSignIn(query);
    status = `You are signed in to ${name}. If a chat waits for that, tell it that you are done.`;
    if (!asked) return;
    const path = `${runPath(asked.run)}/questions/${encodeURIComponent(asked.question)}`;
    // If the answer is refused, the question is still there in the chat.
    await send("POST", path, { kind: "approve" }).catch(() => {});
    location.replace(linkTo("run", asked.run));
  };
  finish()
    .catch((error) => (status = sentence(error.message)))
    .finally(redraw);
  return { content: () => ({ title: TITLE, body: sheet(h("p", { role: "status" }, status)) }) };
}
