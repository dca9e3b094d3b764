// Teams, whether they are built in code or loaded.

import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { Agent } from "./agent.js";
import { Description } from "./description.js";
import { TeamError, UsageError } from "./errors.js";
import { hookFunction, untilCondition } from "./functions.js";
import { defaultHost } from "./host.js";
import { Loader } from "./loader.js";
import { Model } from "./model.js";
import { encodeReply } from "./results.js";
import { Run } from "./run.js";
import { namedTool, toolEntries, toolNames } from "./tools.js";
import {
  absolutePath,
  isRecord,
  kindOf,
  mapValues,
  toList,
  toTable,
  unlessEmpty,
  withoutEmpty,
} from "./values.js";

/** @import * as Api from "../../types/index.js" */
/** @import { Host } from "./host.js" */

/**
 * Adds a team's functions and models to a description, and returns its table or its file's path.
 * @typedef {(description: Description) => Record<string, any> | string} Describe
 */

/** Stands in for the members of a loaded team, which only the host knows. */
class Source {
  /**
   * @param {object} location As the host's `load` request takes it.
   * @param {Describe} [describe] Without it, the team cannot be inside another.
   * @param {import("./functions.js").AppFunction[]} tools
   */
  constructor(location, describe, tools = []) {
    this.location = location;
    this.describe = describe;
    this.tools = tools;
  }
}

/** @implements {Api.Team} */
export class Team {
  name = "";
  #loader;
  /** @type {Describe | undefined} */
  #describe;
  #summary;

