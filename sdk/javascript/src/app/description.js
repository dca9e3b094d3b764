// What the host is told of a team, and what the program keeps in order to run it.

import { isDeepStrictEqual } from "node:util";
import { edgeCondition, Functions, selectorFunction } from "./functions.js";
import { Model } from "./model.js";
import { isRecord, kindOf, toTable, unusedName } from "./values.js";

/** @import * as Api from "../../types/index.js" */
/** @import { AppFunction } from "./functions.js" */
/** @import { Output } from "./output.js" */

/** It is filled in by a team, by its agents and by the teams inside it. */
export class Description {
  /** Where the host finds the team, as its `load` request takes that. */
  source = {};
  /**
   * The outermost team's `[models]` tables, which the teams inside it share.
   * @type {Map<string, object>}
   */
  models = new Map();
  /**
   * The agents' output schemas, by the agents' names.
   * @type {Map<string, Output>}
   */
  outputs = new Map();
  /** The keys of the tools that a team file names as it names those of plugins. */
  #fileTools = new Set();

  /** @param {number} [timeout] */
  constructor(timeout) {
    this.functions = new Functions(timeout);
  }

  request() {
    const definitions = this.functions.definitions();
    return {
      source: this.source,
      parts: definitions.filter(({ key }) => !this.#fileTools.has(key)),
      tools: definitions.filter(({ key }) => this.#fileTools.has(key)),
    };
  }

  /** @param {AppFunction} tool */
  addFileTool(tool) {
    this.#fileTools.add(this.functions.add(tool));
  }

  /**
   * Returns the name of the model's table. Equal models share a table, and so their connections.
   * @param {Model} model
   */
  addModel(model) {
    const table = model.describe(this);
    for (const [name, other] of this.models) {
      if (isDeepStrictEqual(other, table)) return name;
    }
    const name = unusedName(model.name, this.models);
    this.models.set(name, table);
    return name;
  }

  /** @param {unknown} selector @returns {object} */
  selectorTable(selector) {
    if (typeof selector === "function") return this.selectorTable({ select: selector });
    if (!isRecord(selector)) {
      throw new TypeError(`\`selector\` is a function or an object, not ${kindOf(selector)}`);
    }
    const { select, model, ...settings } = selector;
    const isOwn = select && typeof select !== "string";
    return toTable({
      ...settings,
      plugin: isOwn ? this.functions.add(selectorFunction(select)) : select,
      model: model && this.addModel(Model.of(model)),
    });
  }

  /** @param {unknown} planner */
  plannerTable(planner) {
    if (!isRecord(planner)) throw new TypeError(`\`planner\` is an object, not ${kindOf(planner)}`);
    const { model, ...settings } = planner;
    return toTable({ ...settings, model: model && this.addModel(Model.of(model)) });
  }

  /** @param {Api.Edge} edge */
  edgeTable(edge) {
    if (typeof edge.when !== "function") return toTable(edge);
    const condition = this.functions.add(edgeCondition(edge.when));
    return toTable({ ...edge, when: undefined, condition });
  }
}
