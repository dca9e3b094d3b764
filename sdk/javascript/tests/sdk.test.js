import assert from "node:assert/strict";
import { test } from "node:test";
import { agent, settings, tool } from "folkmoot";
import { FakeChat, tools, withSettings } from "folkmoot/testing";

const greet = tool(
  {
    description: "Greets.",
    parameters: {
      name: { type: "string" },
      mark: { enum: ["!", "."], default: "!" },
      title: { type: "string" },
    },
    optional: ["title"],
  },
  ({ name, mark }, { caller }) => `${settings().greeting} ${name}${mark} ${caller}`,
);

test("a tool is named by its export, and requires what is not optional", () => {
  const [definition, ...others] = tools({ hello: greet, helper() {}, count: 1 });
  assert.deepEqual(
    [definition.name, definition.parameters.required, others],
    ["hello", ["name"], []],
  );
});

test("a tool gets its defaults, its caller and the settings", () => {
  const result = withSettings({ greeting: "Hi" }, () => greet({ name: "bob" }, { caller: "ann" }));
  assert.equal(result, "Hi bob! ann");
  assert.deepEqual(settings(), {});
});

test("an invalid tool or agent is refused", () => {
  const wait = tool({ description: "" }, async () => "");
  assert.throws(() => tools({ wait }), /remove `async` from wait/);
  const named = () => tool({ name: "same", description: "" }, () => "");
  assert.throws(() => tools({ a: named(), b: named() }), /two tools are named `same`/);
  assert.throws(() => tools({ default: greet }), /has no name/);
  assert.throws(() => tools({ a: agent(() => ""), b: agent(() => "") }), /two agents/);
  const whole = { description: "", parameters: { type: "object" } };
  assert.throws(() => tool(whole, () => ""), /`type` is not a JSON Schema/);
});

test("a selector gets the scripted replies", () => {
  const fake = new FakeChat(["ann", "bob"], "Begin.").reply("bob");
  const { ask } = fake.selection();
  assert.equal(ask("Who?"), "bob");
  const messages = [{ role: "user", text: "Who?" }];
  assert.deepEqual(fake.requests, [{ instructions: "", transcript: true, messages, tools: false }]);
  assert.throws(() => ask(), /no reply left/);
});

test("a turn has its model, tools, messages and state", () => {
  const fake = new FakeChat(["ann"], "Begin.").say("ann", "One.").reply("Yes.");
  const add = ({ a, b }) => a + b;
  const { ask, callTool, chat } = fake.turn("ann", { instructions: "Be brief.", tools: { add } });
  assert.equal(ask("Well?"), "Yes.");
  const messages = [{ role: "user", text: "Well?" }];
  assert.deepEqual(fake.requests, [
    { instructions: "Be brief.", transcript: true, messages, tools: false },
  ]);
  assert.equal(callTool("add", { a: 2, b: 3 }), "5");
  assert.deepEqual(
    [-9, -1, 0, 9].map((start) => chat.messages(start).length),
    [2, 1, 2, 0],
  );
  for (const value of [0, [1], undefined]) {
    chat.setState("key", value);
    assert.deepEqual(chat.getState("key"), value);
  }
});
