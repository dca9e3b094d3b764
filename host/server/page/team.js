// The view of one team: its agents, its diagram, and the form that starts a run.

import { post } from "./api.js";
import { diagram } from "./diagram.js";
import { button, dataUrl, h, hue, textBox } from "./dom.js";

/** @param {HTMLElement} main @param {import("./api.js").Team} team */
export function showTeam(main, team) {
  const files = h("input", { type: "file", multiple: "", "aria-label": "Files for the team" });
  const start = button(
    "Start",
    async () => {
      const uploads = [...(files.files ?? [])].map(async (file) => ({
        name: file.name,
        data: (await dataUrl(file)).split(";base64,")[1] ?? "",
      }));
      const run = await post("v1/runs", {
        team: team.name,
        task: task.value,
        files: await Promise.all(uploads),
      });
      location.hash = `run/${run.id}`;
    },
    "primary align-right",
  );
  const task = textBox("task", start);
  task.value = team.task ?? "";

  const names = team.agents.map((agent) => agent.name);
  const agents = team.agents.map(({ name, description, tools }) =>
    h(
      "li",
      { "data-hue": hue(name, names) },
      h("strong", {}, name),
      description,
      h("small", {}, tools.join(" · ")),
    ),
  );
  document.title = `${team.name} · Folkmoot`;
  main.append(
    h("h1", {}, team.name),
    h("p", { class: "dim" }, team.description),
    h(
      "form",
      {},
      h("label", { for: "task" }, "Task"),
      task,
      h("div", { class: "row" }, files, start),
    ),
    h("h2", {}, "Who speaks when"),
    diagram(team.diagram, names),
    h("ul", { class: "agents" }, ...agents),
  );
}
