// What the tests share. `.ci/node` runs them in a project in which the package is installed.

import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Agent, Host, Team, tool } from "folkmoot";

export const project = fileURLToPath(new URL("../../", import.meta.url));
export const command = join(project, "node_modules/.bin/folkmoot");

/** Runs a program to its end. The limit only keeps a broken test from hanging. */
export const execute = (program, args, options) =>
  promisify(execFile)(program, args, { cwd: project, timeout: 120_000, ...options });

export const runModule = (source, options) =>
  execute(process.execPath, ["--input-type=module", "--eval", source], options);

/** Makes a folder in the project, with these files. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(project, "test-"));
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), contents);
  }
  return folder;
}

/** Makes a host with a store of its own. `logged` collects what it logs. */
export function newHost(context) {
  const logged = [];
  const log = (message, thrown) => logged.push({ message, thrown });
  const store = join(folderWith(), "runs.db");
  const host = new Host({ store, logger: { warn: log, error: log } });
  context.after(() => host.close());
  return { host, logged };
}

export const says = (name, text) => new Agent(name, { takeTurn: () => text });

/** A scripted model that calls a tool, and then answers with that tool's result. */
export const calling =
  (name, args = {}) =>
  ({ messages }) =>
    messages.at(-1).role === "tool" ? messages.at(-1).text : { calls: [{ name, arguments: args }] };

/** A team whose one agent calls this function as the tool `work`, and answers with its result. */
export function teamWithTool(body, { approve, ...options }) {
  const work = tool({ description: "Works." }, body);
  const agent = new Agent("Ann", { model: calling("work"), tools: { work }, approve });
  return new Team([agent], { maxTurns: 1, ...options });
}

export const speakers = (result) => result.messages.slice(1).map((message) => message.source);

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

/** Returns the hosts' processes that this process has started. */
export function bridges() {
  const table = execFileSync("ps", ["-A", "-o", "pid=,ppid=,pgid=,args="], { encoding: "utf8" });
  return table
    .split("\n")
    .filter((line) => line.endsWith("folkmoot bridge"))
    .map((line) => line.trim().split(/\s+/).map(Number))
    .filter(([, parent]) => parent === process.pid)
    .map(([pid, , group]) => ({ pid, group }));
}
