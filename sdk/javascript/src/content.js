// Text with images. The documentation is in ../types/index.d.ts.

import { toText } from "./host.js";

/** @import * as Api from "../types/index.js" */

// These are classes so that a result can be told from an object that should become JSON.

class Image {
  /** @param {string} mediaType @param {string} data */
  constructor(mediaType, data) {
    this.mediaType = mediaType;
    this.data = data;
  }
}

class Content {
  /** @param {string} text @param {readonly Api.Image[]} images */
  constructor(text, images) {
    this.text = text;
    this.images = images;
  }
}

/** @type {typeof Api.image} */
export const image = (data, mediaType) => {
  if (typeof mediaType !== "string") {
    throw new TypeError('an image needs a media type\nhint: write image(bytes, "image/png")');
  }
  return new Image(mediaType, typeof data === "string" ? data : toBase64(data));
};

/** @type {typeof Api.withImages} */
export const withImages = (text, images) => new Content(toText(text), checkImages(images));

/**
 * Converts what a tool or an agent has returned.
 * @param {unknown} value
 * @returns {Api.Content}
 */
export function contentOf(value) {
  if (value instanceof Content) return value;
  if (value instanceof Image) return { text: "", images: [value] };
  if (Array.isArray(value) && value.some((item) => item instanceof Image)) {
    throw new TypeError("an array would become JSON\nhint: return withImages(text, images)");
  }
  return { text: toText(value), images: [] };
}

/** @param {unknown} images @returns {Api.Image[]} */
export function checkImages(images) {
  /** @param {Partial<Api.Image> | undefined} item */
  const isImage = (item) => typeof item?.mediaType === "string" && typeof item.data === "string";
  if (Array.isArray(images) && images.every(isImage)) return images;
  throw new TypeError("`images` is an array of what image() returns");
}

/** @param {Uint8Array | ArrayBuffer} data */
function toBase64(data) {
  if (!(data instanceof Uint8Array || data instanceof ArrayBuffer)) {
    throw new TypeError("an image's data is a Uint8Array, an ArrayBuffer or base64");
  }
  const bytes = new Uint8Array(data);
  // Node.js has `toBase64` only since version 25, and a plugin's `Buffer` is slow.
  return bytes.toBase64?.() ?? Buffer.from(bytes).toString("base64");
}
