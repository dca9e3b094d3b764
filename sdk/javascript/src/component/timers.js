// `setTimeout` and its relatives. The event loop calls what they schedule.

import { elapsed } from "./clock.js";

/**
 * @typedef {object} Timer
 * @property {number} id
 * @property {number} deadline On the clock of `elapsed`.
 * @property {() => void} run
 * @property {number} [interval]
 */

/** @typedef {(...args: unknown[]) => void} Callback */

/** The longest delay that browsers and Node.js accept. They take a longer one as no delay. */
const MAX_DELAY = 2 ** 31 - 1;

/**
 * These are in the order in which they are due.
 * @type {Timer[]}
 */
const timers = [];
/** @type {Map<number, () => void>} */
export const immediates = new Map();
let lastId = 0;

/** @param {Callback} callback @param {unknown} [delay] @param {unknown[]} args */
export function setTimeout(callback, delay, ...args) {
  const deadline = elapsed() + millisecondsOf(delay);
  return schedule({ id: ++lastId, deadline, run: bind(callback, args) });
}

/** @param {Callback} callback @param {unknown} [delay] @param {unknown[]} args */
export function setInterval(callback, delay, ...args) {
  const interval = Math.max(millisecondsOf(delay), 1);
  const deadline = elapsed() + interval;
  return schedule({ id: ++lastId, deadline, run: bind(callback, args), interval });
}

/** @param {unknown} id */
export function clearTimeout(id) {
  const index = timers.findIndex((timer) => timer.id === id);
  if (index !== -1) timers.splice(index, 1);
}

/** @param {Callback} callback @param {unknown[]} args */
export function setImmediate(callback, ...args) {
  immediates.set(++lastId, bind(callback, args));
  return lastId;
}

/** @param {number} id */
export function clearImmediate(id) {
  immediates.delete(id);
}

/** Returns when the next timer is due, if there is one. */
export function nextDeadline() {
  return timers.at(0)?.deadline;
}

/** Runs the next timer, if it is due. */
export function runDueTimer() {
  const timer = timers.at(0);
  if (!timer) return;
  const now = elapsed();
  if (timer.deadline > now) return;
  timers.shift();
  // An interval is scheduled again first, so that its callback can clear it.
  if (timer.interval) schedule({ ...timer, deadline: now + timer.interval });
  timer.run();
}

/** @param {Timer} timer */
function schedule(timer) {
  const previous = timers.findLastIndex(({ deadline }) => deadline <= timer.deadline);
  timers.splice(previous + 1, 0, timer);
  return timer.id;
}

/** @param {unknown} delay */
function millisecondsOf(delay) {
  const milliseconds = Number(delay);
  return milliseconds > 0 && milliseconds <= MAX_DELAY ? milliseconds : 0;
}

/** @param {Callback} callback @param {unknown[]} args */
function bind(callback, args) {
  if (typeof callback !== "function") throw new TypeError("a timer's callback must be a function");
  return () => callback(...args);
}
