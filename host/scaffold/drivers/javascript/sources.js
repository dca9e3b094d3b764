// Reduces a source map to a table that is small, and that QuickJS can search with no decoding.

import { unescape as unescapeUrl } from "node:querystring";
import { decode } from "@jridgewell/sourcemap-codec";

/** @import { SourceTable } from "./stack.js" */

/** The sources that the author did not write or choose. */
const HIDDEN = /^(<stdin>|driver:|wit:)|(^|\/)(\.folkmoot\/sdk|node_modules\/folkmoot)\//;

/**
 * @param {{ sources: string[], mappings: string }} map
 * @returns {SourceTable}
 */
export function sourceTable({ sources, mappings }) {
  const files = sources.map(unescapeUrl);
  const isHidden = files.map((file) => HIDDEN.test(file));
  const lines = decode(mappings).map((segments) => {
    const entries = [];
    let previous = "";
    for (const [column, file, line] of segments) {
      if (file === undefined || line === undefined) continue;
      const position = isHidden[file] ? "" : `,${file},${line + 1}`;
      if (position !== previous) entries.push(column + position);
      previous = position;
    }
    return entries.join(" ");
  });
  return {
    files: files.map((file, index) => (isHidden[index] ? "" : file)),
    lines: lines.join("\n"),
  };
}
