// Runs code in the sandbox, with no team.

import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UsageError } from "./errors.js";
import { Functions } from "./functions.js";
import { defaultHost } from "./host.js";
import { namedTool, toolEntries } from "./tools.js";
import { absolutePath, mapValues, toCamelCase, toTable } from "./values.js";

/** @import * as Api from "../../types/index.js" */
/** @import { Host } from "./host.js" */
/** @import { Request } from "./request.js" */

const WITH_CONTENTS = { recursive: true, force: true };

/**
 * The temporary folders of the sandboxes that are open.
 * @type {Set<string>}
 */
const temporaryFolders = new Set();

/** @implements {Api.Sandbox} */
export class Sandbox {
  #settings;
  #tools;
  #host;
  #folder = process.cwd();
  #temporaryFolder;
  #privateFolder;
  /** @type {Set<Request>} */
  #running = new Set();

  /** @param {Api.SandboxOptions} options */
  constructor({ workspace, tools, mounts, host = defaultHost, ...settings } = {}) {
    this.#settings = toTable({ ...settings, mounts: mounts && mapValues(mounts, absolutePath) });
    this.#tools = toolEntries(tools).map(namedTool);
    this.#host = /** @type {Host} */ (host);
    this.#temporaryFolder = mkdtempSync(join(tmpdir(), "folkmoot-"));
    if (!process.listeners("exit").includes(deleteAll)) process.on("exit", deleteAll);
    temporaryFolders.add(this.#temporaryFolder);
    this.#privateFolder = join(this.#temporaryFolder, "private");
    this.workspace = absolutePath(workspace ?? join(this.#temporaryFolder, "work"));
    mkdirSync(this.workspace, { recursive: true });
  }

  /** @type {Api.Sandbox["run"]} */
  async run(code, { language = "python", tools, signal } = {}) {
    if (!temporaryFolders.has(this.#temporaryFolder)) throw new UsageError("the sandbox is closed");
    const functions = new Functions();
    for (const tool of [...this.#tools, ...toolEntries(tools).map(namedTool)]) functions.add(tool);
    const params = {
      code,
      language,
      settings: this.#settings,
      folder: this.#folder,
      workspace: this.workspace,
      private_folder: this.#privateFolder,
      tools: functions.definitions(),
    };
    const handler = functions.call.bind(functions);
    const request = this.#host.request("execute", params, { handler, signal });
    this.#running.add(request);
    const result = await request.result().finally(() => this.#running.delete(request));
    return {
      ...toCamelCase(result),
      output: result.stdout + result.stderr,
      images: result.images.map(toCamelCase),
    };
  }

  async reset() {
    await rm(this.#privateFolder, WITH_CONTENTS);
  }

  async close() {
    temporaryFolders.delete(this.#temporaryFolder);
    await Promise.all([...this.#running].map((request) => request.cancel()));
    await rm(this.#temporaryFolder, WITH_CONTENTS);
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }
}

function deleteAll() {
  for (const folder of temporaryFolders) rmSync(folder, WITH_CONTENTS);
}
