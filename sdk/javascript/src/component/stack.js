// Translates the positions in a stack from the bundle to the author's files. The build uses this
// file too, for an error that is thrown as the plugin loads.

/**
 * What host/scaffold/drivers/javascript/sources.js keeps of a source map.
 * @typedef {object} SourceTable
 * @property {string[]} files
 * @property {string} lines A line for each of the bundle's. It has `COLUMN,FILE,LINE` wherever
 *   another line of a source begins, and `COLUMN` alone wherever the SDK's own code does.
 */

const FRAME = /\n? {4}at (?:(.*) \()?(?:native|componentize-qjs:user\.js:(\d+):(\d+))\)?/g;

/**
 * Rewrites each frame of a stack in the text, and removes those that are not the author's.
 * @param {string} text
 * @param {SourceTable} table
 */
export function withSourcePositions(text, table) {
  /** @type {string[] | undefined} */
  let lines;
  return text.replace(FRAME, (_, name, line, column) => {
    lines ??= table.lines.split("\n");
    const position = findPosition(table.files, lines[Number(line) - 1] ?? "", Number(column) - 1);
    if (!position) return "";
    // The bundler puts some modules in a function that is named after their file.
    const isNamed = name && name !== "<anonymous>" && !position.startsWith(`${name}:`);
    return isNamed ? `\n    at ${name} (${position})` : `\n    at ${position}`;
  });
}

/**
 * Returns an error with its stack, and then those of its causes.
 * @param {Error} error
 */
export function describeError(error) {
  const chain = new Set([error]);
  for (const { cause } of chain) {
    if (cause instanceof Error) chain.add(cause);
  }
  const describe = (/** @type {Error} */ link) => `${link}\n${link.stack ?? ""}`.trimEnd();
  return [...chain].map(describe).join("\ncaused by ");
}

/** @param {string[]} files @param {string} entry A line of the table. @param {number} column */
function findPosition(files, entry, column) {
  const segments = entry.split(" ").map((segment) => segment.split(",").map(Number));
  const [, file, line] = segments.findLast(([start]) => start <= column) ?? [];
  return file === undefined ? undefined : `${files[file]}:${line}`;
}
