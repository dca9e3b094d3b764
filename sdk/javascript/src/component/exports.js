// Implements the interfaces that a plugin exports. This folder can be loaded only in a component.

import { choiceOf, verdictOf } from "../chat.js";
import { contentOf } from "../content.js";
import { host, toText } from "../host.js";
import { momentOf, selectionOf, turnOf } from "./contexts.js";
import { sources } from "./globals.js";
import { settle } from "./loop.js";
import { partsOf } from "./parts.js";
import { call } from "./phase.js";
import { describeError, withSourcePositions } from "./stack.js";

/** @import * as Wit from "folkmoot:plugin/types@1.0.0" */
/** @import { Roles } from "../roles.js" */

/**
 * @param {Roles} roles
 * @param {typeof import("folkmoot:plugin/shared@1.0.0")} [shared] A plugin that is only a hook
 *   does not import this.
 */
export function exportsOf(roles, shared) {
  // A rejection that the modules left unhandled should fail the build, and not every call.
  settle(undefined);
  host.getShared = shared?.get ?? refuseSharedState;
  host.setShared = shared?.set ?? refuseSharedState;

  /** @type {typeof import("folkmoot:plugin/tools@1.0.0")} */
  const tools = {
    definitions: () =>
      [...roles.tools].map(([name, { description, parameters }]) => ({
        name,
        description,
        parameters: JSON.stringify(parameters),
        extensions: [],
      })),
    run: (toolCall) =>
      handleCall({ isRepeated: false }, () => {
        const tool = roles.tools.get(toolCall.name());
        if (!tool) throw new Error(`There is no tool \`${toolCall.name()}\`.`);
        const result = tool.run(JSON.parse(toolCall.arguments()), {
          caller: toolCall.caller(),
          idempotencyKey: toolCall.idempotencyKey(),
          user: toolCall.user() ?? undefined,
          session: toolCall.session() ?? undefined,
        });
        return partsOf(contentOf(settle(result)));
      }),
  };
  /** @type {typeof import("folkmoot:plugin/selector@1.0.0")} */
  const selector = {
    select: (selection) =>
      handleCall({ isRepeated: true }, () =>
        choiceOf(settle(roles.selector?.(selectionOf(selection)))),
      ),
  };
  /** @type {typeof import("folkmoot:plugin/agent@1.0.0")} */
  const agent = {
    takeTurn: (turn) =>
      handleCall({ isRepeated: true }, () =>
        partsOf(contentOf(settle(roles.agent?.(turnOf(turn))) ?? "")),
      ),
  };
  /** @type {typeof import("folkmoot:plugin/hook@1.0.0")} */
  const hook = {
    points: () =>
      (roles.hook?.points ?? []).map((point) => /** @type {Wit.Point} */ (point.replace("_", "-"))),
    intercept: (point, moment) =>
      handleCall({ isRepeated: false }, () => {
        const { signal } = new AbortController();
        return encodeVerdict(settle(roles.hook?.intercept(momentOf(point, moment), { signal })));
      }),
  };
  return { tools, selector, agent, hook };
}

/**
 * Runs one call from the host, and rethrows any error as a string. The bindings turn a thrown
 * string into the WIT's `err`, and anything else into a trap.
 * @template Result
 * @param {{ isRepeated: boolean }} options
 * @param {() => Result} body
 */
function handleCall({ isRepeated }, body) {
  call.hasStarted = true;
  call.isRepeated = isRepeated;
  try {
    return body();
  } catch (thrown) {
    if (!(thrown instanceof Error)) throw toText(thrown).toWellFormed();
    if (!isDeliberate(thrown)) host.log("debug", describeError(thrown));
    throw (thrown.name === "Error" ? String(thrown.message) : String(thrown)).toWellFormed();
  }
}

/**
 * A plain Error from the author's own code is how a role reports a failure. Any other may be a bug.
 * @param {Error} error
 */
function isDeliberate(error) {
  if (error.name !== "Error" || error.cause !== undefined) return false;
  const [thrower] = withSourcePositions(String(error.stack), sources).trimStart().split("\n");
  return !thrower.includes("node_modules/");
}

/** @param {unknown} returned @returns {Wit.Verdict} */
function encodeVerdict(returned) {
  const verdict = verdictOf(returned);
  switch (verdict.tag) {
    case "proceed":
      return verdict;
    case "rewrite":
      return { tag: "rewrite", val: verdict.val.map((text) => text.toWellFormed()) };
    case "answer":
      return { tag: "answer", val: partsOf(verdict.val) };
    default:
      return { tag: verdict.tag, val: verdict.val.toWellFormed() };
  }
}

/** @returns {never} */
function refuseSharedState() {
  throw new Error("a hook has no shared state");
}
