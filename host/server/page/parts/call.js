// Shows a tool call with its result, its pictures and its files.

import { h } from "../lib/dom.js";
import { dataUrl, saveAs } from "../lib/files.js";
import { counted } from "../lib/format.js";
import { Resource } from "../lib/resource.js";
import { callMarks } from "../state/turn_content.js";
import { argumentList, codeBlock, pictures } from "./content.js";
import { actionButton, badge, icon, placeholder } from "./controls.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Run } from "../state/run.js" */
/** @import { Call } from "../state/transcript.js" */
/** @import { Context } from "./turn.js" */

const MOST_FILES = 50;
const MOST_DRAWINGS = 4;

/** The SVG files of each call as `data:` URLs, by path. @type {WeakMap<Call, Map<string, Resource<string>>>} */
const drawings = new WeakMap();

/** @param {Call} call @param {Context} context @param {boolean} isOpen @param {Child} innerChat */
export function callView(call, context, isOpen, innerChat) {
  const { name, result } = call;
  // A subagent's result is what it said, which its own chat shows.
  const showsResult = result && (call.steps.length === 0 || result.is_error);
  const summary = h(
    "summary",
    {},
    h("code", {}, name),
    h("span", { class: "gist" }, gist(call.arguments)),
    callMarks(call, context.run.isActive).map((mark) => badge(mark)),
  );
  const output =
    showsResult &&
    h("div", { class: "argument" }, h("small", {}, "Result"), codeBlock(result.content));
  return h(
    "div",
    { key: call.id, class: "call" },
    h("details", { open: isOpen }, summary, argumentList(call.arguments), output),
    innerChat,
    pictures(result?.images, `A picture from ${name}`),
    result?.files && fileList(call, result.files, context),
  );
}

/** The first line of a call's arguments. @param {unknown} values */
function gist(values) {
  const parts = typeof values === "object" && values !== null ? Object.values(values) : [values];
  const texts = parts.map((part) => (typeof part === "string" ? part : JSON.stringify(part)));
  return texts.join(", ").trimStart().slice(0, 120).split("\n")[0];
}

/** The server has only a file's latest version, so only the call that wrote that one offers it.
 * @param {Call} call @param {string[]} paths @param {Context} context */
function fileList(call, paths, { run, lastWriters }) {
  const existing = run.files.value;
  if (!existing) return placeholder(run.files);
  const isCurrent = (/** @type {string} */ path) =>
    lastWriters.get(path) === call && existing.includes(path);
  const entry = (/** @type {string} */ path) => {
    if (isCurrent(path)) {
      const download = async () => saveAs(await run.readFile(path), path);
      return actionButton([icon("download"), path], `download ${path}`, download, {
        class: "chip",
      });
    }
    const fate = lastWriters.get(path) === call ? "deleted" : "replaced";
    return h("span", { class: "chip dim" }, `${path} was ${fate} later`);
  };
  const svgs = paths.filter((path) => path.endsWith(".svg") && isCurrent(path));
  return [
    svgs.slice(0, MOST_DRAWINGS).map((path) => drawing(call, run, path)),
    h(
      "div",
      { class: "row" },
      paths.slice(0, MOST_FILES).map(entry),
      paths.length > MOST_FILES &&
        h("small", {}, `and ${counted(paths.length - MOST_FILES, "more file")}`),
    ),
  ];
}

/** An SVG is shown through an `img`, where its scripts cannot run. @param {Call} call @param {Run} run @param {string} path */
function drawing(call, run, path) {
  const ofCall = drawings.get(call) ?? new Map();
  drawings.set(call, ofCall);
  if (!ofCall.has(path)) {
    const read = async () =>
      dataUrl(new Blob([await run.readFile(path)], { type: "image/svg+xml" }));
    ofCall.set(path, new Resource(read));
    ofCall.get(path).refresh();
  }
  const url = ofCall.get(path);
  return url.value ? h("img", { class: "picture", src: url.value, alt: path }) : placeholder(url);
}
