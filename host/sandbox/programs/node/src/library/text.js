// `TextEncoder` and `TextDecoder`.

import { Buffer, toBytes } from "./buffer.js";
import { codedError, unavailable } from "./errors.js";
import { encode } from "./host.js";

/** @type {Record<string, string>} */
const NAMES = { utf8: "utf-8", "iso-8859-1": "latin1", "utf-16": "utf-16le" };

export class TextEncoder {
  encoding = "utf-8";

  encode(text = "") {
    return encode(String(text));
  }
}

export class TextDecoder {
  /** The start of a character whose end is in the next part. @type {Uint8Array} */
  #unfinished = new Uint8Array();
  #hasBegun = false;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    this.encoding = NAMES[label.toLowerCase()] ?? label.toLowerCase();
    if (!Object.values(NAMES).includes(this.encoding)) {
      throw unavailable(`The encoding ${label}`, "use utf-8, utf-16le or latin1");
    }
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  /** @param {unknown} data */
  decode(data = new Uint8Array(), { stream = false } = {}) {
    const bytes = Buffer.concat([this.#unfinished, toBytes(data)]);
    const end = stream ? this.#endOfWholeCharacters(bytes) : bytes.length;
    this.#unfinished = bytes.subarray(end);
    const text = bytes.toString(this.encoding, 0, end);
    if (this.fatal && !Buffer.from(text, this.encoding).equals(bytes.subarray(0, end))) {
      const message = `The encoded data was not valid for encoding ${this.encoding}`;
      throw codedError("ERR_ENCODING_INVALID_ENCODED_DATA", message, TypeError);
    }
    const keepsMark = this.#hasBegun || this.ignoreBOM;
    this.#hasBegun = stream && (this.#hasBegun || text !== "");
    return keepsMark ? text : text.replace(/^\uFEFF/, "");
  }

  /** @param {Uint8Array} bytes */
  #endOfWholeCharacters(bytes) {
    if (this.encoding === "latin1") return bytes.length;
    if (this.encoding === "utf-16le") return bytes.length & ~1;
    const start = bytes.findLastIndex((byte) => (byte & 0xc0) !== 0x80);
    // The first byte of a UTF-8 sequence begins with as many ones as the sequence has bytes.
    const length = Math.clz32(~bytes[start] << 24);
    return start >= 0 && start + length > bytes.length ? start : bytes.length;
  }
}
