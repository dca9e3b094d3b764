// The plugin that ../README.md specifies.

import {
  agent,
  getShared,
  hook,
  image,
  log,
  selector,
  setShared,
  settings,
  tool,
  withImages,
} from "folkmoot";

const string = { type: "string" } as const;

export const echo = tool(
  {
    description: "Says who called.",
    parameters: { text: { type: "string", description: "What to say back." } },
  },
  ({ text }, { caller, user = null, session = null, idempotencyKey }) => {
    if (!text) throw new Error("no text");
    return { text, caller, user, session, keyed: idempotencyKey !== "" };
  },
);

export const configured = tool({ description: "Returns the settings." }, () => settings());

export const swap = tool(
  { description: "Swaps a shared value.", parameters: { key: string, value: { type: "integer" } } },
  ({ key, value }) => {
    const was = getShared(key) ?? null;
    setShared(key, value);
    return { was };
  },
);

export const report = tool({ description: "Logs.", parameters: { text: string } }, ({ text }) => {
  log.debug(text);
  console.log(text);
  log.warn(text);
  console.error(text);
  return "logged";
});

export const send = tool(
  { description: "Sends a request.", parameters: { method: string, url: string, body: string } },
  async ({ method, url, body }) => {
    const headers = { "x-question": "why" };
    const response = await fetch(url, { method, headers, body: body || null });
    const answer = response.headers.get("x-answer");
    return { status: response.status, answer, body: await response.text() };
  },
);

export const download = tool(
  { description: "Downloads an image.", parameters: { url: string } },
  async ({ url }) => {
    const response = await fetch(url);
    const mediaType = response.headers.get("content-type") ?? "";
    return withImages("downloaded", [image(await response.arrayBuffer(), mediaType)]);
  },
);

function explode(words: string[]): number {
  return words[0].length; // the line that fails
}

export const crash = tool({ description: "Has a bug." }, async () => explode([]));

export const choose = selector(async ({ chat, candidates, explain, ask }) => {
  const calls = (chat.getState<number>("calls") ?? 0) + 1;
  chat.setState("calls", calls);
  explain(`call ${calls} after ${chat.last.source}`);
  if (chat.last.turn === 0) return candidates.slice(-1);
  if (chat.last.turn > 1) return { end: true };
  const [{ images }] = chat.messages();
  const reply = ask({
    instructions: "Give a number.",
    transcript: false,
    messages: [{ role: "user", text: "Who is next?", images }],
  });
  return { narrow: [chat.members[Number(reply)].name] };
});

export const speak = agent(async ({ chat, name, tools, ask, callTool }) => {
  if (chat.getState("spoke")) throw new Error("once is enough");
  chat.setState("spoke", true);
  setShared("note", [1]);
  log.info(`${chat.user}/${chat.session}: ${name} has ${tools[0].name}`);
  try {
    callTool("echo", { text: "" });
  } catch (error) {
    log.warn((error as Error).message);
  }
  const [{ images }] = chat.messages();
  const reply = ask({
    messages: [
      { role: "user", text: "a" },
      { role: "assistant", text: "b" },
      { role: "user", text: "c", images },
    ],
    tools: true,
  });
  return withImages(callTool("echo", { text: reply }), images);
});

export const guard = hook(["before_tool", "after_tool"], async (moment) => {
  if (moment.tool !== "echo") return;
  const [text] = moment.texts;
  if (moment.point === "after_tool") {
    if (!text.includes("secret")) return;
    return { rewrite: [text.replaceAll("secret", () => String(settings().mask))] };
  }
  if (text.includes("please block")) return { block: `blocked for ${moment.member}` };
  if (text.includes("please answer")) return { answer: moment.chat.messages()[0].text };
  if (text.includes("please end")) return { end: "ended" };
  if (text.includes("please fail")) throw new Error("the hook failed");
});
