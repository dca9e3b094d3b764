// Checks the package's types as a program uses them. Only tsc reads this file.

import {
  Agent,
  agent,
  connect,
  Host,
  HostError,
  hook,
  load,
  Model,
  type ModelRequest,
  RunError,
  Sandbox,
  selector,
  stop,
  Team,
  tool,
} from "folkmoot";
import { z } from "zod";

const inStock = tool(
  { description: "Counts.", parameters: { sku: { type: "string" } }, timeout: 5000 },
  async ({ sku }, { signal }) => (signal?.aborted ? 0 : sku.length),
);

async function* echo({ messages }: ModelRequest) {
  yield messages[0].text;
  yield { usage: { inputTokens: 1, outputTokens: 1 } };
}

const helper = new Agent("Helper", { takeTurn: (turn) => turn.ask().then((text) => text.trim()) });
const scribe = new Agent("Scribe", { takeTurn: agent(async (turn) => await turn.ask()) });
const clerk = new Agent("Clerk", {
  model: new Model(echo, { fallbacks: ["openai/gpt-6-luna", ({ instructions }) => instructions] }),
  tools: [{ inStock }, helper, "run_code"],
  output: z.object({ units: z.number() }),
  maxToolRounds: 3,
});
// @ts-expect-error: a plain function is no tool.
new Agent("Ann", { tools: { plain: () => 1 } });

await using host = new Host({ store: "runs.db", logger: console });
const team = new Team([clerk, scribe, new Team([helper])], {
  selector: async ({ candidates, ask }, { signal }) => (signal.aborted ? candidates : await ask()),
  edges: [{ from: "Clerk", to: ["Scribe"], when: ({ text }) => text.includes("yes") }],
  until: (chat) => chat.last.turn > 3,
  stop: stop.any(stop.text("DONE"), stop.timeout("5m")),
  hooks: [hook("before_tool", ({ texts }) => (texts[0] ? { block: "no" } : undefined))],
  host,
});
new Team([clerk], { selector: { select: selector(({ candidates }) => candidates[0]) } });
// @ts-expect-error: a team has no such pattern.
new Team([clerk], { pattern: "circle" });

const run = team.stream("Go.", {
  files: { "a.txt": new Uint8Array() },
  signal: AbortSignal.timeout(1000),
  onQuestion: (question) => (question.kind === "approval" ? { deny: question.tool } : "Yes."),
});
for await (const event of run) {
  if (event.type === "tool_result") event.is_error satisfies boolean;
  // @ts-expect-error: only some events have it.
  event.content;
}
run.result.output?.units satisfies number | undefined;
// @ts-expect-error: the schema has no such field.
run.result.output?.price;

try {
  const loaded: Team = await load("team.toml", { tools: { inStock } });
  await (await connect("http://127.0.0.1:7878", { token: "" }).load(loaded.name)).run();
} catch (error) {
  if (error instanceof RunError) error.result.usage.inputTokens satisfies number;
  if (error instanceof HostError && error.runId) await team.resume(error.runId, { answer: true });
}

await using sandbox = new Sandbox({ tools: { inStock }, memory: "256MiB" });
(await sandbox.run("ls", { language: "sh" })).exitCode satisfies number;
