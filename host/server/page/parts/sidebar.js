// The sidebar: the list of conversations with its search, and the person's account.

import { hasKey } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { describeStatus, formatTime } from "../lib/format.js";
import { linkTo } from "../lib/links.js";
import { me, signOut, teams } from "../state/account.js";
import { act } from "../state/actions.js";
import {
  byConversation,
  filters,
  runList,
  setFilter,
  showNewer,
  showOlder,
} from "../state/run_list.js";
import { budgetMeters } from "./budget.js";
import { actionButton, bind, icon, iconButton, placeholder, select } from "./controls.js";
import { switchTheme } from "./theme.js";

/** @import { RunSummary } from "../types.js" */

const STATUSES = ["waiting", "running", "error", "interrupted", "cancelled"];

let showsFilters = false;

/** @param {string | undefined} current The key of the conversation that is open. */
export function sidebar(current) {
  return [
    h("a", { class: "button new-chat", href: "#" }, icon("plus"), "New chat"),
    search(),
    h("div", { class: "chats" }, conversationList(current)),
    account(),
  ];
}

function search() {
  const tie = (/** @type {keyof typeof filters} */ name) =>
    bind(filters[name], (value) => setFilter(name, value));
  const teamOptions = (teams.value ?? []).map(({ name }) => [name, name]);
  const statusOptions = STATUSES.map((status) => [status, describeStatus(status).label]);
  const owners = [
    ["", me.value?.admin ? "Everybody's" : "Mine"],
    ["true", "Shared with me"],
  ];
  const toggle = () => {
    showsFilters = !showsFilters;
    // A filter that cannot be seen would make chats seem lost.
    for (const name of /** @type {const} */ (["team", "status", "user", "shared"]))
      setFilter(name, "");
  };
  return h(
    "search",
    {},
    h(
      "div",
      { class: "row" },
      h("input", {
        ...tie("q"),
        type: "search",
        "aria-label": "Search chats",
        placeholder: "Search chats",
      }),
      iconButton("filter", "Filters", toggle, { "aria-expanded": showsFilters }),
    ),
    showsFilters && [
      select("Team", [["", "Any team"], ...teamOptions], tie("team")),
      select("Status", [["", "Any status"], ...statusOptions], tie("status")),
      me.value?.user && select("Whose", owners, tie("shared")),
      me.value?.admin &&
        h("label", { class: "field" }, h("span", {}, "Person"), h("input", tie("user"))),
    ],
  );
}

/** @param {string | undefined} current */
function conversationList(current) {
  const page = runList.value;
  if (!page) return placeholder(runList);
  const entries = [...byConversation(page.runs)].map(([key, runs]) =>
    entry(key, runs, key === current),
  );
  const isFiltered = Object.values(filters).some(Boolean);
  const turnPage = (/** @type {() => Promise<void>} */ turn) => async () => {
    await turn();
    document.querySelector(".chats")?.scrollTo(0, 0);
  };
  return [
    runList.error && placeholder(runList),
    entries.length === 0 &&
      h("p", { class: "dim" }, isFiltered ? "No chat matches." : "No chats yet."),
    h("ul", { "aria-label": "Chats" }, entries),
    h(
      "div",
      { class: "row" },
      page.hasNewer && actionButton("Newer", "page", turnPage(showNewer), { class: "quiet" }),
      page.hasOlder && actionButton("Older", "page", turnPage(showOlder), { class: "quiet" }),
    ),
  ];
}

/** @param {string} key @param {RunSummary[]} runs Newest first. @param {boolean} isCurrent */
function entry(key, runs, isCurrent) {
  const { id, team, user, started, status } = runs[0];
  const first = runs[runs.length - 1];
  const { label, tone, isDone } = describeStatus(status);
  const facts = [user !== me.value?.user && user, team, formatTime(started)];
  return h(
    "li",
    { key },
    h(
      "a",
      { href: linkTo("run", id), "aria-current": isCurrent ? "page" : undefined },
      h("span", {}, first.task),
      h(
        "small",
        {},
        !isDone && tone !== "plain" && [h("span", { "data-tone": tone }, label), " · "],
        first.forked_from && "Fork · ",
        facts.filter(Boolean).join(" · "),
      ),
    ),
  );
}

function account() {
  const person = me.value;
  if (!person) return undefined;
  const canSignOut = hasKey() || person.user !== null;
  return h(
    "div",
    { class: "account" },
    budgetMeters(person),
    h(
      "div",
      { class: "row" },
      h("span", { class: "name" }, person.user ?? "Admin"),
      h(
        "a",
        { class: "button quiet square", href: "#usage", "aria-label": "Usage", title: "Usage" },
        icon("usage"),
      ),
      iconButton("theme", "Switch between light and dark", switchTheme),
      canSignOut && iconButton("signOut", "Sign out", () => act("sign out", signOut)),
    ),
  );
}
