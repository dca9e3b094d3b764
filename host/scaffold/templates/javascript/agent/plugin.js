import { agent } from "folkmoot";

/** Calls the agent's model, and numbers the replies. */
export const takeTurn = agent((turn) => {
  const count = Number(turn.chat.getState("count") ?? 0) + 1;
  turn.chat.setState("count", count);
  return `${count}. ${turn.ask()}`;
});
