import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import { test } from "node:test";
import {
  Agent,
  agent,
  getShared,
  hook,
  image,
  Model,
  RunError,
  selector,
  setShared,
  Team,
  ToolError,
  tool,
  withImages,
} from "folkmoot";
import { z } from "zod";
import { calling, collect, newHost, says, speakers, teamWithTool } from "./support.js";

test("the plugin SDK's roles work in a program, with state, a model and tools", async (t) => {
  const { host } = newHost(t);
  const add = tool(
    { name: "add", description: "Adds.", parameters: { step: { type: "integer", default: 5 } } },
    async ({ step }, { caller }) => {
      setShared("total", getShared("total") + step);
      return caller;
    },
  );
  const takeTurn = agent(async ({ chat, ask, callTool }) => {
    chat.setState("turns", (chat.getState("turns") ?? 0) + 1);
    const caller = await callTool("add");
    await assert.rejects(callTool("missing"), ToolError);
    return [caller, await ask("Well?"), chat.getState("turns"), getShared("total")].join(" ");
  });
  const select = selector(async ({ ask, explain }) => {
    explain("asked");
    return await ask("Who?");
  });
  const result = await new Team([new Agent("Ann", { takeTurn, tools: [add] }), says("Bob", "")], {
    model: ({ messages }) => ({ "Who?": "Ann", "Well?": "Yes." })[messages.at(-1).text],
    selector: { select, allowRepeat: true },
    state: { total: 1 },
    maxTurns: 2,
    host,
  }).run("Go.");
  assert.deepEqual(
    result.messages.map(({ text }) => text),
    ["Go.", "Ann Yes. 1 6", "Ann Yes. 2 11"],
  );
  assert.equal(result.events.find(({ type }) => type === "speaker_selected").reason, "asked");
});

test("runs at the same time each keep their caller's context and their own shared state", async (t) => {
  const { host } = newHost(t);
  const user = new AsyncLocalStorage();
  const names = Array.from({ length: 20 }, (_, index) => `user ${index}`);
  const arrivals = new EventTarget();
  const allArrived = once(arrivals, "all");
  let count = 0;
  const body = async () => {
    setShared("name", user.getStore());
    if (++count === names.length) arrivals.dispatchEvent(new Event("all"));
    await allArrived;
    return getShared("name");
  };
  const team = teamWithTool(body, { host });
  const results = await Promise.all(names.map((name) => user.run(name, () => team.run("Go."))));
  assert.deepEqual(
    results.map(({ answer }) => answer),
    names,
  );
});

test("hooks rewrite, block, answer and end", async (t) => {
  const { host } = newHost(t);
  const run = (point, intercept) =>
    teamWithTool(() => "quiet", { hooks: [hook(point, intercept)], host }).run("Go.");
  const louder = async ({ texts, tool }) => ({ rewrite: [`${tool} ${texts[0].toUpperCase()}`] });
  assert.equal((await run(["after_tool"], louder)).answer, "work QUIET");
  assert.match((await run("before_tool", () => ({ block: "closed" }))).answer, /closed/);
  assert.equal(
    (await run("before_turn", ({ chat }) => ({ answer: chat.last.text }))).answer,
    "Go.",
  );
  assert.equal((await run("before_model", () => ({ end: "enough" }))).stop.kind, "hook");
  assert.equal((await run("after_turn", () => {})).answer, "quiet");
  assert.throws(() => hook("before_lunch", () => {}), /before_turn/);
});

test("a model function streams, calls tools and gets OpenAI's form of the request", async (t) => {
  const { host } = newHost(t);
  let body;
  async function* model(request) {
    body = request.toOpenAI();
    if (request.messages.length === 1) {
      yield { calls: [{ name: "echo", arguments: '{"text":"hi"}' }] };
    } else {
      yield* ["One ", "two."];
    }
  }
  const parameters = { text: { type: "string" } };
  const echo = tool({ description: "Echoes.", parameters }, ({ text }) => text);
  const ann = new Agent("Ann", { instructions: "Be brief.", model, tools: { echo } });
  const run = new Team([ann], { maxTurns: 1, host }).stream("Go.");
  const fragments = (await collect(run)).filter(({ type }) => type === "text_delta");
  assert.deepEqual(
    fragments.map(({ text }) => text),
    ["One ", "two."],
  );
  assert.equal(run.result.answer, "One two.");
  const [system, , { tool_calls: calls }, result] = body.messages;
  assert.match(system.content, /Be brief/);
  assert.deepEqual(calls[0].function, { name: "echo", arguments: '{"text":"hi"}' });
  assert.deepEqual(result, { role: "tool", tool_call_id: calls[0].id, content: "hi" });
  assert.equal(body.tools[0].function.name, "echo");
});

