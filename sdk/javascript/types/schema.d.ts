/** A JSON Schema. TypeScript infers the types of a tool's arguments from the keywords listed here. */
export interface Schema {
  type?: keyof Types | readonly (keyof Types)[];
  description?: string;
  default?: unknown;
  enum?: readonly unknown[];
  anyOf?: readonly Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: readonly string[];
  [keyword: string]: unknown;
}

interface Types<Of = unknown> {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  null: null;
  array: Of extends { items: infer Item } ? ValueOf<Item>[] : unknown[];
  object: Of extends { properties: infer Fields }
    ? ArgumentsOf<Fields, Exclude<keyof Fields, RequiredIn<Of>>>
    : Record<string, unknown>;
}

type RequiredIn<Of> = Of extends { required: readonly (infer Name)[] } ? Name : never;

type ValueOf<Of> = Of extends { enum: readonly (infer Value)[] }
  ? Value
  : Of extends { anyOf: readonly (infer Option)[] }
    ? ValueOf<Option>
    : Of extends { type: infer Name extends keyof Types }
      ? Types<Of>[Name]
      : Of extends { type: readonly (infer Name extends keyof Types)[] }
        ? Types<Of>[Name]
        : unknown;

/** The type of an object that has a value for each of these schemas. */
export type ArgumentsOf<Fields, Optional extends keyof Fields> = {
  -readonly [Name in Exclude<keyof Fields, Optional>]: ValueOf<Fields[Name]>;
} & { -readonly [Name in Optional]?: ValueOf<Fields[Name]> };
