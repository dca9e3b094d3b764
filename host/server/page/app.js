// The lists at the side, and which view is shown.

import { get } from "./api.js";
import { byId, describe, h } from "./dom.js";
import { showRun } from "./run.js";
import { showTeam } from "./team.js";

/** @import { Summary, Team } from "./api.js" */

const PAGE = 30;
let shown = PAGE;
let leaving = new AbortController();
let drawn = "";

async function refresh() {
  /** @type {[{ teams: Team[] }, { runs: Summary[] }]} */
  const [{ teams }, { runs }] = await Promise.all([get("v1/teams"), get(`v1/runs?limit=${shown}`)]);
  const state = JSON.stringify([teams, runs, location.hash]);
  // Drawing again would take the keyboard's focus away.
  if (state === drawn || (drawn && byId("side").contains(document.activeElement))) return teams;
  drawn = state;
  byId("teams").replaceChildren(
    ...teams.map(({ name }) => link(`#team/${encodeURIComponent(name)}`, h("span", {}, name))),
  );
  byId("runs").replaceChildren(...runs.map(runLink));
  byId("more").hidden = runs.length < shown || shown >= 990;
  return teams;
}

/** @param {Summary} run */
function runLink({ id, team, task, started, status }) {
  const { label, tone } = describe(status);
  const when = new Date(started).toLocaleString([], {
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
  });
  return link(
    `#run/${id}`,
    h("span", {}, task),
    h("small", {}, h("span", { "data-tone": tone }, label), ` · ${team} · ${when}`),
  );
}

/** @param {string} href @param {Node[]} children */
function link(href, ...children) {
  return h(
    "li",
    {},
    h("a", href === location.hash ? { href, "aria-current": "page" } : { href }, ...children),
  );
}

async function route() {
  leaving.abort();
  leaving = new AbortController();
  const [{ signal }, main] = [leaving, byId("main")];
  byId("menu").ariaExpanded = "false";
  main.replaceChildren();
  main.focus();
  const [kind, name = ""] = location.hash.slice(1).split("/").map(decodeURIComponent);
  const teams = await refresh();
  if (signal.aborted) return;
  if (kind === "run") return showRun(main, encodeURIComponent(name), signal, refresh);
  const team = teams.find((team) => team.name === name) ?? teams[0];
  if (team) return showTeam(main, team);
  main.append(
    h("h1", {}, "No team yet"),
    h("p", {}, "Put a team file in the folder that is served, and load this page again."),
  );
}

/** @param {string | null} theme */
function setTheme(theme) {
  if (!theme) return;
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("theme", theme);
}

byId("theme").onclick = () => {
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  setTheme((document.documentElement.dataset.theme ?? usual) === "dark" ? "light" : "dark");
};
byId("menu").onclick = () => {
  byId("menu").ariaExpanded = String(byId("menu").ariaExpanded !== "true");
};
byId("more").onclick = () => {
  [shown, drawn] = [shown + PAGE, ""];
  return refresh();
};
addEventListener("unhandledrejection", ({ reason }) => {
  const alert = Object.assign(byId("alert"), { textContent: reason.message, hidden: false });
  setTimeout(() => alert.setAttribute("hidden", ""), 8000);
});
addEventListener("hashchange", route);
// A server that is restarting is back soon enough not to be worth an alert.
setInterval(() => document.hidden || refresh().catch(() => {}), 5000);
setTheme(localStorage.getItem("theme"));
route();
