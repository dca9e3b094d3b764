// Buttons, fields and notices that every screen uses.

import { hasStatus } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { describeStatus, sentence } from "../lib/format.js";
import { redraw } from "../lib/redraw.js";
import { act, isUnderWay } from "../state/actions.js";

/** @import { Child, Children, Props } from "../lib/dom.js" */

/** Each is a path of strokes on a square of 20. */
const ICONS = {
  attach: "M14.5 6v7.5a4.5 4.5 0 0 1-9 0v-8a3 3 0 0 1 6 0V13a1.5 1.5 0 0 1-3 0V6",
  close: "M5 5l10 10M15 5 5 15",
  copy: "M7 7h10v10H7zM13 4V3H3v10h1",
  download: "M10 3v10M6 9l4 4 4-4M4 17h12",
  edit: "M3 17l1-4 9.5-9.5 3 3L7 16zM11.5 5.5l3 3",
  filter: "M3 5h14M6 10h8M8.5 15h3",
  fork: "M6 3v14M6 13c0-4 8-2 8-7V3",
  info: "M10 2.5a7.5 7.5 0 1 0 .01 0zM10 9.5V14M10 6.5v.01",
  menu: "M3 5h14M3 10h14M3 15h14",
  plus: "M10 4v12M4 10h12",
  retry: "M16 10a6 6 0 1 1-2-4.5L16 7M16 3v4h-4",
  send: "M10 16V4M5 9l5-5 5 5",
  share: "M10 12V3M6.5 6.5 10 3l3.5 3.5M4 11v6h12v-6",
  signOut: "M8 3H4v14h4M8 10h9M13.5 6.5 17 10l-3.5 3.5",
  theme: "M16.5 12A7 7 0 1 1 8 3.5 6 6 0 0 0 16.5 12z",
  trash: "M3.5 5.5h13M8 5V3h4v2M5 5.5 6 17h8l1-11.5",
  usage: "M4 17v-6M10 17V3M16 17V8",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  return h(
    "svg",
    { class: "icon", viewBox: "0 0 20 20", "aria-hidden": true },
    h("path", { d: ICONS[name] }),
  );
}

/** A button that changes only the page's own state. @param {Child} label @param {() => unknown} onClick @param {Props} props */
export function button(label, onClick, props = {}) {
  const onclick = () => {
    onClick();
    redraw();
  };
  return h("button", { type: "button", onclick, ...props }, label);
}

/** @param {keyof typeof ICONS} name @param {string} label @param {() => unknown} onClick @param {Props} props */
export function iconButton(name, label, onClick, props = {}) {
  return button(icon(name), onClick, {
    class: "quiet square",
    "aria-label": label,
    title: label,
    ...props,
  });
}

/**
 * A button for an action of this name. It is not `disabled` meanwhile, since that would drop the focus.
 * @param {Child} label @param {string} name @param {() => unknown} action @param {Props} props
 */
export function actionButton(label, name, action, props = {}) {
  return button(label, () => act(name, action), { "aria-disabled": isUnderWay(name), ...props });
}

/** @param {Props} props @param {() => unknown} onSubmit @param {Children} children */
export function form(props, onSubmit, ...children) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    onSubmit();
  };
  return h("form", { ...props, onsubmit }, children);
}

/** Returns the props that tie a field to a value. @param {string} value @param {(value: string) => unknown} onInput */
export function bind(value, onInput) {
  const oninput = (/** @type {Event} */ event) => {
    onInput(/** @type {HTMLInputElement} */ (event.target).value);
    redraw();
  };
  return { value, oninput };
}

/** @param {string} label @param {string[][]} options Pairs of a value and its label. @param {Props} props */
export function select(label, options, props) {
  const items = options.map(([value, text]) => h("option", { key: value, value }, text));
  return h("label", { class: "field" }, h("span", {}, label), h("select", props, items));
}

/** @param {HTMLElement} element */
export const focus = (element) => element.focus();

/** @param {string} tone @param {Children} children */
export const banner = (tone, ...children) =>
  h("div", { class: "banner", "data-tone": tone }, children);

/** @param {{ label: string, tone: string }} mark @param {Props} props */
export const badge = ({ label, tone }, props = {}) =>
  h("span", { class: "badge", "data-tone": tone, ...props }, label);

/** @param {string} status */
export const statusBadge = (status) => badge(describeStatus(status), { role: "status" });

/** Stands in for something that has not been read yet. @param {{ error?: Error, refresh: () => unknown }} resource */
export function placeholder(resource) {
  if (!resource.error) return h("p", { class: "loading dim" }, "Loading…");
  const retry = button("Try again", () => resource.refresh());
  return banner("bad", h("p", {}, sentence(resource.error.message)), retry);
}

/** @param {{ error?: Error }} resource */
export const isMissing = ({ error }) => hasStatus(error, 404);

/** @param {string} caption @param {string[]} headings @param {string[][]} rows */
export function table(caption, headings, rows) {
  const row = (/** @type {string[]} */ [name, ...cells]) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, name),
      cells.map((cell) => h("td", {}, cell)),
    );
  const head = h(
    "tr",
    {},
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  return h(
    "div",
    { class: "figures", tabindex: 0, role: "group", "aria-label": caption },
    h("table", {}, h("thead", {}, head), h("tbody", {}, rows.map(row))),
  );
}
