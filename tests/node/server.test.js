import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { connect, NotFoundError, Team, TeamError, UsageError } from "folkmoot";
import { collect, command, folderWith, says } from "./support.js";

const token = "a-token-for-the-tests";
const folder = folderWith({
  "desk/team.toml": `max_turns = 1
    models.default = { provider = "scripted", script = "script.toml" }
    agents = [{ name = "Ann", tools = ["Helper"], approve = ["Helper"] }]
    subagents = [{ name = "Helper", description = "Helps." }]`,
  "desk/script.toml": `replies = [
      { agent = "Ann", calls = [{ name = "Helper", arguments = { task = "Count." } }] },
      { agent = "Helper", text = "12" },
      { agent = "Ann", text = "We have 12." },
    ]`,
});
let server;
let url;
let host;

before(async () => {
  const env = { ...process.env, FOLKMOOT_TOKEN: token, FOLKMOOT_STORE: join(folder, "runs.db") };
  server = spawn(command, ["serve", folder, "--listen", "127.0.0.1:0"], { env });
  url = await new Promise((resolve, reject) => {
    let printed = "";
    const read = (chunk) => {
      printed += chunk;
      const match = printed.match(/(http:\/\/127\.0\.0\.1:\d+)\D/);
      if (match) resolve(match[1]);
    };
    server.stdout.on("data", read);
    server.stderr.on("data", read);
    server.on("close", () => reject(new Error(printed)));
  });
  host = connect(url, { token });
});

after(async () => {
  await host?.close();
  if (server.kill()) await once(server, "exit");
});

test("a served team streams, with its approval answered at once", async () => {
  const team = await host.load("desk");
  const run = team.stream("How many?", { onQuestion: ({ tool }) => tool === "Helper" });
  const events = await collect(run);
  assert.deepEqual([events[0].type, events.at(-1).type], ["run_started", "run_finished"]);
  assert.equal(events.find(({ type }) => type === "tool_result").content, "12");
  assert.equal(run.result.answer, "We have 12.");
});

test("a served run waits, is resumed, and is stored", async () => {
  const team = await host.load("desk");
  const waiting = await team.run("How many?", { user: "eve" });
  assert.deepEqual([waiting.stop.kind, waiting.questions[0].kind], ["waiting", "approval"]);
  const result = await team.resume(waiting.id, { answer: true });
  assert.deepEqual([result.messages[0].text, result.answer], ["How many?", "We have 12."]);
  assert.deepEqual(
    (await host.runs({ user: "eve" })).map(({ id }) => id),
    [result.id],
  );
  assert.deepEqual((await host.result(result.id)).messages, result.messages);
  await assert.rejects(host.result("0123456789abcdef0123"), NotFoundError);
});

test("a wrong token, an unknown team and a team of the program's are refused", async () => {
  const stranger = connect(new URL(url), { token: "wrong" });
  await assert.rejects(stranger.load("desk"), { name: "UsageError", message: /401/ });
  await stranger.close();
  await assert.rejects(host.load("nobody"), TeamError);
  await assert.rejects(new Team([says("Ann", "")], { host }).run("Go."), UsageError);
});
