// The person's budget, and what their chats have used.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, formatCost, formatTime } from "../lib/format.js";
import { Resource } from "../lib/resource.js";
import { budgetMeters } from "../parts/budget.js";
import { bind, placeholder, select, table } from "../parts/controls.js";
import { sheet } from "../parts/frame.js";
import { me } from "../state/account.js";

/** @import { Screen } from "../main.js" */
/** @import { Me, Usage } from "../types.js" */
/** @typedef {"day" | "team" | "model" | "user"} Grouping */
/** @typedef {Usage & { runs: number } & { [by in Grouping]?: string | null }} Row */

const GROUPINGS = { day: "Day", team: "Team", model: "Model", user: "Person" };
const PERIODS = [
  ["1day", "The last 24 hours"],
  ["7days", "The last 7 days"],
  ["30days", "The last 30 days"],
];

/** @returns {Screen} */
export function usageScreen() {
  const choice = { by: "day", since: "7days" };
  /** @type {Resource<{ by: Grouping, usage: Row[] }>} */
  const totals = new Resource(async () => ({ by: choice.by, ...(await get("v1/usage", choice)) }));
  const tie = (/** @type {keyof typeof choice} */ name) =>
    bind(choice[name], (value) => {
      choice[name] = value;
      totals.refresh();
    });

  const content = () => {
    const isAdmin = me.value?.admin;
    const groupings = Object.entries(GROUPINGS).filter(([by]) => isAdmin || by !== "user");
    const body = sheet(
      me.value && budget(me.value),
      h(
        "section",
        { class: "stack" },
        h("h2", {}, isAdmin ? "Everybody's chats" : "Your chats"),
        h(
          "div",
          { class: "row" },
          select("Period", PERIODS, tie("since")),
          select("Group by", groupings, tie("by")),
        ),
        totals.value && !totals.error ? usageTable(totals.value) : placeholder(totals),
      ),
    );
    return { title: "Usage", body };
  };
  return { content, refresh: () => totals.refresh() };
}

/** @param {Me} person */
function budget(person) {
  const { budget, renews } = person;
  const hasDailyLimit = budget.tokens_per_day !== null || budget.cost_per_day !== null;
  const facts = [
    hasDailyLimit ? renews && `It renews at ${formatTime(renews)}.` : "You have no daily limit.",
    budget.runs_at_once !== null &&
      `You may have ${counted(budget.runs_at_once, "chat")} working at once.`,
  ];
  return h(
    "section",
    { class: "stack" },
    h("h2", {}, "Your budget"),
    budgetMeters(person),
    h("p", { class: "dim" }, facts.filter(Boolean).join(" ")),
  );
}

/** @param {{ by: Grouping, usage: Row[] }} totals */
function usageTable({ by, usage }) {
  if (usage.length === 0) return h("p", { class: "dim" }, "Nothing was used in this period.");
  const rows = usage.map((row) => {
    const counts = [row.runs, row.input_tokens, row.output_tokens].map((count) =>
      count.toLocaleString(),
    );
    return [row[by] ?? "–", ...counts, formatCost(row.cost)];
  });
  return table("Usage", [GROUPINGS[by], "Runs", "Tokens in", "Tokens out", "Cost"], rows);
}
