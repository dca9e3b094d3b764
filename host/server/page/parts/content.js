// Shows texts, images and a tool's arguments.

import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { button } from "./controls.js";

/** @import { Image } from "../types.js" */

/** A longer text is shown in steps, since it may be an attached file of many megabytes. */
const FIRST_LENGTH = 4000;

/** How much is shown of each long text, by the object that has it. @type {WeakMap<object, number>} */
const shownLengths = new WeakMap();
/** @type {WeakMap<Image, string>} */
const imageUrls = new WeakMap();

/** Shows a text exactly as it is. @param {string} text @param {object} owner */
export function plainText(text, owner) {
  const length = shownLengths.get(owner) ?? FIRST_LENGTH;
  const showMore = () => shownLengths.set(owner, length * 10);
  return [
    h("div", { class: "text" }, text.slice(0, length)),
    text.length > length &&
      button(`Show more of ${counted(text.length, "character")}`, showMore, { class: "quiet" }),
  ];
}

/** @param {string} html The server has sanitised this. */
export function markdown(html) {
  // A link opens beside the chat, and not in its place.
  const onclick = (/** @type {Event} */ { target }) => {
    if (target instanceof Element) target.closest("a")?.setAttribute("target", "_blank");
  };
  return h("div", { class: "markdown", html, onclick });
}

/** It can be focused, so that it can be scrolled with the keyboard. @param {string} text */
export const codeBlock = (text) => h("pre", { tabindex: 0 }, text);

/** @param {Image[] | undefined} images @param {string} alt */
export function pictures(images, alt) {
  return images?.map((image) => {
    const src = imageUrls.get(image) ?? `data:${image.media_type};base64,${image.data}`;
    imageUrls.set(image, src);
    return h("img", { class: "picture", src, alt });
  });
}

/** Nothing is shortened, because a person must see all that they approve. @param {unknown} values */
export function argumentList(values) {
  if (typeof values !== "object" || values === null) return codeBlock(String(values));
  return Object.entries(values).map(([name, value]) =>
    h(
      "div",
      { class: "argument" },
      h("small", {}, name),
      codeBlock(typeof value === "string" ? value : JSON.stringify(value, null, 2)),
    ),
  );
}

/** @param {string} name @param {number | string} hue */
export function avatar(name, hue) {
  const initial = name.match(/[\p{L}\p{N}]/u)?.[0] ?? "•";
  return h("span", {
    class: "avatar",
    "data-hue": hue,
    "data-initial": initial.toUpperCase(),
    "aria-hidden": true,
  });
}
