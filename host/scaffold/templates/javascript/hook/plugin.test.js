import assert from "node:assert/strict";
import { test } from "node:test";
import { FakeChat } from "folkmoot/testing";
import { guard } from "./plugin.js";

test("only a drop is blocked", () => {
  const chat = new FakeChat(["ann"], "Begin.");
  const check = (sql) => guard(chat.moment("before_tool", { texts: [JSON.stringify({ sql })] }));
  assert.equal(check("SELECT 1"), undefined);
  assert.deepEqual(check("drop table users"), { block: "no table may be dropped" });
});
