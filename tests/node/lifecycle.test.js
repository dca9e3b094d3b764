import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, HostError, Team, UsageError } from "folkmoot";
import { bridges, collect, execute, newHost, runModule, teamWithTool } from "./support.js";

const never = () => new Promise(() => {});

function endlessTeam(host) {
  const takeTurn = ({ chat }) => `Message ${chat.last.turn}.`;
  return new Team([new Agent("Ann", { takeTurn })], { maxTurns: 100_000, host });
}

test("an aborted signal cancels the run and throws its reason", async (t) => {
  const { host } = newHost(t);
  const controller = new AbortController();
  const { signal } = controller;
  const reason = new Error("the user left");
  const team = teamWithTool(() => never(controller.abort(reason)), { host });
  await assert.rejects(team.run("Go.", { signal }), reason);
  await assert.rejects(collect(team.stream("Go.", { signal })), reason);
  assert.deepEqual(
    (await host.runs()).map(({ status }) => status),
    ["cancelled"],
  );
});

test("a stream can be left, stopped or cancelled, and is read only once", async (t) => {
  const { host } = newHost(t);
  const team = endlessTeam(host);
  const left = team.stream("Go.");
  assert.throws(() => left.result, UsageError);
  for await (const event of left) if (event.type === "message") break;
  assert.equal((await host.runs())[0].status, "cancelled");
  await assert.rejects(collect(left), /only once/);

  for (const [method, kind] of Object.entries({ stop: "external", cancel: "cancelled" })) {
    const run = team.stream("Go.");
    for await (const event of run) if (event.turn === 2) run[method]();
    assert.equal(run.result.stop.kind, kind);
  }
});

test("if the host dies, each waiting call names its run, and a new host resumes it", async (t) => {
  const { host } = newHost(t);
  let calls = 0;
  const body = () => {
    if (++calls > 2) return "Done.";
    if (calls === 2) process.kill(bridges()[0].pid, "SIGKILL");
    return never();
  };
  const team = teamWithTool(body, { repeatable: ["work"], host });
  const waiting = [team.run("Go."), collect(team.stream("Go."))];
  for (const { reason } of await Promise.allSettled(waiting)) {
    assert.ok(reason instanceof HostError);
    assert.match(reason.message, new RegExp(`SIGKILL.*resume\\("${reason.runId}"\\)`, "s"));
    assert.equal((await team.resume(reason.runId)).answer, "Done.");
  }
});

test("the host has a process group of its own, and ends when it is disposed of", async (t) => {
  const { host } = newHost(t);
  await host.runs();
  const [{ pid, group }] = bridges();
  assert.equal(group, pid);
  const team = teamWithTool(() => never(host[Symbol.asyncDispose]()), { host });
  await assert.rejects(team.run("Go."), { name: "HostError", message: /was closed/ });
  assert.deepEqual(bridges(), []);
});

for (const [ending, statement] of [
  ["has nothing left to do", 'return "Done."'],
  ["exits during a run", "process.exit()"],
]) {
  test(`a program that ${ending} ends, and leaves no process`, async () => {
    const { stdout } = await runModule(`
      import { bridges, teamWithTool } from "./tests/node/support.js";
      const body = () => {
        console.log(bridges()[0].pid);
        ${statement};
      };
      await teamWithTool(body, {}).run("Go.");`);
    // The host has the program's stderr, so it had begun to exit by the time that was closed.
    const state = () => execute("ps", ["-o", "stat=", "-p", stdout.trim()]).catch((end) => end);
    for (let tries = 0; /^[^Z]/.test((await state()).stdout); tries++) {
      assert.ok(tries < 100, "the host is still running");
      await sleep(50);
    }
    assert.match(stdout, /^\d+\n$/);
  });
}

test("an exception's stack reaches stderr by default", async () => {
  const { stderr } = await runModule(`
    import { teamWithTool } from "./tests/node/support.js";
    await teamWithTool(function faulty() { throw new Error("oops"); }, {}).run("Go.");`);
  assert.match(stderr, /`work` failed: Error: oops\n\s+at faulty/);
});

test("FOLKMOOT_BINARY replaces the command, and one that does not work is an error", async () => {
  const source = `
    import { defaultHost } from "folkmoot";
    await defaultHost.runs().catch((error) => console.log(String(error)));`;
  for (const [binary, expected] of [
    ["./missing", /^HostError: cannot start \.\/missing/],
    ["false", /^HostError: .* exited with status 1/],
    ["echo", /^HostError: .* (no message|exited)/],
  ]) {
    const { stdout } = await runModule(source, {
      env: { ...process.env, FOLKMOOT_BINARY: binary },
    });
    assert.match(stdout, expected);
  }
});
