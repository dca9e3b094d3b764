// All three roles, written against the bare WIT. python/bare.py does the same.

import { ModelRequest } from "folkmoot:plugin/host@1.0.0";
import { info } from "folkmoot:plugin/log@1.0.0";

/** @type {(parts: import("folkmoot:plugin/types@1.0.0").Part[]) => string} */
const textOf = (parts) => parts.map((part) => (part.tag === "text" ? part.val : "")).join("");

/** @type {typeof import("folkmoot:plugin/tools@1.0.0")} */
export const tools = {
  definitions() {
    const parameters = JSON.stringify({ type: "object", properties: { text: { type: "string" } } });
    return [{ name: "shout", description: "Says it loudly.", parameters, extensions: [] }];
  },
  run(call) {
    return [{ tag: "text", val: JSON.parse(call.arguments()).text.toUpperCase() }];
  },
};

/** @type {typeof import("folkmoot:plugin/selector@1.0.0")} */
export const selector = {
  select(selection) {
    if (selection.getChat().messageCount() > 2) return { tag: "end" };
    selection.explain("the last in line");
    return { tag: "speak", val: selection.candidates().slice(-1) };
  },
};

/** @type {typeof import("folkmoot:plugin/agent@1.0.0")} */
export const agent = {
  takeTurn(turn) {
    const chat = turn.getChat();
    const count = JSON.parse(chat.getState("turns") ?? "0") + 1;
    chat.setState("turns", JSON.stringify(count));
    info(`turn ${count}`);
    const request = new ModelRequest();
    request.addTranscript();
    const loud = turn.callTool("shout", JSON.stringify({ text: textOf(turn.ask(request)) }));
    return [{ tag: "text", val: `${count}: ` }, ...loud];
  },
};
