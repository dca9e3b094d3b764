import assert from "node:assert/strict";
import { test } from "node:test";
import { image, withImages } from "folkmoot";
import { FakeChat, FakeHost } from "folkmoot/testing";
import * as plugin from "./plugin.ts";

const bytes = Uint8Array.of(1, 2, 3);
const picture = image(bytes, "image/png");
const task = withImages("Begin.", [picture]);

test("a tool gets its caller, and can fail", () => {
  const echoed = plugin.echo({ text: "hi" }, { caller: "ann", user: "ada" });
  assert.deepEqual(echoed, { text: "hi", caller: "ann", user: "ada", session: null, keyed: false });
  assert.throws(() => plugin.echo({ text: "" }), /no text/);
});

test("a tool has settings, shared state and a log", () => {
  const host = new FakeHost({ settings: { mask: "*" }, shared: { count: 1 } });
  host.run(() => {
    assert.deepEqual(plugin.configured({}), { mask: "*" });
    assert.deepEqual(plugin.swap({ key: "count", value: 2 }), { was: 1 });
    plugin.report({ text: "hi" });
  });
  assert.deepEqual(host.shared, { count: 2 });
  const levels = ["debug", "info", "warn", "error"];
  assert.deepEqual(
    host.logs,
    levels.map((level) => ({ level, text: "hi" })),
  );
});

test("a tool gets a scripted response", async () => {
  const url = "https://example.com/ask";
  const response = new Response("no", { status: 404, headers: { "x-answer": "because" } });
  const host = new FakeHost().respond(url, response);
  const send = () => host.run(() => plugin.send({ method: "POST", url, body: "well?" }));
  assert.deepEqual(await send(), { status: 404, answer: "because", body: "no" });
  const [request] = host.requests;
  assert.equal(request.headers.get("x-question"), "why");
  assert.equal(await request.text(), "well?");
  await assert.rejects(send(), /no scripted response/);
});

test("a tool returns an image", async () => {
  const url = "https://example.com/picture";
  const response = new Response(bytes, { headers: { "content-type": "image/png" } });
  const result = await new FakeHost().respond(url, response).run(() => plugin.download({ url }));
  assert.deepEqual(result, withImages("downloaded", [picture]));
});

test("the selector asks its model", async () => {
  const chat = new FakeChat(["ann", "bob"], task).reply("0");
  assert.deepEqual(await plugin.choose(chat.selection()), ["bob"]);
  chat.say("bob", "Hello.");
  assert.deepEqual(await plugin.choose(chat.selection()), { narrow: ["ann"] });
  assert.equal(chat.reason, "call 2 after bob");
  assert.deepEqual(chat.requests[0].messages[0].images, [picture]);
});

test("the agent speaks once, with the task's images", async () => {
  const chat = new FakeChat(["ann"], task, { user: "ada", session: "s" }).reply("Yes.");
  const host = new FakeHost();
  const speak = () =>
    host.run(() => plugin.speak(chat.turn("ann", { tools: { echo: plugin.echo } })));
  const message = await speak();
  assert.equal(JSON.parse(message.text).text, "Yes.");
  assert.deepEqual(message.images, [picture]);
  assert.deepEqual(chat.requests[0].messages[2].images, [picture]);
  assert.deepEqual(host.shared, { note: [1] });
  assert.deepEqual(
    host.logs.map(({ text }) => text),
    ["ada/s: ann has echo", "no text"],
  );
  await assert.rejects(speak(), /once is enough/);
});

test("the hook blocks and rewrites", async () => {
  const chat = new FakeChat(["ann"], task);
  const host = new FakeHost({ settings: { mask: "*" } });
  const intercept = (point, text) =>
    host.run(() =>
      plugin.guard(chat.moment(point, { member: "ann", tool: "echo", texts: [text] })),
    );
  assert.equal(await intercept("before_tool", "a secret"), undefined);
  assert.deepEqual(await intercept("before_tool", "please block"), { block: "blocked for ann" });
  assert.deepEqual(await intercept("after_tool", "a secret"), { rewrite: ["a *"] });
});
