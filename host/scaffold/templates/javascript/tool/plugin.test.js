import assert from "node:assert/strict";
import { test } from "node:test";
import { shout } from "./plugin.js";

test("it shouts", () => {
  assert.equal(shout({ text: "ha", times: 2 }), "HAHA");
  assert.throws(() => shout({ text: "" }), /nothing to say/);
});
