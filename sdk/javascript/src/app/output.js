// Structured output: the schema that an agent's answer must fit, and the value that it gives.

import { describeIssues, jsonSchemaOf } from "../parameters.js";
import { RunError } from "./errors.js";
import { isRecord, kindOf } from "./values.js";

/** @import { OutputSchema, Result, StandardSchema } from "../../types/index.js" */

/**
 * @typedef {object} Output
 * @property {object} schema The JSON Schema.
 * @property {StandardSchema["~standard"]["validate"]} validate
 */

/** @param {OutputSchema} schema @returns {Output} */
export function outputOf(schema) {
  const standard = Object(schema)["~standard"];
  if (!standard) {
    if (isRecord(schema)) return { schema, validate: (value) => ({ value }) };
    throw new TypeError(`\`output\` is a JSON Schema or a Standard Schema, not ${kindOf(schema)}`);
  }
  return {
    schema: jsonSchemaOf(standard),
    validate: (value) => standard.validate?.(value) ?? { value },
  };
}

/**
 * Returns the value of the last message of an agent that has an output schema.
 * @param {Result} result
 * @param {Map<string, Output>} outputs By the agents' names.
 */
export async function findOutput(result, outputs) {
  for (const { source, text } of result.messages.toReversed()) {
    const output = outputs.get(source);
    if (!output) continue;
    let json;
    try {
      json = JSON.parse(text);
    } catch {
      // The turn ended in another way, such as with a handoff.
      continue;
    }
    const checked = await output.validate(json);
    if (!checked.issues) return checked.value;
    // The answer fits the JSON Schema, but a library's schema may check more than that.
    throw new RunError(result, `${source}'s answer is invalid: ${describeIssues(checked.issues)}`);
  }
  return undefined;
}
