// `setTimeout` and its relatives.

import { wrongType } from "./errors.js";

const LONGEST_DELAY = 2 ** 31 - 1;

/** The timers that have been set, with the next to fire at the end. @type {Timeout[]} */
const queue = [];
let lastId = 0;

class Timeout {
  #id = ++lastId;
  #callback;
  #delay;
  #repeats;
  #isReferenced = true;
  due = 0;

  /** @param {Function} callback @param {unknown[]} values @param {number} delay @param {boolean} repeats */
  constructor(callback, values, delay, repeats) {
    if (typeof callback !== "function") throw wrongType("callback", "of type function", callback);
    this.#callback = () => callback.apply(this, values);
    this.#delay = delay;
    this.#repeats = repeats;
    this.refresh();
  }

  refresh() {
    if (this.due > 0) this.close();
    this.due = performance.now() + this.#delay;
    queue.splice(countDueAfter(this.due), 0, this);
    return this;
  }

  fire() {
    if (this.#repeats) this.refresh();
    else this.close();
    this.#callback();
  }

  close() {
    const index = queue.indexOf(this, countDueAfter(this.due));
    if (index >= 0) queue.splice(index, 1);
  }

  ref() {
    this.#isReferenced = true;
    return this;
  }

  unref() {
    this.#isReferenced = false;
    return this;
  }

  hasRef() {
    return this.#isReferenced;
  }

  [Symbol.toPrimitive]() {
    return this.#id;
  }
}

/** A binary search, since a script may set thousands of timers. @param {number} time */
function countDueAfter(time) {
  let low = 0;
  let high = queue.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (queue[middle].due > time) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function nextTimer() {
  return queue.at(-1);
}

export function hasTimersToWaitFor() {
  return queue.some((timer) => timer.hasRef());
}

/** As in Node, a delay that is out of range is 1 ms. @param {unknown} delay */
function milliseconds(delay) {
  const number = Number(delay);
  return number >= 1 && number <= LONGEST_DELAY ? number : 1;
}

/** @param {Function} callback @param {number} [delay] @param {unknown[]} values */
export function setTimeout(callback, delay, ...values) {
  return new Timeout(callback, values, milliseconds(delay), false);
}

/** @param {Function} callback @param {number} [delay] @param {unknown[]} values */
export function setInterval(callback, delay, ...values) {
  return new Timeout(callback, values, milliseconds(delay), true);
}

/** @param {Function} callback @param {unknown[]} values */
export function setImmediate(callback, ...values) {
  return new Timeout(callback, values, 0, false);
}

/** @param {Timeout | number | undefined} timer */
export function clearTimeout(timer) {
  const found = timer instanceof Timeout ? timer : queue.find((it) => Number(it) === Number(timer));
  found?.close();
}

export const promises = {
  /** @param {number} [delay] @param {unknown} [value] @param {{signal?: AbortSignal}} [options] */
  setTimeout(delay, value, { signal } = {}) {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const timer = setTimeout(resolve, delay, value);
      signal?.addEventListener("abort", () => {
        timer.close();
        reject(signal.reason);
      });
    });
  },
  /** @param {unknown} [value] */
  setImmediate: (value) => new Promise((resolve) => setImmediate(resolve, value)),
};

export default {
  setTimeout,
  setInterval,
  setImmediate,
  clearTimeout,
  clearInterval: clearTimeout,
  clearImmediate: clearTimeout,
};
