// A tool's parameters: the JSON Schema that a model sees, and what is done to its arguments.

/** @import { Awaitable, Schema, StandardSchema } from "../types/index.js" */

/**
 * @typedef {object} Parameters
 * @property {Schema} schema
 * @property {(args: object, run: (args: any) => unknown) => unknown} apply Prepares the arguments
 *   and passes them to `run`. It returns a promise only if the schema or `run` does.
 */

/** @typedef {Awaited<ReturnType<NonNullable<StandardSchema["~standard"]["validate"]>>>} Checked */

/**
 * @param {{ parameters?: object, optional?: readonly PropertyKey[] }} definition
 * @returns {Parameters}
 */
export function parametersOf({ parameters = {}, optional = [] }) {
  if (!("~standard" in parameters)) return fromProperties(parameters, optional.map(String));
  if (optional.length > 0) {
    throw new TypeError("`optional` is for JSON Schemas\nhint: mark them in the schema itself");
  }
  return fromStandardSchema(/** @type {StandardSchema} */ (parameters)["~standard"]);
}

/**
 * Returns the JSON Schema of what a library's schema takes in, which is what a model must write.
 * @param {StandardSchema["~standard"]} standard
 */
export function jsonSchemaOf(standard) {
  if (standard.jsonSchema) return standard.jsonSchema.input({ target: "draft-2020-12" });
  throw new TypeError(
    `this ${standard.vendor} schema cannot give its JSON Schema\n` +
      "hint: use a library that implements Standard JSON Schema, or pass a JSON Schema",
  );
}

/** @param {NonNullable<Checked["issues"]>} issues */
export function describeIssues(issues) {
  const lines = issues.map(({ message, path = [] }) => {
    const keys = path.map((step) => String(typeof step === "object" ? step.key : step));
    return keys.length > 0 ? `${keys.join(".")}: ${message}` : message;
  });
  return lines.join("; ");
}

/** @param {StandardSchema["~standard"]} standard @returns {Parameters} */
function fromStandardSchema(standard) {
  const { $schema: _, ...schema } = /** @type {Schema} */ (jsonSchemaOf(standard));
  if (schema.type !== "object") {
    throw new TypeError("a tool's schema must be that of an object\nhint: use z.object({ ... })");
  }
  return {
    schema,
    apply(args, run) {
      /** @param {Checked} checked */
      const proceed = (checked) => {
        if (!checked.issues) return run(checked.value);
        throw new Error(`The arguments are invalid: ${describeIssues(checked.issues)}`);
      };
      /** @type {Awaitable<Checked>} */
      const checked = standard.validate?.(args) ?? { value: args };
      return "then" in checked ? checked.then(proceed) : proceed(checked);
    },
  };
}

/** @param {object} parameters @param {string[]} optional @returns {Parameters} */
function fromProperties(parameters, optional) {
  const properties = /** @type {Record<string, Schema>} */ (parameters);
  /** @type {Record<string, unknown>} */
  const defaults = {};
  const required = [];
  for (const [name, schema] of Object.entries(properties)) {
    if (!isJsonSchema(schema)) {
      const hint = 'write parameters: { text: { type: "string" } }, or z.object({ ... })';
      throw new TypeError(`the parameter \`${name}\` is not a JSON Schema\nhint: ${hint}`);
    }
    if ("default" in schema) defaults[name] = schema.default;
    else if (!optional.includes(name)) required.push(name);
  }
  return {
    schema: { type: "object", properties, required },
    // The defaults are copied, so that a call which changes one does not affect the next call.
    apply: (args, run) => run({ ...JSON.parse(JSON.stringify(defaults)), ...args }),
  };
}

/**
 * A library's schema, such as `z.string()`, is an object too, but a model could not read it.
 * @param {unknown} value
 */
function isJsonSchema(value) {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return false;
  return !("~standard" in value) || value.constructor === Object;
}
