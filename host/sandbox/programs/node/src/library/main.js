// Starts a script. `../main.rs` and `../modules.rs` call what this exports.

import { installStackTraces } from "./errors.js";
import { installGlobals } from "./globals.js";
import { callHost, library, native, print } from "./host.js";
import { runTask } from "./loop.js";
import { readSource, resolve, runMain } from "./modules.js";
import * as path from "./path.js";
import { process } from "./process.js";

export { handleUncaught, step, trackRejection } from "./loop.js";
export { fillImportMeta, moduleSource, resolve } from "./modules.js";

/** Node's exit status for a wrong argument. */
const WRONG_ARGUMENT = 9;
/** These change nothing here, since a script's syntax says what kind of module it is. */
const IGNORED_OPTION =
  /^--(input-type=|no-warnings|no-deprecation|experimental-|enable-source-maps)/;

export function start() {
  installStackTraces();
  installGlobals();
  const { header: input, body: code } = callHost({ operation: "input" });
  if (input.tools.length > 0) library("tools").installTools(input.tools);
  runTask(() => {
    if (native.argument) {
      const { argv, env, cwd } = JSON.parse(native.argument);
      process.env = env;
      path.working.folder = cwd;
      runCommand(argv.slice(1));
    } else {
      const [name, ...rest] = input.argv;
      Object.assign(process.env, input.env);
      process.argv.push(path.resolve(name), ...rest);
      runBlock(name, native.decode(code), input.is_cell);
    }
  });
}

/**
 * A model's block whose first line is `// filename: NAME` is also saved under that name.
 * @param {string} name @param {string} source @param {boolean} isFromModel
 */
function runBlock(name, source, isFromModel) {
  const named = isFromModel && /^\s*\/\/\s*filename:[ \t]*(\S.*)/.exec(source);
  if (!named) return runMain(name, source);
  const file = path.resolve(named[1].trim());
  if (!file.startsWith("/work/")) {
    fail(`${file} is outside the working folder, so the block was neither saved nor run`, 1);
  }
  const fs = library("fs");
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, source);
  process.argv[1] = file;
  runMain(file, source);
}

/** Does what `node` does with these arguments. @param {string[]} words */
function runCommand(words) {
  const start = words.findIndex((word) => !IGNORED_OPTION.test(word));
  const [first = "-", ...rest] = start < 0 ? [] : words.slice(start);
  if (first === "-v" || first === "--version") {
    print(1, `${process.version}\n`);
  } else if (["-e", "--eval", "-p", "--print"].includes(first)) {
    const source = rest.shift() ?? fail(`node: ${first} requires an argument`, WRONG_ARGUMENT);
    process.argv.push(...(rest[0] === "--" ? rest.slice(1) : rest));
    library("builtins").installAsGlobals();
    const prints = first === "-p" || first === "--print";
    runMain("[eval]", prints ? `console.log(eval(${JSON.stringify(source)}))` : source);
  } else if (first === "-") {
    process.argv.push(first, ...rest);
    runMain("[stdin]", native.decode(native.read(0, null, null)));
  } else if (first.startsWith("-")) {
    fail(`node: ${first} is not supported here; use FILE, -e, -p or --version`, WRONG_ARGUMENT);
  } else {
    const file = resolve(path.resolve(first), "[command]");
    process.argv.push(file, ...rest);
    runMain(file, readSource(file));
  }
}

/** @param {string} message @param {number} status @returns {never} */
function fail(message, status) {
  print(2, `${message}\n`);
  return native.exit(status);
}
