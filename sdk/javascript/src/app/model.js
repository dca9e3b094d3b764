// A model of a team that is built in code.

import { modelFunction } from "./functions.js";
import { kindOf, toList, toTable, unlessEmpty, withoutEmpty } from "./values.js";

/** @import * as Api from "../../types/index.js" */
/** @import { Description } from "./description.js" */

/** @implements {Api.Model} */
export class Model {
  #table;
  #fallbacks;
  #function;

  /** @param {string | Api.ModelFunction} model @param {Api.ModelOptions} options */
  constructor(model, { fallbacks = [], ...settings } = {}) {
    this.#fallbacks = toList("fallbacks", fallbacks).map(Model.of);
    if (typeof model === "function") {
      const described = modelFunction(model);
      this.name = `program/${described.name}`;
      this.#function = { ...described, name: this.name, source: this, timeout: settings.timeout };
      this.#table = toTable({ ...settings, provider: "program" });
    } else if (typeof model === "string" && model.includes("/")) {
      const [provider, ...rest] = model.split("/");
      const key = provider === "scripted" ? "script" : "model";
      this.name = model;
      this.#table = toTable({ ...settings, provider, [key]: rest.join("/") });
    } else {
      const shown = typeof model === "string" ? `"${model}"` : kindOf(model);
      throw new TypeError(`a model is "provider/name" or a function, not ${shown}`);
    }
  }

  /**
   * Returns a `Model` as it is, and makes one of a name or a function.
   * @param {any} model
   * @returns {Model}
   */
  static of(model) {
    return model instanceof Model ? model : new Model(model);
  }

  /**
   * Returns its table, and adds its function and its fallbacks to the description.
   * @param {Description} description
   * @returns {Record<string, unknown>}
   */
  describe(description) {
    const references = {
      model: this.#function && description.functions.add(this.#function),
      fallbacks: unlessEmpty(this.#fallbacks.map((model) => description.addModel(model))),
    };
    return { ...this.#table, ...withoutEmpty(references) };
  }
}
