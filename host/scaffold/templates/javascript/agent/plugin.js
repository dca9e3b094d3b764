import { agent } from "folkmoot";

/** Asks its model, and numbers its answers. */
export const takeTurn = agent((turn) => {
  const count = Number(turn.chat.getState("count") ?? 0) + 1;
  turn.chat.setState("count", count);
  return `${count}. ${turn.ask()}`;
});
