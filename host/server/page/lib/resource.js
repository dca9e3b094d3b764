import { redraw } from "./redraw.js";

/**
 * Something that is read from the server, and can be read again. Reads never overlap, so an old
 * answer cannot replace a newer one.
 * @template Value
 */
export class Resource {
  /** The last value that was read. A later failure leaves it. @type {Value | undefined} */
  value;
  /** Why the last read failed. @type {Error | undefined} */
  error;
  #read;
  #latest = Promise.resolve();
  #isQueued = false;

  /** @param {() => Promise<Value>} read */
  constructor(read) {
    this.#read = read;
  }

  /** Resolves when a read that began after this call has ended. It never rejects. */
  refresh() {
    if (!this.#isQueued) {
      this.#isQueued = true;
      this.#latest = this.#latest.then(() => this.#readNow());
    }
    return this.#latest;
  }

  async #readNow() {
    this.#isQueued = false;
    try {
      this.value = await this.#read();
      this.error = undefined;
    } catch (error) {
      this.error = /** @type {Error} */ (error);
    }
    redraw();
  }
}
