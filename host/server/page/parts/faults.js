// Shows what is wrong with a team file.

import { h } from "../lib/dom.js";
import { linkTo } from "../lib/links.js";
import { banner } from "./controls.js";

/** @import { Fault, TeamFile } from "../types.js" */

/** @param {Fault} fault */
export function faultText({ file, line, column, message, hint }) {
  const place = line === null ? file : `${file}:${line}:${column}`;
  return [
    h("p", { class: "text" }, h("code", {}, place), ` ${message}`),
    hint && h("p", {}, `Hint: ${hint}`),
  ];
}

/** @param {TeamFile} file */
export function faultBanner({ path, team, fault, editable }) {
  if (!fault) return undefined;
  const effect = team ? `${team} runs in its last version that worked` : `${path} is not served`;
  return banner(
    "bad",
    h("div", {}, h("strong", {}, effect), faultText(fault)),
    editable && h("a", { class: "button", href: linkTo("edit", path) }, "Fix it"),
  );
}
