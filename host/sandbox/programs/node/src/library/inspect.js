// Writes a value as Node's `util.inspect` does.

import { native } from "./host.js";

export const CUSTOM = Symbol.for("nodejs.util.inspect.custom");
const DEFAULTS = { depth: 2, breakLength: 80, compact: 3, maxArrayLength: 100, sorted: false };
/** @type {Record<string, string>} */
const ESCAPES = { "\n": "\\n", "\t": "\\t", "\r": "\\r", "\b": "\\b", "\f": "\\f", "\\": "\\\\" };

/**
 * @typedef {object} Shape How one kind of object is written, apart from its own keys.
 * @property {string} [label] What comes before the brackets.
 * @property {boolean} [isWhole] Whether the label stands alone if there are no keys.
 * @property {boolean} [isList] Whether its brackets are square, and its indexes are not keys.
 * @property {() => string[]} [items]
 */

/** @param {unknown} value @param {any} [options] @param {number | null} [depth] The older way to give it. */
export function inspect(value, options, depth) {
  const given = typeof options === "object" ? options : depth === undefined ? {} : { depth };
  return new Inspector({ ...DEFAULTS, ...given }).write(value, 0);
}
inspect.custom = CUSTOM;

class Inspector {
  /** The objects that are being written, outermost first. @type {unknown[]} */
  #open = [];
  /** The objects that contain themselves. @type {unknown[]} */
  #circular = [];
  /** The level of the object that was begun last. */
  #lastLevel = 0;

  /** @param {typeof DEFAULTS} options */
  constructor(options) {
    this.options = options;
    this.depth = options.depth ?? Number.POSITIVE_INFINITY;
    this.itemLimit = options.maxArrayLength ?? Number.POSITIVE_INFINITY;
  }

  /** @param {any} value @param {number} level @returns {string} */
  write(value, level) {
    if (Object(value) !== value) return this.#primitive(value, level);
    if (typeof value[CUSTOM] === "function" && value.constructor?.prototype !== value) {
      const custom = value[CUSTOM](this.depth - level, this.options, inspect);
      if (typeof custom === "string") return indented(custom, level);
      if (custom !== value) return this.write(custom, level);
    }
    if (this.#open.includes(value)) {
      if (!this.#circular.includes(value)) this.#circular.push(value);
      return `[Circular *${this.#circular.indexOf(value) + 1}]`;
    }
    return this.#object(value, level);
  }

  /** @param {unknown} value @param {number} level */
  #primitive(value, level) {
    if (typeof value === "bigint") return `${value}n`;
    if (typeof value !== "string") return Object.is(value, -0) ? "-0" : String(value);
    const fits = value.length <= Math.max(16, this.options.breakLength - 2 * level - 4);
    if (fits) return quote(value);
    const lines = value.split(/(?<=\n)/).map(quote);
    return indented(lines.join(" +\n"), level + 1);
  }

  /** @param {any} value @param {number} level */
  #object(value, level) {
    const { label = "", isWhole, isList, items } = this.#shape(value, level);
    const keys = ownKeys(value, isList || value instanceof String);
    const [open, close] = isList ? "[]" : "{}";
    const start = label ? `${label} ${open}` : open;
    if (keys.length === 0 && isWhole) return label;
    const isEmpty = keys.length === 0 && (!items || (value.length ?? value.size) === 0);
    if (isEmpty) return start + close;
    if (level > this.depth) return `[${className(value) ?? "Object: null prototype"}]`;

    this.#open.push(value);
    this.#lastLevel = level;
    let entries = items?.() ?? [];
    const properties = keys.map((key) => this.#property(value, key, level + 1));
    entries.push(...(this.options.sorted ? properties.sort() : properties));
    this.#open.pop();

    const number = this.#circular.indexOf(value) + 1;
    const head = number ? `<ref *${number}> ${start}` : start;
    const count = entries.length;
    const compact = Number(this.options.compact);
    if (isList && count > 6 && compact > 0) entries = this.#inColumns(entries, value, level);
    // Only the innermost few levels may share a line.
    const mayShareLine = this.#lastLevel - level < compact && entries.length === count;
    const line = `${head} ${entries.join(", ")} ${close}`;
    const width = line.length + 2 * level + 9;
    if (mayShareLine && width <= this.options.breakLength && !line.includes("\n")) return line;
    const indent = `\n${"  ".repeat(level)}`;
    return `${head}${indent}  ${entries.join(`,${indent}  `)}${indent}${close}`;
  }

