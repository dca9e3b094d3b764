import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { command, execute, folderWith, project, runModule } from "./support.js";

const installed = join(project, "node_modules/folkmoot");

test("the package has the command, its platform and its licence", async () => {
  const { version, os, cpu } = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"));
  assert.deepEqual([os, cpu], [[process.platform], [process.arch]]);
  assert.ok(existsSync(join(installed, "LICENSE")));
  const { stdout } = await execute("npx", ["--offline", "--no", "--", "folkmoot", "--version"]);
  assert.ok(stdout.startsWith(`folkmoot ${version}`), stdout);
});

test("the example runs", async () => {
  const env = { ...process.env, MODEL: undefined };
  const { stdout } = await execute(process.execPath, ["examples/node/shop.mjs"], { env });
  const lines = ["inStock returned 12", 'order returned {"left":9}', "I have ordered 3 of A-7"];
  assert.ok(stdout.startsWith(lines.join("\n")), stdout);
});

test("each program in the guide prints what the guide shows", async () => {
  const guide = readFileSync(join(project, "docs/guides/node.md"), "utf8");
  const programs = [...guide.matchAll(/```js\n(import .*?)```\n\n(?:```text\n(.*?)```)?/gs)];
  assert.ok(programs.length > 0);
  for (const [, source, shown] of programs) assert.equal((await runModule(source)).stdout, shown);
});

test("a plugin is built on this package without the part for programs", async () => {
  const folder = folderWith({
    "greeter/plugin.js": `import * as folkmoot from "folkmoot";
      if ("Team" in folkmoot) throw new Error("the part for programs was bundled");
      export const greet = folkmoot.tool({ description: "Greets." }, async () => "Hello.");`,
  });
  mkdirSync(join(folder, "greeter/node_modules"));
  symlinkSync(installed, join(folder, "greeter/node_modules/folkmoot"));
  await execute(command, ["plugin", "build", "greeter"], { cwd: folder });
  assert.ok(existsSync(join(folder, "plugins/greeter.wasm")));
});
