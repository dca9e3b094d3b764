// The editor of a team file, for admins.

import { h } from "../lib/dom.js";
import { linkTo } from "../lib/links.js";
import { banner, bind, button, isMissing, placeholder } from "../parts/controls.js";
import { faultText } from "../parts/faults.js";
import { notFound, sheet } from "../parts/frame.js";
import { teamFiles } from "../state/account.js";
import { act, isUnderWay } from "../state/actions.js";
import { editorOf } from "../state/editor.js";

/** @import { Screen } from "../main.js" */
/** @import { Editor } from "../state/editor.js" */

const STALE =
  "Somebody has changed this file since you opened it. Copy what you need, and load their version.";

/** @param {string} path @returns {Screen} */
export function editorScreen(path) {
  const editor = editorOf(path);
  const canSave = () => editor.isChanged && !editor.isStale && !editor.currentVerdict?.fault;
  const save = () => canSave() && act("save", () => editor.save());

  const content = () => {
    const file = editor.file.value;
    if (!file && isMissing(editor.file))
      return notFound("No such file", `${path} is not a team file that can be edited.`);
    if (!file) return { title: path, body: sheet(placeholder(editor.file)) };
    const team = teamFiles.value?.find((listed) => listed.path === path)?.team;
    const bar = [
      team &&
        h("a", { class: "button quiet wide-only", href: linkTo("team", team) }, "Open the team"),
      button("Save", save, { class: "primary", "aria-disabled": !canSave() || isUnderWay("save") }),
    ];
    const isStale = editor.isStale && !isUnderWay("save");
    const body = [
      textArea(editor, path, save),
      h(
        "div",
        { class: "verdict", role: "status" },
        isStale &&
          banner(
            "warn",
            h("p", {}, STALE),
            button("Load their version", () => editor.startFrom(file)),
          ),
        verdict(editor, path),
      ),
    ];
    return { title: path, bar, body };
  };
  return { content, refresh: () => editor.file.refresh() };
}

/** @param {Editor} editor @param {string} path @param {() => unknown} save */
function textArea(editor, path, save) {
  const fault = editor.verdict.value?.fault;
  const faultyLine = fault?.file === path ? fault.line : null;
  const lines = editor.text.split("\n");
  const numbers = lines.map((_, index) =>
    h("div", { "data-faulty": index + 1 === faultyLine }, String(index + 1)),
  );
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    save();
  };
  const field = h("textarea", {
    ...bind(editor.text, (text) => editor.type(text)),
    id: "source",
    rows: lines.length + 1,
    wrap: "off",
    spellcheck: "false",
    autocapitalize: "none",
    "aria-label": "The team file",
    "aria-invalid": Boolean(fault),
    onkeydown,
  });
  return h(
    "div",
    { class: "editor" },
    h("div", { class: "gutter", "aria-hidden": true }, numbers),
    field,
  );
}

/** @param {Editor} editor @param {string} path */
function verdict(editor, path) {
  if (editor.verdict.error) return placeholder(editor.verdict);
  const last = editor.verdict.value;
  // A fault stays in sight while the person types to mend it.
  if (last?.fault) {
    const { file, line } = last.fault;
    const jump =
      file === path && line !== null && button(`Go to line ${line}`, () => selectLine(line));
    return banner("bad", h("div", {}, faultText(last.fault)), jump);
  }
  if (!editor.currentVerdict) return banner("plain", h("p", {}, "Checking…"));
  const state = editor.isChanged
    ? "No faults. The changes are not saved yet."
    : "No faults. The file is saved.";
  return banner(
    "live",
    h("div", {}, h("p", {}, state), editor.currentVerdict.notes.map(faultText)),
  );
}

/** @param {number} line Counted from 1. */
function selectLine(line) {
  const field = /** @type {HTMLTextAreaElement} */ (document.getElementById("source"));
  const lines = field.value.split("\n").slice(0, line);
  const end = lines.join("\n").length;
  field.focus();
  field.setSelectionRange(end - (lines.at(-1)?.length ?? 0), end);
  document.querySelector("[data-faulty]")?.scrollIntoView({ block: "center" });
}