  /** @param {any} value @param {number} level @returns {Shape} */
  #shape(value, level) {
    const name = className(value);
    const write = (/** @type {unknown} */ item) => this.write(item, level + 1);
    const whole = (/** @type {string} */ label) => ({ label, isWhole: true });
    if (Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value)) {
      const label = name === "Array" ? "" : `${name}(${value.length})`;
      return { label, isList: true, items: () => this.#listItems(value, write) };
    }
    if (value instanceof Set || value instanceof Map) {
      const writePair = (/** @type {unknown[]} */ pair) => pair.map(write).join(" => ");
      const items = () => this.#listItems([...value], value instanceof Map ? writePair : write);
      return { label: `${name}(${value.size})`, items };
    }
    if (typeof value === "function") return whole(describeFunction(value));
    if (value instanceof Error) return whole(indented(describeError(value, name), level));
    if (value instanceof RegExp) return whole(String(value));
    if (value instanceof Date) return whole(value.toJSON() ?? "Invalid Date");
    if ([Number, String, Boolean, BigInt, Symbol].some((kind) => value instanceof kind)) {
      return whole(`[${name}: ${write(value.valueOf())}]`);
    }
    if (value instanceof Promise) {
      const state = native.promiseState(value);
      if ("value" in state) return { label: name, items: () => [write(state.value)] };
      const items = () => ["reason" in state ? `<rejected> ${write(state.reason)}` : "<pending>"];
      return { label: name, items };
    }
    if (value instanceof WeakMap || value instanceof WeakSet) {
      return { label: name, items: () => ["<items unknown>"] };
    }
    if (value instanceof ArrayBuffer) {
      return { label: name, items: () => [`byteLength: ${value.byteLength}`] };
    }
    const tag = value[Symbol.toStringTag];
    // Writing an iterator's items would use them up, so the reader is told how to see them.
    if (/^(Map|Set) Iterator$/.test(tag)) return whole(`[${tag}] { <spread it to see its items> }`);
    if (!name) return { label: `[${tag ?? "Object"}: null prototype]` };
    if (tag && tag !== name) return { label: `${name} [${tag}]` };
    return { label: name === "Object" ? "" : name };
  }

  /** @param {any} list @param {(item: any) => string} write */
  #listItems(list, write) {
    const entries = [];
    let index = 0;
    while (index < list.length && entries.length < this.itemLimit) {
      const start = index;
      while (index < list.length && !(index in list)) index++;
      entries.push(index > start ? `<${counted(index - start, "empty")}>` : write(list[index++]));
    }
    if (index < list.length) entries.push(`... ${counted(list.length - index, "more")}`);
    return entries;
  }

  /** @param {object} object @param {string | symbol} key @param {number} level */
  #property(object, key, level) {
    const { value, get, set } = Object.getOwnPropertyDescriptor(object, key) ?? {};
    const accessors = [get && "Getter", set && "Setter"].filter(Boolean).join("/");
    const text = accessors ? `[${accessors}]` : this.write(value, level);
    if (typeof key === "symbol") return `[${key.toString()}]: ${text}`;
    if (!Object.prototype.propertyIsEnumerable.call(object, key)) return `[${key}]: ${text}`;
    return `${/^[a-zA-Z_][a-zA-Z_0-9]*$/.test(key) ? key : quote(key)}: ${text}`;
  }

  /**
   * Lays out many short items in rows, as a block that is roughly square.
   * @param {string[]} entries @param {any} list @param {number} level
   */
  #inColumns(entries, list, level) {
    const cells = entries.length > this.itemLimit ? entries.slice(0, -1) : entries;
    if (cells.some((cell) => cell.includes("\n"))) return entries;
    const widths = cells.map((cell) => cell.length + 2);
    const total = widths.reduce((sum, width) => sum + width);
    const widest = widths.reduce((most, width) => Math.max(most, width));
    const room = this.options.breakLength - 2 * level;
    if (widest * 3 >= room || (total / widest <= 5 && widest > 8)) return entries;

    // A character is about 2.5 times as tall as it is wide.
    const typical = Math.max(widest - 3 - Math.sqrt(widest - total / entries.length), 1);
    const forSquare = Math.round(Math.sqrt(2.5 * typical * cells.length) / typical);
    const columns = Math.min(forSquare, Math.floor(room / widest), this.options.compact * 4, 15);
    if (columns <= 1) return entries;

    const columnWidths = Array(columns).fill(0);
    cells.forEach((cell, index) => {
      columnWidths[index % columns] = Math.max(columnWidths[index % columns], cell.length);
    });
    const isNumber = (/** @type {unknown} */ item) => ["number", "bigint"].includes(typeof item);
    const alignsRight = entries.every((_, index) => isNumber(list[index]));
    const rows = [];
    for (let start = 0; start < cells.length; start += columns) {
      const row = cells.slice(start, start + columns).map((cell, column) => {
        const width = columnWidths[column];
        return alignsRight ? `${cell.padStart(width)}, ` : `${cell}, `.padEnd(width + 2);
      });
      rows.push(row.join("").replace(/, *$/, ""));
    }
    return [...rows, ...entries.slice(cells.length)];
  }
}

