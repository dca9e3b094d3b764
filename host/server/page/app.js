// Renders the sidebar, and shows the view that the URL's hash names.

import { get } from "./api.js";
import { byId, describeStatus, h } from "./dom.js";
import { showRun } from "./run.js";
import { showTeam } from "./team.js";

/** @import { RunSummary, Team } from "./api.js" */

const PAGE_SIZE = 30;
/** The server lists at most this many runs at once. */
const MAX_RUNS = 1000;
let runLimit = PAGE_SIZE;
/** This is aborted when the person leaves the view. */
let currentView = new AbortController();
let renderedState = "";

/** Reloads the lists of teams and runs, and returns the teams. */
async function refreshSidebar() {
  /** @type {[{ teams: Team[] }, { runs: RunSummary[] }]} */
  const [{ teams }, { runs }] = await Promise.all([
    get("v1/teams"),
    get(`v1/runs?limit=${runLimit}`),
  ]);
  const state = JSON.stringify([teams, runs, location.hash]);
  // Rendering replaces the links, which would take the keyboard's focus away from one of them.
  const hasFocus = renderedState !== "" && byId("side").contains(document.activeElement);
  if (state === renderedState || hasFocus) return teams;
  renderedState = state;
  byId("teams").replaceChildren(
    ...teams.map(({ name }) => link(`#team/${encodeURIComponent(name)}`, h("span", {}, name))),
  );
  byId("runs").replaceChildren(...runs.map(runLink));
  byId("more").hidden = runs.length < runLimit || runLimit + PAGE_SIZE > MAX_RUNS;
  return teams;
}

/** @param {RunSummary} run */
function runLink({ id, team, task, started, status }) {
  const { label, tone } = describeStatus(status);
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
  currentView.abort();
  currentView = new AbortController();
  const { signal } = currentView;
  const main = byId("main");
  byId("menu").ariaExpanded = "false";
  main.replaceChildren();
  main.focus();
  const [kind, name = ""] = location.hash.slice(1).split("/").map(decodeURIComponent);
  const teams = await refreshSidebar();
  if (signal.aborted) return;
  if (kind === "run") return showRun(main, encodeURIComponent(name), signal, refreshSidebar);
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
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  setTheme((document.documentElement.dataset.theme ?? systemTheme) === "dark" ? "light" : "dark");
};
byId("menu").onclick = () => {
  byId("menu").ariaExpanded = String(byId("menu").ariaExpanded !== "true");
};
byId("more").onclick = () => {
  runLimit += PAGE_SIZE;
  renderedState = "";
  return refreshSidebar();
};
addEventListener("unhandledrejection", ({ reason }) => {
  const alert = byId("alert");
  alert.textContent = reason.message;
  alert.hidden = false;
  setTimeout(() => alert.setAttribute("hidden", ""), 8000);
});
addEventListener("hashchange", route);
setInterval(() => {
  // A failure shows no alert, because a server that is restarting will soon be back.
  if (!document.hidden) refreshSidebar().catch(() => {});
}, 5000);
setTheme(localStorage.getItem("theme"));
route();