test("a failed model falls back, or fails a run that can be resumed", async (t) => {
  const { host } = newHost(t);
  let isDown = true;
  const flaky = () => {
    if (isDown) throw new Error("no service");
    return "Back.";
  };
  const teamOf = (model) => new Team([new Agent("Ann")], { model, maxTurns: 1, host });
  const spare = teamOf(new Model(flaky, { fallbacks: [() => "Spare."] }));
  assert.equal((await spare.run("Go.")).answer, "Spare.");

  const error = await teamOf(flaky)
    .run("Go.")
    .catch((thrown) => thrown);
  assert.ok(error instanceof RunError);
  assert.match(error.result.stop.detail, /no service/);
  isDown = false;
  assert.equal((await teamOf(flaky).resume(error.runId)).answer, "Back.");
});

test("an exception costs its call, and is logged with its stack", async (t) => {
  const { host, logged } = newHost(t);
  const broken = await teamWithTool(() => null.length, { host }).run("Go.");
  assert.match(broken.answer, /TypeError: Cannot read/);
  assert.match(logged[0].message, /`work` failed/);
  assert.match(logged[0].thrown.stack, /functions\.test\.js/);

  const expected = () => Promise.reject(new ToolError("sold out"));
  assert.match((await teamWithTool(expected, { host }).run("Go.")).answer, /sold out/);
  assert.equal(logged.length, 1);

  const agents = [says("Ann", "a"), says("Bob", "b")];
  const result = await new Team(agents, { selector: () => 7, maxTurns: 1, host }).run("Go.");
  assert.deepEqual(speakers(result), ["Ann"]);
  assert.match(logged[1].thrown.message, /a selector returns/);
});

test("a lone surrogate or a value with no JSON form costs at most its call", async (t) => {
  const { host } = newHost(t);
  const answer = async (body) => (await teamWithTool(body, { host }).run("Go \ud83d")).answer;
  const circle = {};
  circle.next = circle;
  assert.equal(await answer(() => "a\ud83d \\ud83d \\\udc00 😀"), "a\ufffd \\ud83d \\\ufffd 😀");
  assert.match(await answer(() => Promise.reject(new Error("b\udc00"))), /b\ufffd/);
  assert.match(await answer(() => Promise.reject(Object.create(null))), /null prototype/);
  assert.match(await answer(() => 1n), /BigInt/);
  assert.match(await answer(() => circle), /circular/);
  assert.match(await answer(() => setShared("key", 1n)), /BigInt/);

  const ann = new Agent("Ann", { model: calling("work", { count: 1n }) });
  await assert.rejects(new Team([ann], { host }).run("Go."), /BigInt/);
  await assert.rejects(new Team([ann], { state: circle, host }).run("Go."), /circular/);
  assert.equal(await answer(() => "still here"), "still here");
});

test("a function that hangs meets its timeout, and its signal is aborted", async (t) => {
  const { host, logged } = newHost(t);
  let given;
  const hang = (_, { signal }) => {
    given = signal;
    return new Promise(() => {});
  };
  const work = tool({ description: "Hangs.", timeout: 50 }, hang);
  const ann = new Agent("Ann", { model: calling("work"), tools: { work } });
  const result = await new Team([ann], { maxTurns: 1, host }).run("Go.");
  assert.match(result.answer, /`timeout` of 50ms/);
  assert.deepEqual([given.aborted, logged], [true, []]);
});

test("a run tells its functions the user, and takes state and variables", async (t) => {
  const { host } = newHost(t);
  const seen = [];
  const watch = hook("before_model", ({ chat, texts }) => {
    seen.push([chat.user, chat.session, texts[0]]);
  });
  const work = tool({ description: "Works." }, (_, call) => [
    call.user,
    call.session,
    getShared("cart"),
  ]);
  const ann = new Agent("Ann", {
    instructions: "Serve {firstName}.",
    model: calling("work"),
    tools: { work },
  });
  const team = new Team([ann], { hooks: [watch], variables: { firstName: {} }, maxTurns: 1, host });
  const options = {
    user: "ada",
    session: "s",
    state: { cart: 1 },
    variables: { firstName: "Ada" },
  };
  assert.equal((await team.run("Go.", options)).answer, '["ada","s",1]');
  assert.deepEqual(seen[0], ["ada", "s", "Serve Ada."]);
});

test("a tool takes a zod schema, and a tool and an agent give images", async (t) => {
  const { host } = newHost(t);
  const gif = image(Buffer.from("GIF89a\x01\0\x01\0\0\0\0;", "latin1"), "image/gif");
  const parameters = z.object({ title: z.string().transform((title) => title.toUpperCase()) });
  const draw = tool({ description: "Draws.", parameters }, ({ title }) => withImages(title, [gif]));
  const ann = new Agent("Ann", { model: calling("draw", { title: "map" }), tools: { draw } });
  const bob = new Agent("Bob", { takeTurn: () => withImages("Mine.", [gif]) });
  const { messages, images } = await new Team([ann, bob], { maxTurns: 2, host }).run("Go.");
  assert.match(messages[1].text, /^MAP/);
  assert.deepEqual([images, messages[2].images], [[{ ...gif }], [{ ...gif }]]);
});
