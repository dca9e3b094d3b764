import assert from "node:assert/strict";
import { test } from "node:test";
import { FakeChat } from "folkmoot/testing";
import { takeTurn } from "./plugin.js";

test("it numbers its answers", () => {
  const chat = new FakeChat(["ann"], "Begin.").reply("Yes.").reply("No.");
  assert.equal(takeTurn(chat.turn("ann")), "1. Yes.");
  assert.equal(takeTurn(chat.turn("ann")), "2. No.");
});
