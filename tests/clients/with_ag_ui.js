// Runs AG-UI's own client against the server at argv[2]. The client checks the order of the events.

const assert = require("node:assert/strict");
const { HttpAgent } = require("@ag-ui/client");

const [url, token] = process.argv.slice(2);

// The client only warns of a field that the protocol does not have.
console.warn = (...words) => assert.fail(words.join(" "));

/** @param {string} team @param {string} threadId @param {object} options */
function connect(team, threadId, options = {}) {
  const headers = { Authorization: `Bearer ${token}` };
  const agent = new HttpAgent({ url: `${url}/ag-ui/${team}`, headers, threadId, ...options });
  agent.addMessage({ id: "first", role: "user", content: "Begin." });
  return agent;
}

/** Returns the run's events. @param {HttpAgent} agent @param {object} parameters */
async function run(agent, parameters = {}) {
  /** @type {any[]} */
  const events = [];
  await agent.runAgent(parameters, { onEvent: ({ event }) => void events.push(event) });
  return events;
}

/** @param {HttpAgent} agent */
const said = (agent) =>
  agent.messages.slice(1).map((message) => message.toolCalls?.[0].function.name ?? message.content);

/** @param {HttpAgent} agent @param {unknown[]} payloads */
const answers = (agent, payloads) => ({
  resume: agent.pendingInterrupts.map(({ id }, index) => ({
    interruptId: id,
    status: "resolved",
    payload: payloads[index],
  })),
});

async function textCallsAndState() {
  const agent = connect("shop", "a", { initialState: { coupon: "X" } });
  const events = await run(agent, { forwardedProps: { variables: { name: "Ada" } } });
  const [remark, call, , answer] = said(agent);
  assert.deepEqual(
    [remark, call, answer],
    ["One moment.", "set_state", "The tea is in your cart."],
  );
  assert.equal(agent.messages[3].toolCallId, agent.messages[2].toolCalls[0].id);
  assert.ok(events.filter(({ type }) => type === "TEXT_MESSAGE_CONTENT").length > 2);
  assert.deepEqual(agent.state, { cart: "tea", coupon: "X", stock: 3 });
  assert.equal(events.at(-1).result.answer, answer);

  agent.addMessage({ id: "second", role: "user", content: "Again." });
  const next = (await run(agent)).at(-1).result.run;
  const response = await fetch(`${url}/v1/runs/${next}`, { headers: agent.headers });
  assert.equal((await response.json()).follows, events.at(-1).result.run);
  assert.equal(new Set(agent.messages.map(({ id }) => id)).size, 10);
}

async function textThatIsTakenBack() {
  const agent = connect("picky", "b");
  const events = await run(agent);
  assert.ok(events.some(({ type }) => type === "MESSAGES_SNAPSHOT"));
  assert.deepEqual(said(agent), ["[1]"]);
}

async function approvals() {
  const agent = connect("team", "c");
  await run(agent);
  assert.equal(agent.pendingInterrupts[0].metadata.tool, "get_state");
  await run(agent, answers(agent, [{ approved: false, reason: "Too dear." }]));
  assert.deepEqual(said(agent), [
    "get_state",
    "Not run: a person denied this call. Too dear.",
    "Booked.",
  ]);
}

async function severalQuestions() {
  const agent = connect("panel", "d");
  await run(agent);
  await run(agent, answers(agent, ["Yes.", "No."]));
  assert.deepEqual(said(agent).sort(), ["No.", "Yes."]);

  const dropped = connect("panel", "e");
  await run(dropped);
  const resume = dropped.pendingInterrupts.map(({ id }) => ({
    interruptId: id,
    status: "cancelled",
  }));
  assert.equal((await run(dropped, { resume })).at(-1).outcome.type, "cancelled");
}

async function errors() {
  const last = (await run(connect("broken", "f"))).at(-1);
  assert.equal(last.type, "RUN_ERROR");
  assert.match(last.message, /the script has only 0 lines/);
}

Promise.all([
  textCallsAndState(),
  textThatIsTakenBack(),
  approvals(),
  severalQuestions(),
  errors(),
]);