  /** @param {readonly (Api.Agent | Api.Team)[] | Source} agents @param {Api.TeamOptions} options */
  constructor(agents, { timeout, folder, host = defaultHost, ...options } = {}) {
    const description = new Description(timeout);
    if (agents instanceof Source) {
      for (const tool of agents.tools) description.addFileTool(tool);
      description.source = agents.location;
      this.#describe = agents.describe;
    } else {
      const members = toList("agents", agents).map(Team.#asAgent);
      this.name = options.name || members.map((member) => member.name).join(", ") || "team";
      const describe = describer(members, { ...options, name: this.name });
      const team = describe(description);
      team.models = { ...team.models, ...Object.fromEntries(description.models) };
      description.source = {
        description: { team, folder: absolutePath(folder ?? "."), has_plugins: Boolean(folder) },
      };
      this.#describe = describe;
    }
    this.#summary = options.description;
    this.#loader = new Loader(/** @type {Host} */ (host), description);
  }

  get host() {
    return this.#loader.host;
  }

  /** @param {string} [task] @param {Api.RunOptions} [options] */
  async run(task, options) {
    return this.stream(task, options).wait();
  }

  /** @param {string} [task] @param {Api.RunOptions} options */
  stream(
    task,
    { session, user, files = [], state, variables, workspace, onQuestion, signal, ...others } = {},
  ) {
    refuseUnknown(others);
    if (task !== undefined && typeof task !== "string") {
      throw new TypeError(`a task is a string, not ${kindOf(task)}`);
    }
    if (session === "" || user === "") throw new UsageError("`session` and `user` cannot be empty");
    const start = {
      task,
      session,
      user,
      state,
      variables,
      workspace: workspace && absolutePath(workspace),
    };
    const action = async () => ({ start: { ...start, files: await attachments(files) } });
    return new Run(this.#loader, action, { onQuestion, signal });
  }

  /** @param {string} run @param {Api.ResumeOptions} [options] */
  async resume(run, options) {
    return this.resumeStream(run, options).wait();
  }

  /** @param {string} run @param {Api.ResumeOptions} options */
  resumeStream(run, { answer, answers = {}, acceptChanges, onQuestion, signal, ...others } = {}) {
    refuseUnknown(others);
    const resume = {
      run,
      answer: answer === undefined ? undefined : encodeReply(answer),
      answers: mapValues(answers, encodeReply),
      accept_changes: acceptChanges,
    };
    return new Run(this.#loader, () => ({ resume }), { onQuestion, signal }, run);
  }

  /** @param {string} run @param {Api.ForkOptions} options */
  async fork(run, options) {
    return this.forkStream(run, options).wait();
  }

  /** @param {string} run @param {Partial<Api.ForkOptions>} options */
  forkStream(run, { at, say, speaker, session, onQuestion, signal, ...others } = {}) {
    refuseUnknown(others);
    if (say === "" || session === "") throw new UsageError("`say` and `session` cannot be empty");
    const fork = { run, at, say, speaker, session };
    return new Run(this.#loader, () => ({ fork }), { onQuestion, signal });
  }

  /** @param {string} run @param {Api.Abortable} options */
  async replay(run, { signal } = {}) {
    return new Run(this.#loader, () => ({ replay: { run } }), { signal }).wait();
  }

  async check() {
    this.name = (await this.#loader.load()).name;
    return this;
  }

  /** @param {Description} outer */
  describeAsInner(outer) {
    if (this.#describe) return this.#describe(outer);
    throw new TeamError(
      `\`${this.name}\` cannot be inside another team\n` +
        "hint: an inner team is built in code, or loaded from a .toml file with no `model`",
    );
  }

  /** @param {unknown} member */
  static #asAgent(member) {
    if (member instanceof Agent) return member;
    if (member instanceof Team) {
      return new Agent(member.name, { description: member.#summary, team: member });
    }
    throw new TypeError(`a team's members are Agents and Teams, not ${kindOf(member)}`);
  }
}

/** @type {typeof Api.load} */
export async function load(team, { model, tools, timeout, host = defaultHost } = {}) {
  const ownTools = toolEntries(tools).map(namedTool);
  if (/** @type {Host} */ (host).isServer) {
    if (model || ownTools.length > 0) {
      throw new UsageError("a server's team has its own models and tools");
    }
    return new Team(new Source({ served: { name: team } }), { host }).check();
  }

  const path = absolutePath(team);
  const file = { path, model: model?.replace(/(?<=^scripted\/).*/s, absolutePath) };
  /** @type {Describe} */
  const describe = (outer) => {
    for (const tool of ownTools) outer.addFileTool(tool);
    return path;
  };
  const source = new Source({ file }, model ? undefined : describe, ownTools);
  return new Team(source, { timeout, host }).check();
}

/**
 * Checks a team's options once. The result may be called again for each team that it is inside.
 * @param {Agent[]} members
 * @param {Api.TeamOptions} options
 * @returns {(description: Description) => Record<string, any>}
 */
function describer(members, options) {
  const {
    model,
    selector,
    planner,
    edges = [],
    start,
    until,
    hooks = [],
    repeatable,
    ...rest
  } = options;
  if (rest.stop !== undefined && !isRecord(rest.stop)) {
    throw new TypeError(
      '`stop` is a condition such as stop.text("DONE")\nhint: `until` takes a function',
    );
  }
  const defaultModel = model === undefined ? undefined : Model.of(model);
  const condition = until && untilCondition(until);
  const ownEdges = toList("edges", edges);
  const isGraph = ownEdges.length > 0 || start !== undefined;
  const ownHooks = toList("hooks", hooks).map((hook) =>
    typeof hook === "string" ? hook : hookFunction(hook),
  );
  const settings = toTable({
    ...rest,
    pattern: rest.pattern ?? defaultPattern(selector, planner, isGraph),
    repeatable: unlessEmpty(toolNames("repeatable", repeatable)),
  });

  return (description) => {
    const { functions } = description;
    const subagents = new Map();
    const graph = { edges: ownEdges.map((edge) => description.edgeTable(edge)), start };
    const parts = {
      agents: members.map((member) => member.describe(description, subagents)),
      subagents: unlessEmpty([...subagents.values()]),
      models: defaultModel && { default: defaultModel.describe(description) },
      selector: selector && description.selectorTable(selector),
      planner: planner && description.plannerTable(planner),
      graph: isGraph ? graph : undefined,
      until: condition && functions.add(condition),
      hooks: unlessEmpty(
        ownHooks.map((hook) => (typeof hook === "string" ? hook : functions.add(hook))),
      ),
    };
    return { ...settings, ...withoutEmpty(parts) };
  };
}

/** @param {unknown} selector @param {unknown} planner @param {boolean} isGraph */
function defaultPattern(selector, planner, isGraph) {
  if (selector) return "selector";
  if (planner) return "planner";
  return isGraph ? "graph" : undefined;
}

/**
 * A misspelt `session` or `user` would otherwise be ignored in silence.
 * @param {object} options
 */
function refuseUnknown(options) {
  const [name] = Object.keys(options);
  if (name) throw new TypeError(`there is no option \`${name}\``);
}

/** @param {NonNullable<Api.RunOptions["files"]>} files */
async function attachments(files) {
  if (isRecord(files)) {
    return Object.entries(files).map(([name, data]) => ({
      name,
      data: Buffer.from(data).toString("base64"),
    }));
  }
  const paths = toList("files", files).map(absolutePath);
  return Promise.all(
    paths.map(async (path) => ({ name: basename(path), data: await readFile(path, "base64") })),
  );
}
