// `AbortController`, and the events that it is built on.

import { EventEmitter } from "./events.js";
import { setTimeout } from "./timers.js";

/** @typedef {import("./events.js").Listener} Listener */

export class Event {
  /** @type {unknown} */
  target = null;

  /** @param {string} type */
  constructor(type) {
    this.type = type;
  }
}

export class EventTarget {
  #emitter = new EventEmitter();

  /** @param {string} type @param {Listener} listener @param {{once?: boolean}} [options] */
  addEventListener(type, listener, options) {
    this.#emitter.off(type, listener)[options?.once ? "once" : "on"](type, listener);
  }

  /** @param {string} type @param {Listener} listener */
  removeEventListener(type, listener) {
    this.#emitter.off(type, listener);
  }

  /** @param {Event} event */
  dispatchEvent(event) {
    event.target = this;
    for (const listener of this.#emitter.rawListeners(event.type)) listener.call(this, event);
    return true;
  }
}

export class AbortSignal extends EventTarget {
  aborted = false;
  /** @type {unknown} */
  reason;
  /** @type {Listener | null} */
  onabort = null;

  /** @param {unknown} [reason] */
  static abort(reason) {
    const controller = new AbortController();
    controller.abort(reason);
    return controller.signal;
  }

  /** @param {number} delay */
  static timeout(delay) {
    const controller = new AbortController();
    const reason = new DOMException("The operation was aborted due to timeout", "TimeoutError");
    setTimeout(() => controller.abort(reason), delay).unref();
    return controller.signal;
  }

  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }
}

export class AbortController {
  signal = new AbortSignal();

  /** @param {unknown} reason */
  abort(reason = new DOMException("This operation was aborted", "AbortError")) {
    if (this.signal.aborted) return;
    Object.assign(this.signal, { aborted: true, reason });
    const event = new Event("abort");
    this.signal.dispatchEvent(event);
    this.signal.onabort?.(event);
  }
}
