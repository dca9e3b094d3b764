// One team: the box that starts a conversation with it, and who is in it.

import { h } from "../lib/dom.js";
import { linkTo } from "../lib/links.js";
import { composer } from "../parts/composer.js";
import { avatar } from "../parts/content.js";
import { badge, banner, bind, button, icon, placeholder } from "../parts/controls.js";
import { diagram } from "../parts/diagram.js";
import { faultBanner } from "../parts/faults.js";
import { focusScreen, notFound, sheet } from "../parts/frame.js";
import { findTeam, hueOf, teamFiles, teams } from "../state/account.js";
import { startConversation } from "../state/commands.js";
import { draftOf } from "../state/drafts.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Screen } from "../main.js" */
/** @import { Member, Team } from "../types.js" */

const OUTDATED =
  "The latest edit of this team has a fault. Chats use its last version that worked.";

/** @param {string} name @returns {Screen} */
export function teamScreen(name) {
  const content = () => {
    if (!teams.value) return { title: name, body: sheet(placeholder(teams)) };
    const team = findTeam(name);
    if (!team)
      return notFound(
        "No such team",
        `There is no team called “${name}”, or it is not open to you.`,
      );
    const file = teamFiles.value?.find((file) => file.team === name);
    const edit =
      file?.editable &&
      h("a", { class: "button quiet", href: linkTo("edit", file.path) }, icon("edit"), "Edit");
    const warning = file
      ? faultBanner(file)
      : team.outdated && banner("warn", h("p", {}, OUTDATED));
    return {
      title: name,
      bar: edit,
      body: sheet(warning, start(team), about(team)),
    };
  };
  return { content };
}

/** @param {Team} team */
function start({ name, description, task, required_variables: variables }) {
  const draft = draftOf(`team ${name}`);
  const draftFor = (/** @type {string} */ variable) => draftOf(`team ${name} variable ${variable}`);
  const variableField = (/** @type {string} */ variable) => {
    const value = draftFor(variable);
    const field = h(
      "input",
      bind(value.text, (text) => (value.text = text)),
    );
    return h("label", { key: variable, class: "field" }, h("span", {}, variable), field);
  };
  const send = (/** @type {string} */ text, /** @type {File[]} */ files) => {
    // An empty one is left out, so that the server says that it is missing.
    const filled = variables.filter((variable) => draftFor(variable).text.trim());
    const values = filled.map((variable) => [variable, draftFor(variable).text]);
    return startConversation(name, text, files, Object.fromEntries(values));
  };
  const useTask = () => {
    draft.text = task ?? "";
    focusScreen();
  };
  return [
    h(
      "div",
      {},
      h("h2", { class: "headline" }, "What can we do for you?"),
      description && h("p", { class: "dim" }, description),
    ),
    variables.length > 0 && h("div", { class: "stack" }, variables.map(variableField)),
    composer({
      id: "message",
      label: `Message ${name}`,
      draft,
      send,
      takesFiles: true,
    }),
    task && h("div", {}, button(`Try: ${task}`, useTask, { class: "chip suggestion" })),
  ];
}

/** @param {Team} team */
function about(team) {
  return h(
    "div",
    { class: "about" },
    h("section", {}, h("h2", {}, "Who is in the team"), memberList(team.name, team.agents)),
    h("section", {}, h("h2", {}, "Who speaks when"), diagram(team)),
  );
}

/** @param {string} team @param {Member[]} members @returns {View} */
function memberList(team, members) {
  const entry = (/** @type {Member} */ { name, description, kind, tools, members }) => {
    const hue = hueOf(team, name);
    return h(
      "li",
      { key: name },
      avatar(name, hue),
      h(
        "div",
        {},
        h("strong", { "data-hue": hue }, name),
        kind !== "agent" && badge({ label: kind === "person" ? "Person" : "Team", tone: "plain" }),
        description && h("p", {}, description),
        tools.length > 0 && h("p", {}, h("small", {}, `Uses ${tools.join(", ")}`)),
        members.length > 0 && memberList(team, members),
      ),
    );
  };
  return h("ul", { class: "members" }, members.map(entry));
}
