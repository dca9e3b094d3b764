// The box in which a person writes a message and attaches files.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/redraw.js";
import { showFailure } from "../state/actions.js";
import { bind, button, form, icon, iconButton } from "./controls.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Draft } from "../state/drafts.js" */

/**
 * @typedef {object} Composer
 * @property {string} label
 * @property {Draft} draft
 * @property {(text: string, files: File[]) => Promise<unknown>} send
 * @property {string} [id] The id of its text field.
 * @property {boolean} [takesFiles]
 * @property {boolean} [isBlocked] The person can write, but not send.
 * @property {Child} [controls] More buttons, beside Send.
 */

/** @param {Composer} options */
export function composer({ label, draft, send, id, takesFiles, isBlocked, controls }) {
  const canSend = () => !isBlocked && draft.text.trim() !== "";
  const submit = () => {
    if (!canSend()) return;
    showFailure("");
    draft.sendWith(send).catch((error) => showFailure(error.message));
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    // While a word is composed, as in Chinese or Japanese, Enter only confirms that word.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    submit();
  };
  const onpaste = (/** @type {ClipboardEvent} */ { clipboardData }) => {
    // An office program puts a picture of the copied text beside the text itself.
    if (takesFiles && !clipboardData?.types.includes("text/plain"))
      attach(draft, clipboardData?.files);
  };
  const field = h("textarea", {
    ...bind(draft.text, (text) => (draft.text = text)),
    id,
    rows: Math.min(draft.text.split("\n").length, 8),
    "aria-label": label,
    placeholder: label,
    onkeydown,
    onpaste,
  });
  const sendProps = {
    class: "primary square",
    "aria-label": "Send",
    title: "Send",
    "aria-disabled": !canSend(),
  };
  return form(
    { class: "composer" },
    submit,
    draft.files.length > 0 &&
      h(
        "div",
        { class: "row" },
        draft.files.map((file) => fileChip(draft, file)),
      ),
    field,
    h(
      "div",
      { class: "row" },
      takesFiles && fileChooser(draft),
      h("span", { class: "spacer" }),
      controls,
      h("button", sendProps, icon("send")),
    ),
  );
}

/** A file replaces an earlier one of its name. @param {Draft} draft @param {FileList | null | undefined} list */
function attach(draft, list) {
  const files = [...(list ?? [])];
  draft.files = [
    ...draft.files.filter((old) => !files.some(({ name }) => name === old.name)),
    ...files,
  ];
  redraw();
}

/** @param {Draft} draft */
function fileChooser(draft) {
  const onchange = (/** @type {Event} */ event) => {
    const input = /** @type {HTMLInputElement} */ (event.target);
    attach(draft, input.files);
    input.value = "";
  };
  return [
    h("input", { id: "files", type: "file", multiple: true, hidden: true, onchange }),
    iconButton("attach", "Attach files", () => document.getElementById("files")?.click()),
  ];
}

/** @param {Draft} draft @param {File} file */
function fileChip(draft, file) {
  const remove = () => {
    draft.files = draft.files.filter((other) => other !== file);
  };
  return button([file.name, icon("close")], remove, {
    class: "chip",
    "aria-label": `Remove ${file.name}`,
  });
}
