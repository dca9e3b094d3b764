// Uses every role and every feature of the SDK. plugin.py and plugin.c do the same.

import { agent, getShared, log, selector, setShared, settings, type Turn, tool } from "folkmoot";

export const echo = tool(
  { description: "Says who called.", parameters: { text: { type: "string" } } },
  ({ text }, { caller, user, session, idempotencyKey }) => {
    if (text.length === 0) throw new Error("no text");
    const context = { settings: settings(), shared: getShared("note") };
    return { text, caller, user, session, keyed: idempotencyKey !== "", ...context };
  },
);

export const choose = selector(({ chat, candidates, explain, ask }) => {
  const [last] = chat.messages(-1);
  explain(`after ${last.source}`);
  if (last.turn === 0) return candidates.slice(-1);
  if (last.turn === 1) {
    const messages = [{ role: "user", text: "Who is next?" }] as const;
    const reply = ask({ instructions: "Give a number.", messages });
    return { narrow: [chat.members[Number(reply)].name] };
  }
  return { end: true };
});

export default agent((turn: Turn) => {
  if (turn.chat.getState<boolean>("spoke")) throw new Error("once is enough");
  turn.chat.setState("spoke", true);
  setShared("note", [1]);
  console.log(`${turn.chat.user}/${turn.chat.session}:`, turn.name, "has", turn.tools[0].name);
  try {
    turn.callTool("echo", { text: "" });
  } catch (error) {
    log.warn((error as Error).message);
  }
  const messages = [
    { role: "user", text: "a" },
    { role: "assistant", text: "b" },
    { role: "user", text: "c" },
  ] as const;
  return turn.callTool("echo", { text: turn.ask({ messages, tools: true }) });
});
