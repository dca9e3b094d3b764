// The event loop, which runs inside one synchronous call from the host.
//
// QuickJS runs its own promises' jobs only during the build. So the build rewrites `async`
// functions to use a `Promise` that is written in JavaScript, whose jobs come to this queue.

import { elapsed } from "./clock.js";
import { call } from "./phase.js";
import { isAnyReady, waitForAny } from "./readiness.js";
import { immediates, nextDeadline, runDueTimer } from "./timers.js";

/** @import { Pollable } from "wasi:io/poll@0.2.0" */

const queueEngineJob = globalThis.queueMicrotask;

/** @type {(() => void)[]} */
let microtasks = [];
/**
 * What the host is working on, each with the function to call when it is done.
 * @type {Map<Pollable, () => void>}
 */
export const operations = new Map();

/** @param {() => void} callback */
export function queueMicrotask(callback) {
  if (typeof callback !== "function") throw new TypeError("a microtask must be a function");
  // This lets a module use `await` at its top level.
  if (!call.hasStarted && microtasks.length === 0) queueEngineJob(runMicrotasks);
  microtasks.push(callback);
}

/**
 * Returns a value, or runs the loop until a promise has one. Timers and requests that are left
 * then never finish.
 *
 * Throws if the promise rejects. As in Node.js, an error that a callback throws or that no one
 * handles is fatal too.
 * @template Value
 * @param {Value | PromiseLike<Value>} result
 * @returns {Value}
 */
export function settle(result) {
  /** @type {(() => Value) | undefined} */
  let outcome;
  if (typeof Object(result).then === "function") {
    Promise.resolve(result).then(
      (value) => {
        outcome = () => value;
      },
      (error) => {
        outcome = () => {
          throw error;
        };
      },
    );
  } else {
    outcome = () => /** @type {Value} */ (result);
  }

  runMicrotasks();
  while (!outcome) {
    wait();
    runFinishedOperations();
    runDueTimer();
    runMicrotasks();
    runImmediates();
  }
  const value = outcome();
  // An unhandled rejection is reported by an immediate.
  runImmediates();
  return value;
}

/**
 * Blocks until the host has finished every operation, and leaves their callbacks to the loop.
 *
 * Call this before a model or a tool. The host records a response with the step that it came
 * after, and a replay looks for it with the step that its request came after.
 */
export function finishOperations() {
  for (const pollable of operations.keys()) pollable.block();
}

/** Blocks until there is something to do. */
function wait() {
  if (immediates.size > 0) return;
  const deadline = nextDeadline();
  if (deadline !== undefined) {
    waitForAny([...operations.keys()], deadline - elapsed());
  } else if (operations.size > 0) {
    waitForAny([...operations.keys()]);
  } else {
    throw new Error(
      "the plugin awaits a promise that can never settle: no timer or request is left",
    );
  }
}

/** Operations that these callbacks start are left for the next round, so that timers get a turn. */
function runFinishedOperations() {
  let pending = [...operations.keys()];
  while (isAnyReady(pending)) {
    const finished = pending.find((pollable) => isAnyReady([pollable]));
    if (!finished) return;
    const callback = operations.get(finished);
    operations.delete(finished);
    // In a replay, the clock may say that it is ready a moment before it is.
    finished.block();
    callback?.();
    runMicrotasks();
    pending = pending.filter((pollable) => operations.has(pollable));
  }
}

function runImmediates() {
  for (const [id, callback] of [...immediates]) {
    if (immediates.delete(id)) callback();
    runMicrotasks();
  }
}

function runMicrotasks() {
  while (microtasks.length > 0) {
    const batch = microtasks;
    microtasks = [];
    for (const callback of batch) callback();
  }
}
