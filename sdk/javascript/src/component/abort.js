// `AbortController` and `AbortSignal`.

/** @type {(signal: AbortSignal, reason: unknown) => void} */
let abort;

export class AbortSignal extends EventTarget {
  /** @type {((event: Event) => void) | null} */
  onabort = null;
  /** @type {unknown} */
  #reason;

  static {
    abort = (signal, reason = new DOMException("This operation was aborted", "AbortError")) => {
      if (signal.aborted) return;
      signal.#reason = reason;
      const event = new Event("abort");
      signal.dispatchEvent(event);
      signal.onabort?.(event);
    };
  }

  /** @param {unknown} [reason] */
  static abort(reason) {
    const signal = new AbortSignal();
    abort(signal, reason);
    return signal;
  }

  /** @param {number} milliseconds */
  static timeout(milliseconds) {
    const signal = new AbortSignal();
    const reason = new DOMException("The operation was aborted due to timeout", "TimeoutError");
    setTimeout(() => abort(signal, reason), milliseconds);
    return signal;
  }

  /** @param {Iterable<AbortSignal>} sources */
  static any(sources) {
    const signal = new AbortSignal();
    for (const source of sources) {
      if (source.aborted) abort(signal, source.reason);
      source.addEventListener("abort", () => abort(signal, source.reason));
    }
    return signal;
  }

  get aborted() {
    return this.#reason !== undefined;
  }

  get reason() {
    return this.#reason;
  }

  throwIfAborted() {
    if (this.aborted) throw this.#reason;
  }

  get [Symbol.toStringTag]() {
    return "AbortSignal";
  }
}

export class AbortController {
  signal = new AbortSignal();

  /** @param {unknown} [reason] */
  abort(reason) {
    abort(this.signal, reason);
  }
}
