import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import {
  Agent,
  load,
  NotFoundError,
  RunError,
  stop,
  Team,
  TeamError,
  tool,
  UsageError,
} from "folkmoot";
import { z } from "zod";
import { calling, collect, folderWith, newHost, says, speakers, teamWithTool } from "./support.js";

test("a run gives its messages, its stop and its usage, and is stored", async (t) => {
  const { host } = newHost(t);
  const model = () => ({ text: "Fine.\nDONE", usage: { inputTokens: 7, outputTokens: 2 } });
  const team = new Team([says("Ann", "Draft."), new Agent("Bob", { model })], {
    stop: stop.any(stop.marker("DONE", { from: "Bob" }), stop.timeout(60_000)),
    host,
  });
  const result = await team.run("Write.", { user: "eve" });
  assert.deepEqual(speakers(result), ["Ann", "Bob"]);
  assert.deepEqual([result.stop.kind, result.turns], ["text", 2]);
  assert.deepEqual(result.usage, { inputTokens: 7, outputTokens: 2 });

  const [summary] = await host.runs({ user: "eve" });
  assert.deepEqual([summary.id, summary.team, summary.task], [result.id, "Ann, Bob", "Write."]);
  assert.ok(summary.started.getTime() > 0);
  assert.deepEqual((await host.result(result.id)).messages, result.messages);
  await assert.rejects(host.readFile(result.id, "none.txt"), NotFoundError);
  await host.delete(result.id);
  await assert.rejects(host.result(result.id), NotFoundError);
});

test("the host takes every stop condition, and settings in camel case", async (t) => {
  const { host } = newHost(t);
  const ann = new Agent("Ann", {
    model: () => "",
    tools: { work: tool({ description: "Works." }, () => "") },
    handoffs: ["user"],
    maxToolRounds: 2,
    maxToolOutput: 4096,
    context: { last: 3 },
  });
  const counts = [stop.messages, stop.tokens, stop.inputTokens, stop.outputTokens];
  const every = stop.all(
    ...counts.map((condition) => condition(9)),
    ...[stop.text("a"), stop.timeout("5m"), stop.source("Ann"), stop.reply(), stop.reply("Ann")],
    ...[stop.handoff("user"), stop.tool("work"), stop.call("work")],
  );
  const team = new Team([ann], { stop: every, code: { keepVariables: false }, host });
  assert.equal(await team.check(), team);
  await assert.rejects(new Team([ann], { maxTurnz: 1, host }).check(), /max_turnz/);
});

test("a selector, a graph and `until` decide who speaks", async (t) => {
  const { host } = newHost(t);
  const agents = [says("Ann", "yes"), says("Bob", "b"), says("Cy", "c")];
  const order = async (options) =>
    speakers(await new Team(agents, { ...options, host }).run("Go."));

  const selector = ({ chat }) => ({ user: "Cy", Cy: "Ann" })[chat.last.source] ?? { end: true };
  assert.deepEqual(await order({ selector }), ["Cy", "Ann"]);
  assert.deepEqual(await order({ selector: { model: () => "Bob" }, maxTurns: 1 }), ["Bob"]);
  const edges = [
    { from: "Ann", to: "Bob", when: async ({ text }) => text === "no" },
    { from: "Ann", to: "Cy", when: "yes" },
  ];
  assert.deepEqual(await order({ edges }), ["Ann", "Cy"]);
  assert.deepEqual(await order({ until: (chat) => chat.last.text === "b" }), ["Ann", "Bob"]);
});

test("a team can be a member, and an agent can be a tool", async (t) => {
  const { host } = newHost(t);
  const helper = new Agent("Helper", { description: "Helps.", model: () => "42" });
  const model = (request) => {
    const [parameter] = request.tools[0].parameters.required;
    return calling("Helper", { [parameter]: "What is it?" })(request);
  };
  const inner = new Team([new Agent("Ann", { model, tools: [helper] })], {
    name: "Desk",
    maxTurns: 1,
  });
  const result = await new Team([inner], { maxTurns: 1, host }).run("Ask.");
  assert.match(result.answer, /42/);
  assert.deepEqual(result.messages.find(({ source }) => source === "Ann").within, ["Desk"]);
});

test("a session continues a conversation, and files are attached", async (t) => {
  const { host } = newHost(t);
  const model = ({ messages }) => messages.map(({ text }) => text).join(" ");
  const team = new Team([new Agent("Ann", { model, tools: ["run_code"] })], { maxTurns: 1, host });
  const path = join(folderWith({ "b.txt": "two" }), "b.txt");
  const first = await team.run("First.", { session: "s", files: { "a.txt": Buffer.from("one") } });
  const second = await team.run("Second.", { session: "s", files: [path] });
  assert.match(second.answer, /First.*a\.txt.*Second.*b\.txt/s);
  assert.equal(String(await host.readFile(first.id, "a.txt")), "one");
});

