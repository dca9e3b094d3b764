import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Sandbox, tool, UsageError } from "folkmoot";
import { runModule } from "./support.js";

test("a sandbox keeps variables and files, and its code calls the program's tools", async () => {
  const parameters = { number: { type: "integer" } };
  const double = tool({ description: "Doubles.", parameters }, async ({ number }) => 2 * number);
  const sandbox = new Sandbox({ tools: { double }, env: { myName: "Ann" } });
  const first = await sandbox.run("x = double(number=21)\n_ = open('a.txt', 'w').write(str(x))");
  assert.deepEqual([first.exitCode, first.output, first.files], [0, "", ["a.txt"]]);
  assert.equal(readFileSync(join(sandbox.workspace, "a.txt"), "utf8"), "42");
  assert.equal((await sandbox.run("print(x)")).stdout, "42\n");
  assert.equal(
    (await sandbox.run("echo $myName; cat a.txt", { language: "sh" })).stdout,
    "Ann\n42",
  );

  await sandbox.reset();
  const forgotten = await sandbox.run("x");
  assert.equal(forgotten.exitCode, 1);
  assert.match(forgotten.stderr, /NameError/);

  await sandbox[Symbol.asyncDispose]();
  assert.ok(!existsSync(sandbox.workspace));
  await assert.rejects(sandbox.run("1"), UsageError);
});

test("a script ends at its limit, or when its signal is aborted", async () => {
  const limited = await new Sandbox({ timeout: 200 }).run("while True: pass");
  assert.deepEqual([limited.exitCode, limited.limit], [137, "time"]);

  const controller = new AbortController();
  const leave = tool({ description: "Leaves." }, () => controller.abort());
  const options = { tools: { leave }, signal: controller.signal };
  await assert.rejects(new Sandbox().run("leave()\nwhile True: pass", options), {
    name: "AbortError",
  });
  await assert.rejects(new Sandbox({ memry: 1 }).run("1"), /memry/);
});

test("a sandbox that is never closed is deleted at exit", async () => {
  const { stdout } = await runModule(`
    import { Sandbox } from "folkmoot";
    console.log(new Sandbox().workspace);`);
  assert.match(stdout, /work\n$/);
  assert.ok(!existsSync(stdout.trim()));
});
