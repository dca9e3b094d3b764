// What the person has typed or attached and not yet sent. The text outlives a reload of the tab.

import { redraw } from "../lib/redraw.js";
import { me } from "./account.js";

/** @type {Map<string, Draft>} */
const drafts = new Map();

export class Draft {
  /** @type {File[]} */
  files = [];
  #item;
  #text;

  /** @param {string} name */
  constructor(name) {
    // Somebody else may sign in to this tab after a key has expired.
    this.#item = JSON.stringify(["draft", me.value?.user, name]);
    this.#text = sessionStorage.getItem(this.#item) ?? "";
  }

  get text() {
    return this.#text;
  }

  set text(text) {
    this.#text = text;
    redraw();
    try {
      if (text) sessionStorage.setItem(this.#item, text);
      else sessionStorage.removeItem(this.#item);
    } catch {
      // A text that is too large for the storage is still kept until a reload.
    }
  }

  /**
   * Empties the draft while it is sent, so that the person can type on. If that fails, it comes back.
   * @param {(text: string, files: File[]) => Promise<unknown>} send
   */
  async sendWith(send) {
    const { text, files } = this;
    this.text = "";
    this.files = [];
    try {
      await send(text, files);
    } catch (error) {
      this.text = [text, this.text].filter(Boolean).join("\n");
      this.files = [...files, ...this.files];
      throw error;
    }
  }
}

/** @param {string} name */
export function draftOf(name) {
  const draft = drafts.get(name) ?? new Draft(name);
  drafts.set(name, draft);
  return draft;
}