test("approvals are answered at once, or by resuming", async (t) => {
  const { host } = newHost(t);
  let calls = 0;
  const team = teamWithTool(() => `call ${++calls}`, { approve: ["work"], host });
  assert.equal((await team.run("Go.", { onQuestion: async () => true })).answer, "call 1");
  const denied = await team.run("Go.", { onQuestion: () => ({ deny: "not today" }) });
  assert.match(denied.answer, /not today/);

  const waiting = await team.run("Go.");
  assert.deepEqual([waiting.stop.kind, waiting.questions[0].tool], ["waiting", "work"]);
  const run = team.resumeStream(waiting.id, { answers: { [waiting.questions[0].id]: true } });
  assert.equal((await collect(run)).at(-1).type, "run_finished");
  assert.deepEqual(
    run.result.messages.map(({ text }) => text),
    ["Go.", "call 2"],
  );
  await assert.rejects(team.resume(waiting.id, { answer: true }), UsageError);

  assert.equal((await team.replay(waiting.id)).answer, "call 2");
  assert.equal(calls, 2);
  const other = new Team([says("Bob", "No.")], { maxTurns: 1, host });
  await assert.rejects(other.replay(waiting.id), RunError);

  const abandoned = await team.run("Go.");
  await host.cancel(abandoned.id);
  assert.equal((await host.result(abandoned.id)).stop.kind, "cancelled");
});

test("structured output is checked, and converted by a Standard Schema", async (t) => {
  const { host } = newHost(t);
  const run = (output) => {
    const model = ({ outputSchema }) => JSON.stringify({ [outputSchema.required[0]]: "Oslo" });
    return new Team([new Agent("Ann", { model, output })], { maxTurns: 1, host }).run("Where?");
  };
  const plain = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };
  assert.deepEqual((await run(plain)).output, { city: "Oslo" });
  const length = z.object({ city: z.string().transform(async (city) => city.length) });
  assert.deepEqual((await run(length)).output, { city: 4 });
  const picky = z.object({ city: z.string().refine((city) => city === "Rome", "not Rome") });
  await assert.rejects(run(picky), { name: "RunError", message: /city: not Rome/ });
});

test("a team file is loaded with the program's tools, and can be inside a team", async (t) => {
  const { host } = newHost(t);
  const folder = folderWith({
    "team.toml": `name = "shop"
      max_turns = 1
      models.default = { provider = "scripted", script = "script.toml" }
      agents = [{ name = "Ann", tools = ["count"] }]`,
    "script.toml": `replies = [
      { agent = "Ann", calls = [{ name = "count", arguments = {} }] },
      { agent = "Ann", text = "Counted." },
    ]`,
    "other.toml": 'replies = [{ agent = "Ann", text = "Other." }]',
  });
  let calls = 0;
  const tools = { count: tool({ description: "Counts." }, () => ++calls) };
  const team = await load(folder, { tools, host });
  assert.deepEqual([team.name, (await team.run("Go.")).answer], ["shop", "Counted."]);
  await new Team([team], { maxTurns: 1, host }).run("Go.");
  assert.equal(calls, 2);
  const replaced = await host.load(folder, { tools, model: `scripted/${folder}/other.toml` });
  assert.equal((await replaced.run("Go.")).answer, "Other.");
  assert.throws(() => new Team([replaced]), TeamError);
  await assert.rejects(host.load(folder), TeamError);
});

test("a slip in the options gets an error that names it", async () => {
  const ann = says("Ann", "");
  const unnamed = tool({ description: "" }, () => "");
  assert.throws(() => new Team(ann), /`agents` is an array/);
  assert.throws(() => new Team(["Ann"]), /Agents and Teams, not a string/);
  assert.throws(() => new Team([ann], { stop: () => true }), /`until` takes a function/);
  assert.throws(() => new Team([ann], { hooks: [() => {}] }), /names its points/);
  assert.throws(() => new Agent("Ann", "Be brief."), /a name and options/);
  assert.throws(() => new Agent("Ann", { model: "gpt" }), /provider\/name/);
  assert.throws(() => new Agent("Ann", { tools: [unnamed] }), /has no name/);
  assert.throws(() => new Agent("Ann", { tools: { plain() {} } }), /what tool\(\) returns/);
  const parameters = { sku: z.string() };
  assert.throws(() => tool({ description: "", parameters }, () => ""), /not a JSON Schema/);
  await assert.rejects(new Team([ann]).run("Go.", { sesion: "s" }), /no option `sesion`/);
  await assert.rejects(new Team([ann]).run({ task: "Go." }), /a task is a string/);
});
