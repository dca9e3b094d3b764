// A clerk checks the stock and places an order, which the program must approve.
// The replies are scripted, so this needs no key. For a real model, set MODEL to "provider/name".

import { Agent, stop, Team, tool } from "folkmoot";

const stock = new Map([["A-7", 12]]);

const inStock = tool(
  { description: "Counts the units in stock.", parameters: { sku: { type: "string" } } },
  async ({ sku }) => stock.get(sku) ?? 0,
);

const order = tool(
  {
    description: "Orders units of an item.",
    parameters: { sku: { type: "string" }, units: { type: "integer", minimum: 1 } },
  },
  async ({ sku, units }) => {
    const left = (stock.get(sku) ?? 0) - units;
    if (left < 0) throw new Error(`There are too few of ${sku}.`);
    stock.set(sku, left);
    return { left };
  },
);

const clerk = new Agent("Clerk", {
  instructions: "Check the stock before you order.",
  tools: { inStock, order },
  approve: ["order"],
});

const team = new Team([clerk], {
  model: process.env.MODEL ?? "scripted/script.toml",
  folder: new URL(".", import.meta.url),
  stop: stop.reply("Clerk"),
});

const run = team.stream("Order 3 of A-7.", {
  onQuestion: (question) => question.kind === "approval" && question.tool === "order",
});
for await (const event of run) {
  if (event.type === "tool_result") console.log(`${event.name} returned ${event.content}`);
}
console.log(run.result.answer);
