import assert from "node:assert/strict";
import { test } from "node:test";
import { FakeChat } from "folkmoot/testing";
import { choose } from "./plugin.js";

test("the one named speaks", () => {
  const chat = new FakeChat(["ann", "bob", "cy"], "Begin.");
  assert.equal(choose(chat.selection()), undefined);
  chat.say("ann", "Over to cy.");
  assert.equal(choose(chat.selection()), "cy");
});
