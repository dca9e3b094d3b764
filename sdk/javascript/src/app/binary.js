// Finds the `folkmoot` command that was installed with this package.

import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { HostError } from "./errors.js";

const PACKAGE = new URL("../../", import.meta.url);

/** The PATH is not searched, since the `folkmoot` there may be of another version. */
export function findBinary() {
  if (process.env.FOLKMOOT_BINARY) return process.env.FOLKMOOT_BINARY;
  const command = fileURLToPath(new URL("bin/folkmoot", PACKAGE));
  if (existsSync(command)) return command;
  throw new HostError(
    "the `folkmoot` command was not installed with this package\n" +
      "hint: install the tarball that has it, or set FOLKMOOT_BINARY to the command's path",
  );
}

/** @returns {string} */
export function packageVersion() {
  return JSON.parse(readFileSync(new URL("package.json", PACKAGE), "utf8")).version;
}
