// The view of one run: its live chat, its open questions, and its usage.

import { followEvents, get, post } from "./api.js";
import { Chat } from "./chat.js";
import { button, describeStatus, h, textBox } from "./dom.js";

/** @import { Question, RunEvent } from "./api.js" */

/**
 * @param {HTMLElement} main @param {string} id @param {AbortSignal} signal
 * @param {() => unknown} onChange Called when the run's status may have changed.
 */
export async function showRun(main, id, signal, onChange) {
  const path = `v1/runs/${id}`;
  const chat = new Chat(id);
  const cursor = { lastId: "" };
  const heading = h("div", { class: "row" });
  const footer = h("div");
  /** @type {RunEvent[]} */
  const replies = [];
  let watching = Promise.resolve();

  /**
   * Posts to one of the run's routes, and then shows the events that follow.
   * @param {string} route @param {object} [body]
   */
  const sendCommand = async (route, body) => {
    await post(`${path}/${route}`, body);
    watching = watching.then(watch);
    await renderStatus();
  };

  /**
   * If the team has changed, this sends the command only after the person agrees.
   * @param {string} route @param {object} [body]
   */
  const confirmChangesAndSend = async (route, body) => {
    const { changes } = await get(path);
    const accept_changes = changes.length > 0;
    const question = `There are changes in ${changes.join(", ")}. Go on with the team as it is now?`;
    if (!accept_changes || confirm(question)) await sendCommand(route, { ...body, accept_changes });
  };

  async function renderStatus() {
    const run = await get(path);
    if (signal.aborted) return;
    const { label, tone } = describeStatus(run.status);
    document.title = `${label} · ${run.team} · Folkmoot`;
    const actions = h("div", { class: "row align-right" });
    if (["running", "queued", "waiting"].includes(run.status))
      actions.append(button("Cancel", () => sendCommand("cancel")));
    if (["error", "cancelled", "interrupted"].includes(run.status))
      actions.append(button("Resume", () => confirmChangesAndSend("resume")));
    heading.replaceChildren(
      h("h1", {}, run.team),
      h("span", { class: "status", role: "status", "data-tone": tone }, label),
      actions,
    );
    /** @type {Question[]} */
    const questions = run.status === "waiting" ? run.questions : [];
    footer.replaceChildren(
      ...questions.map((question) =>
        questionForm(question, (reply) => confirmChangesAndSend(`questions/${question.id}`, reply)),
      ),
    );
    if (run.finished && !questions.length) footer.append(runSummary(run.finished, tone, replies));
    footer.querySelector(".question")?.scrollIntoView({ block: "nearest" });
    onChange();
  }

  async function watch() {
    for await (const event of followEvents(id, cursor, signal)) {
      const isAtEnd = main.scrollHeight - main.scrollTop - main.clientHeight < 80;
      chat.add(event);
      if (event.type === "model_reply") replies.push(event);
      if (isAtEnd) main.scrollTop = main.scrollHeight;
    }
    await renderStatus();
  }

  main.append(heading, chat.element, footer);
  await renderStatus();
  watching = watch();
}

/** @param {Question} question @param {(reply: object) => Promise<void>} answer */
function questionForm({ id, kind, source, tool, candidates = [], arguments: args = {} }, answer) {
  const form = h("form", { class: "question" });
  form.onsubmit = (event) => event.preventDefault();
  if (kind === "approval") {
    const reason = h("input", {
      id,
      placeholder: "If not, why not? (optional)",
      "aria-label": "Why it is denied",
    });
    // The arguments are never shortened, because the person must see all that they approve.
    const values = Object.entries(args).map(([name, value]) =>
      h(
        "div",
        {},
        h("small", {}, name),
        h("pre", {}, typeof value === "string" ? value : JSON.stringify(value, null, 2)),
      ),
    );
    const approve = button("Approve", () => answer({ kind: "approve" }), "primary");
    const deny = button("Deny", () => answer({ kind: "deny", content: reason.value }));
    form.append(
      h("strong", {}, `${source} wants to call `, h("code", {}, tool)),
      ...values,
      reason,
      h("div", { class: "row" }, approve, deny),
    );
  } else if (kind === "speaker") {
    const choices = candidates.map((content) =>
      button(content, () => answer({ kind: "text", content })),
    );
    form.append(h("strong", {}, "Who speaks next?"), h("div", { class: "row" }, ...choices));
  } else {
    const submit = async () => {
      if (box.value.trim()) await answer({ kind: "text", content: box.value });
    };
    const send = button("Send", submit, "primary align-right");
    const box = textBox(id, send);
    form.append(
      h("label", { for: id }, source === "user" ? "Your answer" : `Your turn, as ${source}`),
      box,
      send,
    );
  }
  return form;
}

/** @param {RunEvent} finished @param {string} tone @param {RunEvent[]} replies */
function runSummary({ stop }, tone, replies) {
  /** @param {string} name @param {RunEvent[]} calls */
  const row = (name, calls) => {
    /** @param {(call: RunEvent) => number} measure */
    const sum = (measure) => calls.reduce((total, call) => total + measure(call), 0);
    const about = calls.some((call) => call.usage.estimated) ? "~" : "";
    const tokens = [
      sum((call) => call.usage.input_tokens),
      sum((call) => call.usage.output_tokens),
    ];
    const cost = sum((call) => call.usage.cost ?? Number.NaN);
    const time = `${(sum((call) => call.duration_ms) / 1000).toFixed(1)} s`;
    const cells = [
      name,
      `${calls.length}`,
      ...tokens.map((count) => about + count.toLocaleString()),
      Number.isNaN(cost) ? "–" : about + cost.toFixed(4),
      time,
    ];
    return h("tr", {}, ...cells.map((cell) => h("td", {}, cell)));
  };
  const headings = ["Agent", "Model calls", "Tokens in", "Tokens out", "Cost", "Time"].map((name) =>
    h("th", {}, name),
  );
  const rows = [...Map.groupBy(replies, (reply) => reply.source ?? "(selector)")].map(
    ([name, calls]) => row(name, calls),
  );
  const table =
    replies.length > 0 && h("table", {}, h("tr", {}, ...headings), ...rows, row("All", replies));
  return h(
    "div",
    { class: "run-summary" },
    h("p", { class: tone ? "" : "dim", "data-tone": tone }, `Stopped: ${stop.detail}`),
    table,
  );
}
