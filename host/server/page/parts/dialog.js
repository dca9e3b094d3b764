// The one dialog that may be open, and the message about an action that failed.

import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { redraw } from "../lib/redraw.js";
import { act, failure, isUnderWay, showFailure } from "../state/actions.js";
import { button, form, iconButton } from "./controls.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * @typedef {object} Dialog
 * @property {string} title
 * @property {() => Child} body
 * @property {{ label: string, action: () => unknown, isDangerous?: boolean }} [submit]
 * @property {() => void} [onClose]
 */

/** @type {Dialog | undefined} */
let current;

/** @param {Dialog} dialog */
export function openDialog(dialog) {
  current = dialog;
  showFailure("");
}

/** Closing the element, and not only removing it, gives the focus back to where it was. */
export function closeDialog() {
  document.querySelector("dialog")?.close();
}

/** @param {string} title @param {string} text @param {string} label @returns {Promise<boolean>} */
export function confirm(title, text, label) {
  return new Promise((resolve) => {
    const submit = { label, action: () => resolve(true) };
    openDialog({ title, body: () => h("p", {}, text), submit, onClose: () => resolve(false) });
  });
}

/** A dialog makes the rest of the page inert, so a failure is shown inside it. */
export function overlay() {
  if (!current) return failureMessage();
  const { title, body, submit, onClose } = current;
  const onclose = () => {
    onClose?.();
    current = undefined;
    redraw();
  };
  const onSubmit = async () => {
    await submit?.action();
    closeDialog();
  };
  const submitProps = {
    class: submit?.isDangerous ? "danger" : "primary",
    "aria-disabled": isUnderWay("dialog"),
  };
  const mount = (/** @type {HTMLDialogElement} */ element) => element.showModal();
  return h(
    "dialog",
    { key: title, "aria-labelledby": "dialog-title", mount, onclose },
    form(
      { class: "stack" },
      () => act("dialog", onSubmit),
      h("h2", { id: "dialog-title" }, title),
      body(),
      failureMessage(),
      h(
        "div",
        { class: "row end" },
        button(submit ? "Cancel" : "Close", closeDialog),
        submit && h("button", submitProps, submit.label),
      ),
    ),
  );
}

function failureMessage() {
  if (!failure.message) return undefined;
  return h(
    "div",
    { class: "banner failure", "data-tone": "bad", role: "alert" },
    h("p", {}, sentence(failure.message)),
    iconButton("close", "Dismiss", () => showFailure("")),
  );
}
