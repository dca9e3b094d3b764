// Words for statuses, numbers and times.

/** The label and the tone of each status that is not a plain end. @type {Record<string, string[]>} */
const STATUSES = {
  queued: ["Queued", "live"],
  running: ["Working", "live"],
  waiting: ["Needs you", "warn"],
  error: ["Failed", "bad"],
  stalled: ["Stalled", "bad"],
  diverged: ["Diverged", "bad"],
  interrupted: ["Interrupted", "bad"],
  cancelled: ["Cancelled", "plain"],
  overtaken: ["Left unfinished", "plain"],
  external: ["Stopped", "plain"],
  hook: ["Stopped by a hook", "warn"],
  timeout: ["Timed out", "warn"],
  tokens: ["Token limit reached", "warn"],
  cost: ["Cost limit reached", "warn"],
  turns: ["Turn limit reached", "plain"],
  messages: ["Message limit reached", "plain"],
};

/** @param {string} status */
export function describeStatus(status) {
  const [label, tone] = STATUSES[status] ?? ["Done", "plain"];
  return { label, tone, isDone: !(status in STATUSES) };
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/** A cost is in the currency of the team's prices. @param {number | null | undefined} cost */
export function formatCost(cost) {
  if (cost === null || cost === undefined) return "–";
  return cost.toFixed(cost < 1 ? 4 : 2);
}

/** @param {number} milliseconds */
export const formatSeconds = (milliseconds) => `${(milliseconds / 1000).toFixed(1)} s`;

/** Gives the time of day for today, and otherwise the date too. @param {string} timestamp */
export function formatTime(timestamp) {
  const time = new Date(timestamp);
  const isToday = time.toDateString() === new Date().toDateString();
  const date = isToday ? undefined : /** @type {const} */ ({ month: "short", day: "numeric" });
  return time.toLocaleString([], { ...date, hour: "numeric", minute: "2-digit" });
}

/** Turns one of the server's messages into a sentence. @param {string} text */
export function sentence(text) {
  const capitalised = text.charAt(0).toUpperCase() + text.slice(1);
  return /[.?!]$/.test(capitalised) ? capitalised : `${capitalised}.`;
}
