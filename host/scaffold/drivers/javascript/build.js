// Bundles a plugin, and turns the bundle into a component. It runs none of the plugin's code itself.
//
// src/language/javascript.rs writes this folder beside a link to the toolchain's `node_modules`.
// Its one argument is a `Build` as JSON.

import { writeFile } from "node:fs/promises";
import { componentize } from "componentize-qjs";
import { BundleError, bundle } from "./bundle.js";
import { withSourcePositions } from "./stack.js";

/**
 * @typedef {object} Build
 * @property {string} project
 * @property {string} source The plugin's entry file.
 * @property {string[]} roles The roles that the world exports.
 * @property {string} wit
 * @property {string} world
 * @property {string} component The file to write.
 */

/** @param {Build} build */
async function main(build) {
  const { code, sources } = await bundle(build);
  try {
    const options = { witPath: build.wit, world: build.world, jsSource: code, sync: true };
    await writeFile(build.component, (await componentize(options)).component);
  } catch (error) {
    console.error(describeFailure(Object(error).message, sources));
    process.exitCode = 1;
  }
}

/** @param {string} message @param {import("./stack.js").SourceTable} sources */
function describeFailure(message, sources) {
  const thrown = message.split("Failed to finish JavaScript module evaluation: ").at(1);
  if (thrown === undefined) return message;
  const text = thrown.includes("dead lock")
    ? "its top level awaits a timer, or a promise that never settles\nhint: await it in a function"
    : withSourcePositions(thrown, sources);
  return `<folkmoot-error>${text}</folkmoot-error>`;
}

try {
  await main(JSON.parse(process.argv[2]));
} catch (error) {
  if (!(error instanceof BundleError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
