import type { Image } from "../index.js";
import type { Tools } from "./functions.js";
import type { Host } from "./host.js";
import type { Abortable, Path } from "./run.js";

/**
 * Runs Python and shell scripts inside WebAssembly. As in a notebook, variables and files last.
 * Code reaches nothing but its workspace, unless you grant it more.
 */
export class Sandbox {
  constructor(options?: SandboxOptions);
  /** The folder that code works in. Its files were written by that code, so do not trust them. */
  readonly workspace: string;
  /** Runs a script. One that fails or reaches a limit throws nothing: its `Execution` says so. */
  run(code: string, options?: ScriptOptions): Promise<Execution>;
  /** Forgets the variables, and the packages that code has installed. Files stay. */
  reset(): Promise<void>;
  /** Deletes the variables, and the workspace unless you named it. This also happens at exit. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

/** The keys of a team file's `[code]` table, in camel case. */
export interface CodeSettings {
  /** Pure-Python packages to add. */
  packages?: readonly string[];
  /** The packages that code may `pip install`. */
  install?: readonly string[] | "any";
  /** The hosts that code may fetch from. */
  http?: readonly string[];
  /** The folders that code may read, by the paths at which it sees them. */
  mounts?: Readonly<Record<string, string>>;
  env?: Readonly<Record<string, string>>;
  /** How long one script may take, in milliseconds or as text such as `"2m"`. */
  timeout?: number | string;
  /** How much memory it may use, in bytes or as text such as `"256MiB"`. */
  memory?: number | string;
  [setting: string]: unknown;
}

export interface SandboxOptions extends CodeSettings {
  /** The folder that code works in. The default is a new one, which `close` deletes. */
  workspace?: Path;
  /** Your own tools, which the code can call by their names. They run in your program. */
  tools?: Tools;
  /** The default is `defaultHost`. */
  host?: Host;
}

export interface ScriptOptions extends Abortable {
  /** The default is `python`. */
  language?: "python" | "js" | "sh";
  /** Tools for this script, besides the sandbox's own. */
  tools?: Tools;
}

/** How a script ended. */
export interface Execution {
  /** As from `python script.py`. It is 137 if a limit stopped the script. */
  readonly exitCode: number;
  readonly stdout: string;
  readonly stderr: string;
  /** Its stdout, and then its stderr. */
  readonly output: string;
  readonly limit?: "fuel" | "memory" | "time" | "disk";
  /** Whether the middle of its output was left out. */
  readonly truncated: boolean;
  /** The paths in the workspace that it made or changed. */
  readonly files: readonly string[];
  /** The first few of those files that are images. */
  readonly images: readonly Image[];
  readonly fuelUsed: number;
}
