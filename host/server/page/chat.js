// A run's events, by speaker.

import { call, get } from "./api.js";
import { button, dataUrl, h, hue } from "./dom.js";

/** @import { RunEvent } from "./api.js" */
/** @typedef {{ body: HTMLElement, notes: HTMLElement, draft: HTMLElement }} Turn */

export class Chat {
  element = h("div", { role: "log" });
  #id;
  /** @type {string[]} */
  #names = [];
  /** The turns that have no message yet, by speaker. @type {Map<string, Turn>} */
  #turns = new Map();
  /** The calls that have no result yet. @type {Map<string, HTMLDetailsElement>} */
  #calls = new Map();
  /** The selector's, which belong to the next choice. @type {HTMLElement[]} */
  #deliberations = [];

  /** @param {string} id */
  constructor(id) {
    this.#id = id;
  }

  /** @param {RunEvent} event */
  add(event) {
    const turn = () => this.#turn(event.source ?? "user", event.within);
    switch (event.type) {
      case "speaker_selected":
        return this.#choice(event);
      case "text_delta":
        return turn().draft.append(event.text);
      case "model_reply":
        if (!event.source) return this.#deliberations.push(this.#request(event));
        if (event.html) this.#words(turn(), event.html);
        return turn().notes.append(this.#request(event));
      case "tool_call":
        return this.#call(turn(), event);
      case "tool_result":
        return this.#result(event);
      case "message":
        return this.#message(turn(), event);
      case "model_retry":
        for (const { draft } of this.#turns.values()) draft.replaceChildren();
        return this.#remark(`Trying again: ${event.reason}`, "waiting");
      case "hook":
        return this.#remark(`${event.hook}: ${event.action} ${event.reason ?? ""}`, "");
      case "log":
        return (
          event.level === "debug" ||
          this.#remark(event.text, event.level === "info" ? "" : "waiting")
        );
    }
  }

  /** @param {string} speaker @param {string[]} within */
  #turn(speaker, within = []) {
    const name = [...within, speaker].join(" › ");
    const known = this.#turns.get(name);
    if (known) return known;
    const turn = {
      body: h("div"),
      draft: h("div", { class: "draft", "aria-hidden": "true" }),
      notes: h("div", { class: "notes" }),
    };
    const looks = {
      class: "turn",
      "data-hue": hue(speaker, this.#names),
      "data-initial": [...speaker][0].toUpperCase(),
    };
    this.element.append(
      h(
        "article",
        looks,
        h("h3", {}, name === "user" ? "You" : name),
        turn.body,
        turn.draft,
        turn.notes,
      ),
    );
    this.#turns.set(name, turn);
    return turn;
  }

  /** @param {RunEvent} event */
  #choice({ speakers, within = [], by, reason, fallback }) {
    const why = `Chosen by ${by}${fallback ? ", as a fallback" : ""}${reason ? `: ${reason}` : "."}`;
    for (const speaker of speakers) {
      // An inner team has no message of its own to end its turn.
      this.#turns.delete([...within, speaker].join(" › "));
      const details = h(
        "details",
        {},
        h("summary", {}, "Why this speaker"),
        h("p", { class: "dim" }, why),
        ...this.#deliberations.splice(0),
      );
      this.#turn(speaker, within).notes.append(details);
    }
  }

  /** @param {Turn} turn @param {string} html The server has made it safe. */
  #words(turn, html) {
    const words = h("div", { class: "words" });
    words.innerHTML = html;
    turn.body.append(words);
    turn.draft.replaceChildren();
  }

  /** @param {Turn} turn @param {RunEvent} event */
  #message(turn, { html = "", source = "", within = [], images }) {
    this.#words(turn, html);
    // An executor's message repeats the images of its calls.
    if (!turn.body.querySelector("img")) turn.body.append(...pictures(images));
    this.#turns.delete([...within, source].join(" › "));
  }

  /** @param {Turn} turn @param {RunEvent} event */
  #call(turn, { id, name, arguments: given }) {
    const code = name === "run_code" && typeof given?.code === "string" ? given.code : undefined;
    const summary = h(
      "summary",
      {},
      h("code", {}, name),
      " ",
      code === undefined && JSON.stringify(given),
    );
    const details = h(
      "details",
      { class: "call" },
      summary,
      h("pre", {}, code ?? JSON.stringify(given, null, 2)),
    );
    details.open = code !== undefined;
    this.#calls.get(id)?.remove();
    this.#calls.set(id, details);
    turn.body.append(details);
  }

  /** @param {RunEvent} event */
  #result({ id, content, is_error, images, files = [] }) {
    const details = this.#calls.get(id);
    this.#calls.delete(id);
    details?.append(h("pre", { "data-tone": is_error ? "bad" : "" }, content));
    if (is_error)
      details?.querySelector("code")?.after(h("span", { "data-tone": "bad" }, " failed"));
    const downloads = files
      .slice(0, 50)
      .map((path) => button(`↓ ${path}`, () => this.#download(path), "quiet"));
    details?.after(
      ...pictures(images),
      ...files
        .filter((path) => path.endsWith(".svg"))
        .slice(0, 4)
        .map((path) => this.#drawing(path)),
      h("div", { class: "row" }, ...downloads),
    );
  }

  /** @param {RunEvent} event */
  #request({ step, model, usage, duration_ms }) {
    const body = h("pre", {}, "…");
    const summary = `Request to ${model} · ${usage.input_tokens + usage.output_tokens} tokens · ${(duration_ms / 1000).toFixed(1)} s`;
    const details = h("details", {}, h("summary", {}, summary), body);
    const load = async () => {
      body.textContent = JSON.stringify(
        await get(`v1/runs/${this.#id}/request?step=${encodeURIComponent(step)}`),
        null,
        2,
      );
    };
    details.addEventListener("toggle", load, { once: true });
    return details;
  }

  /** @param {string} text @param {string} tone */
  #remark(text, tone) {
    ([...this.#turns.values()].at(-1)?.body ?? this.element).append(
      h("div", {}, h("small", { "data-tone": tone }, text)),
    );
  }

  /** @param {string} path */
  async #file(path) {
    return (await call(`v1/runs/${this.#id}/files/${encodeURIComponent(path)}`)).blob();
  }

  /** In an image, an SVG runs no script. @param {string} path */
  #drawing(path) {
    const image = h("img", { alt: path });
    this.#file(path)
      .then((file) => dataUrl(new Blob([file], { type: "image/svg+xml" })))
      .then((url) => image.setAttribute("src", url));
    return image;
  }

  /** @param {string} path */
  async #download(path) {
    const href = URL.createObjectURL(await this.#file(path));
    h("a", { href, download: path.split("/").at(-1) ?? "" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}

/** @param {RunEvent["images"]} images */
const pictures = (images = []) =>
  images.map(({ media_type, data }) =>
    h("img", { src: `data:${media_type};base64,${data}`, alt: "An image of the chat" }),
  );
