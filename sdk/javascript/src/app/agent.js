// One member of a team that is built in code.

import { agentFunction } from "./functions.js";
import { Model } from "./model.js";
import { outputOf } from "./output.js";
import { namedTool, toolEntries, toolNames } from "./tools.js";
import { isRecord, kindOf, toTable, unlessEmpty, withoutEmpty } from "./values.js";

/** @import * as Api from "../../types/index.js" */
/** @import { Description } from "./description.js" */
/** @import { AppFunction } from "./functions.js" */
/** @import { Team } from "./team.js" */

/** @implements {Api.Agent} */
export class Agent {
  #table;
  #model;
  /** @type {(string | Agent | AppFunction)[]} */
  #tools;
  #function;
  #team;
  #output;

  /** @param {string} name @param {Api.AgentOptions} options */
  constructor(name, options = {}) {
    if (typeof name !== "string" || !isRecord(options)) {
      throw new TypeError('an agent takes a name and options\nhint: new Agent("PM", { ... })');
    }
    const { model, tools, approve, output, takeTurn, team, ...settings } = options;
    if (team && !("describeAsInner" in Object(team))) {
      throw new TypeError(`an agent's \`team\` is a Team, not ${kindOf(team)}`);
    }
    this.name = name;
    this.#model = model === undefined ? undefined : Model.of(model);
    this.#tools = toolEntries(tools).map(([key, tool]) =>
      typeof tool === "string" || tool instanceof Agent ? tool : namedTool([key, tool]),
    );
    this.#function = takeTurn && agentFunction(takeTurn);
    this.#team = /** @type {Team | undefined} */ (team);
    this.#output = output && outputOf(output);
    this.#table = toTable({
      ...settings,
      name,
      approve: unlessEmpty(toolNames("approve", approve)),
      outputSchema: this.#output?.schema,
    });
  }

  /**
   * Returns its table, and adds those of the agents that it calls to `subagents`.
   * @param {Description} description
   * @param {Map<Agent, object>} subagents
   * @returns {object}
   */
  describe(description, subagents) {
    if (this.#output) description.outputs.set(this.name, this.#output);
    const tools = this.#tools.map((tool) => {
      if (typeof tool === "string") return tool;
      if (!(tool instanceof Agent)) return description.functions.add(tool);
      if (!subagents.has(tool)) subagents.set(tool, tool.describe(description, subagents));
      return tool.name;
    });
    const references = {
      model: this.#model && description.addModel(this.#model),
      plugin: this.#function && description.functions.add(this.#function),
      team: this.#team?.describeAsInner(description),
      tools: unlessEmpty(tools),
    };
    return { ...this.#table, ...withoutEmpty(references) };
  }
}
