// Starts MCP's conformance suite, which must be on PATH, with the arguments that this gets.
//
// The suite imports `globSync`, which Node 20 lacks. No scenario calls it, so any value will do.

import { existsSync, realpathSync } from "node:fs";
import { register } from "node:module";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";

const moduleOf = (source) => `data:text/javascript,${encodeURIComponent(source)}`;

const commands = process.env.PATH.split(delimiter).map((folder) => join(folder, "conformance"));
const command = commands.find(existsSync);
if (!command) throw new Error("`conformance` is not on PATH; install .ci/package.json");
const suite = pathToFileURL(realpathSync(command)).href;

const fs = moduleOf('export * from "node:fs"; export const globSync = undefined;');
register(
  moduleOf(`export const resolve = (name, context, next) =>
    next(name === "fs" && context.parentURL === ${JSON.stringify(suite)} ? ${JSON.stringify(fs)} : name);`),
);
await import(suite);
