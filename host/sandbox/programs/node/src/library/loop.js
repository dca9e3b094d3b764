// The event loop. `../main.rs` runs the jobs of promises between its steps.

import { reportUncaught } from "./errors.js";
import { callHost, native } from "./host.js";
import { process, ticks } from "./process.js";
import { hasTimersToWaitFor, nextTimer } from "./timers.js";

/** Node's exit status for a top-level `await` that can never end. */
const UNSETTLED = 13;

/**
 * What takes the events of each HTTP request that is under way, by its id.
 * @type {Map<number, (event: any, data: Uint8Array) => void>}
 */
export const requests = new Map();
/** The rejected promises that have no handler, with their reasons. @type {Map<unknown, unknown>} */
const rejections = new Map();
let isAwaitingMain = false;
let hasAnnouncedExit = false;
let wasLastEventResponse = false;

/** @param {unknown} promise @param {unknown} reason @param {boolean} isHandled */
export function trackRejection(promise, reason, isHandled) {
  if (isHandled) rejections.delete(promise);
  else rejections.set(promise, reason);
}

/** QuickJS also rejects promises of its own with a module's error. @param {unknown} error */
export function forgetRejections(error) {
  for (const [promise, reason] of rejections) {
    if (reason === error) rejections.delete(promise);
  }
}

/** @param {Promise<void>} end The end of the main module. */
export function awaitMain(end) {
  isAwaitingMain = true;
  end
    .catch((error) => {
      forgetRejections(error);
      handleUncaught(error);
    })
    .finally(() => {
      isAwaitingMain = false;
    });
}

/** Runs a task, and then the callbacks that it gave to `process.nextTick`. @param {() => void} task */
export function runTask(task) {
  for (let next = /** @type {(() => void) | undefined} */ (task); next; next = ticks.shift()) {
    try {
      next();
    } catch (error) {
      handleUncaught(error);
    }
  }
}

/** @param {unknown} error */
export function handleUncaught(error) {
  try {
    if (process.emit("uncaughtException", error)) return;
    reportUncaught(error);
  } catch (second) {
    reportUncaught(second);
  }
  process.exit(1);
}

/** Runs the next task, waiting for it if need be. If there is none, the process ends. */
export function step() {
  runTask(ticks.shift() ?? (rejections.size > 0 ? reportRejection : runNextEvent));
}

function reportRejection() {
  const [[promise, reason]] = rejections;
  rejections.delete(promise);
  if (!process.emit("unhandledRejection", reason, promise)) throw reason;
}

function runNextEvent() {
  if (requests.size === 0 && !hasTimersToWaitFor()) return finish();
  hasAnnouncedExit = false;
  const timer = nextTimer();
  const wait = timer ? Math.max(timer.due - performance.now(), 0) : Number.POSITIVE_INFINITY;
  // Timers that are due take turns with responses, so that neither can starve the other.
  const isTimersTurn = wait === 0 && wasLastEventResponse;
  if (requests.size > 0 && !isTimersTurn) {
    wasLastEventResponse = true;
    if (receive(timer ? wait / 1000 : null)) return;
  } else if (wait > 0) {
    native.sleep(wait);
  }
  wasLastEventResponse = false;
  timer?.fire();
}

/** Passes on the next event of any request, unless the time runs out. @param {number | null} seconds */
function receive(seconds) {
  const { header, body } = callHost({ operation: "receive", ids: [...requests.keys()], seconds });
  requests.get(header.id)?.(header.event, body);
  return "id" in header;
}

function finish() {
  if (!hasAnnouncedExit) {
    hasAnnouncedExit = true;
    process.emit("beforeExit", process.exitCode ?? 0);
  } else if (isAwaitingMain) {
    process.stderr.write("The script ended at a top-level await that nothing can settle.\n");
    process.exit(process.exitCode ?? UNSETTLED);
  } else {
    process.exit();
  }
}
