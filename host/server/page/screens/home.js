// The front page, which lists the teams.

import { h } from "../lib/dom.js";
import { linkTo } from "../lib/links.js";
import { avatar } from "../parts/content.js";
import { placeholder } from "../parts/controls.js";
import { faultBanner } from "../parts/faults.js";
import { sheet } from "../parts/frame.js";
import { hueOf, teamFiles, teams } from "../state/account.js";

/** @import { Screen } from "../main.js" */
/** @import { Team } from "../types.js" */

const MOST_AVATARS = 6;

/** @returns {Screen} */
export function homeScreen() {
  return {
    content: () => ({
      title: "New chat",
      body: sheet(teamFiles.value?.map(faultBanner), teamList()),
    }),
  };
}

function teamList() {
  if (!teams.value) return placeholder(teams);
  if (teams.value.length === 0)
    return h("p", {}, "There is no team for you yet. An admin can add one.");
  return [
    h("h2", { class: "headline" }, "Which team can help?"),
    h("ul", { class: "cards", "aria-label": "Teams" }, teams.value.map(teamCard)),
  ];
}

/** @param {Team} team */
function teamCard({ name, description, agents }) {
  const avatars = agents
    .slice(0, MOST_AVATARS)
    .map((agent) => avatar(agent.name, hueOf(name, agent.name)));
  return h(
    "li",
    { key: name },
    h(
      "a",
      { href: linkTo("team", name) },
      h("span", { class: "avatars" }, avatars),
      h("strong", {}, name),
      h("span", { class: "dim" }, description || agents.map((agent) => agent.name).join(", ")),
    ),
  );
}
