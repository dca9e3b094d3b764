import assert from "node:assert/strict";
import { test } from "node:test";
import { agent, hook, image, log, settings, tool, withImages } from "folkmoot";
import { FakeChat, FakeHost, tools, withSettings } from "folkmoot/testing";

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
  const named = () => tool({ name: "same", description: "" }, () => "");
  assert.throws(() => tools({ a: named(), b: named() }), /two tools are named `same`/);
  assert.throws(() => tools({ default: greet }), /has no name/);
  assert.throws(() => tools({ a: agent(() => ""), b: agent(() => "") }), /two agents/);
  const guard = () => hook("before_turn", () => {});
  assert.throws(() => tools({ a: guard(), b: guard() }), /two hooks/);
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

/** A Standard Schema that doubles `count`, and refuses a negative one. */
const doubling = (jsonSchema) => ({
  "~standard": {
    vendor: "test",
    jsonSchema: jsonSchema && { input: () => jsonSchema },
    validate: ({ count }) =>
      count < 0
        ? { issues: [{ message: "too small", path: [{ key: "count" }] }] }
        : { value: { count: count * 2 } },
  },
});

test("a library's schema describes the parameters, and prepares the arguments", () => {
  const make = (jsonSchema) =>
    tool({ description: "", parameters: doubling(jsonSchema) }, ({ count }) => count);
  const double = make({ $schema: "dialect", type: "object" });
  assert.deepEqual(tools({ double })[0].parameters, { type: "object" });
  assert.equal(double({ count: 2 }), 4);
  assert.throws(() => double({ count: -1 }), /count: too small/);
  assert.throws(() => make({ type: "string" }), /that of an object/);
  assert.throws(() => make(undefined), /cannot give its JSON Schema/);
});

test("fake hosts that run at once are kept apart", async () => {
  const hosts = ["a", "b"].map((name) => new FakeHost({ settings: { name } }));
  async function logName() {
    await new Promise(setImmediate);
    log.info(settings().name);
  }
  await Promise.all(hosts.map((host) => host.run(logName)));
  assert.deepEqual(
    hosts.map(({ logs }) => logs.map(({ text }) => text)),
    [["a"], ["b"]],
  );
});

test("a scripted response is matched by its URL, and may be an error", async () => {
  const host = new FakeHost()
    .respond("https://example.com/find?q=1", new Response("one"))
    .respond("https://example.com/find", new Error("down"));
  const find = (query) => host.run(() => fetch(`https://example.com/find?q=${query}`));
  await assert.rejects(find(2), /down/);
  assert.equal(await (await find(1)).text(), "one");
});

test("a mistaken image is refused", () => {
  const picture = image(Uint8Array.of(1, 2, 3), "image/png");
  assert.equal(picture.data, "AQID");
  assert.throws(() => image(Uint8Array.of(1)), /needs a media type/);
  assert.throws(() => image([1], "image/png"), /Uint8Array/);
  assert.throws(() => withImages("Look.", picture), /an array/);
  assert.throws(() => new FakeChat(["ann"], ["Look.", picture]), /withImages/);
});
