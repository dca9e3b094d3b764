// Converts between text with images, and the WIT's parts.

import { image } from "../content.js";

/** @import { Part } from "folkmoot:plugin/types@1.0.0" */
/** @import { Content } from "../../types/index.js" */

/** @param {Content} content @returns {Part[]} */
export function partsOf({ text, images }) {
  // A lone surrogate would cause a trap when the text is passed to the host.
  /** @type {Part[]} */
  const parts = [{ tag: "text", val: text.toWellFormed() }];
  for (const { mediaType, data } of images) {
    parts.push({ tag: "media", val: { mediaType, data: Uint8Array.fromBase64(data) } });
  }
  return parts;
}

/** @param {Part[]} parts */
export function textOf(parts) {
  return parts.map((part) => (part.tag === "text" ? part.val : "")).join("");
}

/** @param {Part[]} parts */
export function imagesOf(parts) {
  return parts.flatMap((part) =>
    part.tag === "media" && part.val.mediaType.startsWith("image/")
      ? [image(part.val.data, part.val.mediaType)]
      : [],
  );
}
