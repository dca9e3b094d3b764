// Shows how much of today's budget a person has used.

import { h } from "../lib/dom.js";
import { formatCost } from "../lib/format.js";

/** @import { Me } from "../types.js" */

/** @param {Me} me */
export function budgetMeters({ budget, spent }) {
  const count = (/** @type {number} */ tokens) => tokens.toLocaleString();
  return [
    budget.tokens_per_day !== null &&
      meter("Tokens today", spent.tokens, budget.tokens_per_day, count),
    budget.cost_per_day !== null &&
      meter("Cost today", spent.cost ?? 0, budget.cost_per_day, formatCost),
  ];
}

/** @param {string} label @param {number} used @param {number} limit @param {(amount: number) => string} format */
function meter(label, used, limit, format) {
  return h(
    "label",
    { class: "budget", "data-tone": used >= limit ? "bad" : "live" },
    h("small", {}, h("span", {}, label), h("span", {}, `${format(used)} of ${format(limit)}`)),
    h("progress", { max: limit, value: used }),
  );
}