/** @param {string} text @param {number} level */
function indented(text, level) {
  return text.replaceAll("\n", `\n${"  ".repeat(level)}`);
}

/** @param {number} count @param {string} kind */
function counted(count, kind) {
  return `${count} ${kind} item${count === 1 ? "" : "s"}`;
}

/** @param {string} text */
function quote(text) {
  const mark = ["'", '"', "`"].find((mark) => !text.includes(mark)) ?? "'";
  const escaped = text.replace(/[\p{Cc}\\]/gu, (letter) => {
    const hex = letter.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0");
    return ESCAPES[letter] ?? `\\x${hex}`;
  });
  return mark + escaped.replaceAll(mark, `\\${mark}`) + mark;
}

/** @param {object} value @returns {string | undefined} */
function className(value) {
  const prototype = Object.getPrototypeOf(value);
  return prototype ? prototype.constructor?.name || "Object" : undefined;
}

/** @param {object} value @param {boolean} skipsIndexes */
function ownKeys(value, skipsIndexes) {
  if (ArrayBuffer.isView(value)) return [];
  const isShown = (/** @type {string | symbol} */ key) => {
    if (value instanceof Error && (key === "cause" || key === "errors")) return true;
    if (value instanceof Error && (key === "name" || key === "message")) return false;
    return Object.prototype.propertyIsEnumerable.call(value, key);
  };
  const keys = Reflect.ownKeys(value);
  // The indexes come first, and then `length`.
  return keys.slice(skipsIndexes ? keys.lastIndexOf("length") + 1 : 0).filter(isShown);
}

/** @param {Function} value */
function describeFunction(value) {
  if (!/^class\b/.test(Function.prototype.toString.call(value))) {
    return `[${className(value)}${value.name ? `: ${value.name}` : " (anonymous)"}]`;
  }
  const parent = Object.getPrototypeOf(value).name;
  return `[class ${value.name || "(anonymous)"}${parent ? ` extends ${parent}` : ""}]`;
}

/** The heading is written afresh, since a constructor may have set the name after the stack. @param {Error} error @param {string | undefined} kind */
function describeError(error, kind) {
  const name = error.name === "Error" && kind?.endsWith("Error") ? kind : error.name;
  const heading = error.message ? `${name}: ${error.message}` : name;
  const frames = /(\n {4}at .*)+$/.exec(error.stack ?? "")?.[0];
  return frames ? heading + frames : `[${heading}]`;
}
