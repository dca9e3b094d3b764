// Forks, messages to a running chat, and the planner's settings.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Agent, stop, Team } from "folkmoot";
import { collect, newHost, says } from "./support.js";

const texts = (result) => result.messages.map((message) => message.text);

test("a fork keeps the earlier turns, and calls functions only for its own", async (context) => {
  const { host } = newHost(context);
  const taken = [];
  const takeTurn = ({ chat }) => {
    taken.push(chat.messages().length);
    return `after ${chat.last.text}`;
  };
  const members = [new Agent("Ann", { takeTurn }), new Agent("Bob", { takeTurn })];
  const team = new Team(members, { maxTurns: 2, host });
  const source = await team.run("go");
  const fork = await team.fork(source.id, { at: 2, say: "wait", speaker: "Ann" });
  assert.deepEqual(texts(fork), ["go", "after go", "wait", "after wait"]);
  assert.deepEqual([fork.messages.at(-1).source, taken], ["Ann", [1, 2, 3]]);

  const events = await collect(team.forkStream(source.id, { at: 2 }));
  assert.equal(events.filter((event) => event.type === "message").length, 1);
  await assert.rejects(team.fork(source.id, { at: 4 }), /turn 1 to 3/);
  await assert.rejects(team.fork(source.id), /missing field `at`/);
});

test("a message can be sent from the loop that reads the events", async (context) => {
  const { host } = newHost(context);
  const takeTurn = ({ chat }) =>
    chat.messages().some(({ text }) => text === "enough")
      ? "DONE"
      : `number ${chat.messages().length}`;
  const options = { stop: stop.text("DONE"), maxTurns: 10_000, host };
  const run = new Team([new Agent("Ann", { takeTurn })], options).stream("go");
  await assert.rejects(run.send("early"), /has not started/);
  for await (const event of run) {
    if (event.type !== "run_started") continue;
    // This lets the run fill its buffers and pause.
    await setTimeout(200);
    await run.send("enough");
  }
  assert.deepEqual(texts(run.result).slice(-2), ["enough", "DONE"]);
  await assert.rejects(run.send("late"), /has ended/);
});

test("a planner has its own model and settings", async (context) => {
  const { host } = newHost(context);
  const planner = { name: "Boss", model: () => "Ask Ann.", approve: true, maxSteps: 3 };
  const waiting = await new Team([says("Ann", "Hi.")], { planner, host }).run("go");
  assert.deepEqual([waiting.stop.kind, waiting.questions[0].source], ["waiting", "Boss"]);
});
