// Renders a run's events as a chat, grouped by speaker.

import { get, request } from "./api.js";
import { button, dataUrl, h, hue } from "./dom.js";

/** @import { RunEvent } from "./api.js" */
/** @typedef {{ body: HTMLElement, notes: HTMLElement, draft: HTMLElement }} Turn */

export class Chat {
  element = h("div", { role: "log" });
  #runId;
  /** The speakers in order of appearance, which decides their colours. @type {string[]} */
  #speakers = [];
  /** The turns that have no message yet, by speaker. @type {Map<string, Turn>} */
  #openTurns = new Map();
  /** The tool calls that have no result yet, by id. @type {Map<string, HTMLDetailsElement>} */
  #openCalls = new Map();
  /** The selector's model requests, which are shown with its next choice. @type {HTMLElement[]} */
  #selectorRequests = [];

  /** @param {string} runId */
  constructor(runId) {
    this.#runId = runId;
  }

  /** @param {RunEvent} event */
  add(event) {
    const turn = () => this.#turnOf(event.source ?? "user", event.within);
    switch (event.type) {
      case "speaker_selected":
        return this.#addSelection(event);
      case "text_delta":
        return turn().draft.append(event.text);
      case "model_reply":
        if (!event.source) return this.#selectorRequests.push(this.#requestDetails(event));
        if (event.html) this.#addText(turn(), event.html);
        return turn().notes.append(this.#requestDetails(event));
      case "tool_call":
        return this.#addToolCall(turn(), event);
      case "tool_result":
        return this.#addToolResult(event);
      case "message":
        return this.#addMessage(turn(), event);
      case "model_retry":
        for (const { draft } of this.#openTurns.values()) draft.replaceChildren();
        return this.#addNotice(`Trying again: ${event.reason}`, "waiting");
      case "hook":
        return this.#addNotice(`${event.hook}: ${event.action} ${event.reason ?? ""}`, "");
      case "log":
        if (event.level === "debug") return;
        return this.#addNotice(event.text, event.level === "info" ? "" : "waiting");
    }
  }

  /**
   * Returns a speaker's open turn, and adds one to the chat if there is none.
   * @param {string} speaker @param {string[]} within
   */
  #turnOf(speaker, within = []) {
    const name = speakerPath(speaker, within);
    const known = this.#openTurns.get(name);
    if (known) return known;
    const turn = {
      body: h("div"),
      draft: h("div", { class: "draft", "aria-hidden": "true" }),
      notes: h("div", { class: "notes" }),
    };
    const attributes = {
      class: "turn",
      "data-hue": hue(speaker, this.#speakers),
      "data-initial": [...speaker][0].toUpperCase(),
    };
    this.element.append(
      h(
        "article",
        attributes,
        h("h3", {}, name === "user" ? "You" : name),
        turn.body,
        turn.draft,
        turn.notes,
      ),
    );
    this.#openTurns.set(name, turn);
    return turn;
  }

  /** @param {RunEvent} event */
  #addSelection({ speakers, within = [], by, reason, fallback }) {
    const why = `Chosen by ${by}${fallback ? ", as a fallback" : ""}${reason ? `: ${reason}` : "."}`;
    for (const speaker of speakers) {
      // An inner team's turn has no message to close it, so its previous turn may still be open.
      this.#openTurns.delete(speakerPath(speaker, within));
      const details = h(
        "details",
        {},
        h("summary", {}, "Why this speaker"),
        h("p", { class: "dim" }, why),
        ...this.#selectorRequests.splice(0),
      );
      this.#turnOf(speaker, within).notes.append(details);
    }
  }

  /** @param {Turn} turn @param {string} html The server has sanitised this. */
  #addText(turn, html) {
    const text = h("div", { class: "markdown" });
    text.innerHTML = html;
    turn.body.append(text);
    turn.draft.replaceChildren();
  }

  /** @param {Turn} turn @param {RunEvent} event */
  #addMessage(turn, { html = "", source = "", within = [], images }) {
    this.#addText(turn, html);
    // An executor's message repeats the images of its calls, which are shown already.
    if (!turn.body.querySelector("img")) turn.body.append(...imageElements(images));
    this.#openTurns.delete(speakerPath(source, within));
  }

  /** @param {Turn} turn @param {RunEvent} event */
  #addToolCall(turn, { id, name, arguments: args }) {
    const runsCode = name === "run_code" || name === "run_shell";
    const code = runsCode && typeof args?.code === "string" ? args.code : undefined;
    const summary = h(
      "summary",
      {},
      h("code", {}, name),
      " ",
      code === undefined && JSON.stringify(args),
    );
    const details = h(
      "details",
      { class: "call" },
      summary,
      h("pre", {}, code ?? JSON.stringify(args, null, 2)),
    );
    details.open = code !== undefined;
    this.#openCalls.get(id)?.remove();
    this.#openCalls.set(id, details);
    turn.body.append(details);
  }

  /** @param {RunEvent} event */
  #addToolResult({ id, content, is_error, images, files = [] }) {
    const details = this.#openCalls.get(id);
    this.#openCalls.delete(id);
    details?.append(h("pre", { "data-tone": is_error ? "bad" : "" }, content));
    if (is_error)
      details?.querySelector("code")?.after(h("span", { "data-tone": "bad" }, " failed"));
    const downloads = files
      .slice(0, 50)
      .map((path) => button(`↓ ${path}`, () => this.#download(path), "quiet"));
    details?.after(
      ...imageElements(images),
      ...files
        .filter((path) => path.endsWith(".svg"))
        .slice(0, 4)
        .map((path) => this.#svgPreview(path)),
      h("div", { class: "row" }, ...downloads),
    );
  }

  /** @param {RunEvent} event */
  #requestDetails({ step, model, usage, duration_ms }) {
    const body = h("pre", {}, "…");
    const summary = `Request to ${model} · ${usage.input_tokens + usage.output_tokens} tokens · ${(duration_ms / 1000).toFixed(1)} s`;
    const details = h("details", {}, h("summary", {}, summary), body);
    const load = async () => {
      body.textContent = JSON.stringify(
        await get(`v1/runs/${this.#runId}/request?step=${encodeURIComponent(step)}`),
        null,
        2,
      );
    };
    details.addEventListener("toggle", load, { once: true });
    return details;
  }

  /** @param {string} text @param {string} tone */
  #addNotice(text, tone) {
    const parent = [...this.#openTurns.values()].at(-1)?.body ?? this.element;
    parent.append(h("div", {}, h("small", { "data-tone": tone }, text)));
  }

  /** @param {string} path */
  async #fetchFile(path) {
    return (await request(`v1/runs/${this.#runId}/files/${encodeURIComponent(path)}`)).blob();
  }

  /** An SVG is shown through an `img`, where its scripts cannot run. @param {string} path */
  #svgPreview(path) {
    const image = h("img", { alt: path });
    this.#fetchFile(path)
      .then((file) => dataUrl(new Blob([file], { type: "image/svg+xml" })))
      .then((url) => image.setAttribute("src", url));
    return image;
  }

  /** @param {string} path */
  async #download(path) {
    const href = URL.createObjectURL(await this.#fetchFile(path));
    h("a", { href, download: path.split("/").at(-1) ?? "" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}

/** @param {string} speaker @param {string[]} within The inner teams that the speaker is in. */
const speakerPath = (speaker, within) => [...within, speaker].join(" › ");

/** @param {RunEvent["images"]} images */
const imageElements = (images = []) =>
  images.map(({ media_type, data }) =>
    h("img", { src: `data:${media_type};base64,${data}`, alt: "An image of the chat" }),
  );
