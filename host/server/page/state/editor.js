// A team file that is being edited. The server checks it whenever the typing pauses.

import { get, hasStatus, send } from "../lib/api.js";
import { redraw } from "../lib/redraw.js";
import { Resource } from "../lib/resource.js";
import { teamFiles, teams } from "./account.js";

/** @import { Fault } from "../types.js" */

const PAUSE_MS = 300;

/** Unsaved texts may hold keys, so they are kept only in memory. @type {Map<string, Editor>} */
const editors = new Map();

export class Editor {
  text = "";
  /** The file as it was when the editing began. */
  base = { text: "", version: "" };
  /** @type {Resource<{ text: string, version: string }>} */
  file = new Resource(() => this.#readFile());
  /** @type {Resource<{ text: string, fault: Fault | null, notes: Fault[] }>} */
  verdict = new Resource(async () => {
    const { text } = this;
    return { text, ...(await send("POST", this.#route, { text })) };
  });
  #route;
  #timer = 0;

  /** @param {string} path */
  constructor(path) {
    this.#route = `v1/team-files/${encodeURIComponent(path)}`;
  }

  get isChanged() {
    return this.text !== this.base.text;
  }

  /** Whether somebody else has changed the file meanwhile. */
  get isStale() {
    return this.file.value !== undefined && this.file.value.version !== this.base.version;
  }

  /** The verdict, unless it is about an earlier text. */
  get currentVerdict() {
    return this.verdict.value?.text === this.text ? this.verdict.value : undefined;
  }

  /** @param {string} text */
  type(text) {
    this.text = text;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.verdict.refresh(), PAUSE_MS);
    redraw();
  }

  /** Discards the changes. @param {{ text: string, version: string }} file */
  startFrom(file) {
    this.base = file;
    this.type(file.text);
  }

  async save() {
    const { text } = this;
    try {
      const { version } = await send("PUT", this.#route, { text, version: this.base.version });
      this.base = { text, version };
    } catch (error) {
      // The editor itself says that the file has changed.
      if (!hasStatus(error, 409)) throw error;
    }
    await Promise.all([this.file.refresh(), teams.refresh(), teamFiles.refresh()]);
  }

  async #readFile() {
    const file = await get(this.#route);
    if (!this.isChanged && file.version !== this.base.version) this.startFrom(file);
    if (this.verdict.error) this.verdict.refresh();
    return file;
  }
}

/** @param {string} path */
export function editorOf(path) {
  const editor = editors.get(path) ?? new Editor(path);
  editors.set(path, editor);
  return editor;
}

export const hasUnsavedText = () => [...editors.values()].some((editor) => editor.isChanged);
