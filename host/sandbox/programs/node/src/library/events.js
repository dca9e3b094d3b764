// Node's `events`.

/** @typedef {string | symbol} Name */
/** @typedef {((...values: any[]) => unknown) & {listener?: Function}} Listener */

export class EventEmitter {
  static EventEmitter = EventEmitter;

  /** Waits for an event, and returns its values. @param {EventEmitter} emitter @param {Name} name */
  static once(emitter, name) {
    return new Promise((resolve, reject) => {
      if (name !== "error") emitter.once("error", reject);
      emitter.once(name, (...values) => {
        emitter.off("error", reject);
        resolve(values);
      });
    });
  }

  /** A list is replaced and never changed, so `emit` calls those that it began with. @type {Map<Name, Listener[]>} */
  #listeners = new Map();

  /** @param {Name} name @param {Listener[]} listeners */
  #set(name, listeners) {
    if (listeners.length > 0) this.#listeners.set(name, listeners);
    else this.#listeners.delete(name);
    return this;
  }

  /** @param {Name} name */
  rawListeners(name) {
    return [...(this.#listeners.get(name) ?? [])];
  }

  /** @param {Name} name */
  listeners(name) {
    return this.rawListeners(name).map((it) => it.listener ?? it);
  }

  /** @param {Name} name */
  listenerCount(name) {
    return this.rawListeners(name).length;
  }

  eventNames() {
    return [...this.#listeners.keys()];
  }

  /** @param {Name} name @param {Listener} listener */
  on(name, listener) {
    return this.#set(name, [...this.rawListeners(name), listener]);
  }

  /** @param {Name} name @param {Listener} listener */
  addListener(name, listener) {
    return this.on(name, listener);
  }

  /** @param {Name} name @param {Listener} listener */
  prependListener(name, listener) {
    return this.#set(name, [listener, ...this.rawListeners(name)]);
  }

  /** @param {Name} name @param {Listener} listener */
  once(name, listener) {
    /** @type {Listener} */
    const wrapper = (...values) => {
      this.off(name, wrapper);
      listener.apply(this, values);
    };
    return this.on(name, Object.assign(wrapper, { listener }));
  }

  /** @param {Name} name @param {Listener} listener */
  off(name, listener) {
    const all = this.rawListeners(name);
    const index = all.findLastIndex((it) => it === listener || it.listener === listener);
    return index < 0 ? this : this.#set(name, all.toSpliced(index, 1));
  }

  /** @param {Name} name @param {Listener} listener */
  removeListener(name, listener) {
    return this.off(name, listener);
  }

  /** @param {Name} [name] */
  removeAllListeners(name) {
    if (name === undefined) this.#listeners.clear();
    else this.#listeners.delete(name);
    return this;
  }

  setMaxListeners() {
    return this;
  }

  /** @param {Name} name @param {unknown[]} values */
  emit(name, ...values) {
    const listeners = this.#listeners.get(name);
    if (!listeners && name === "error") throw values[0];
    for (const listener of listeners ?? []) listener.apply(this, values);
    return listeners !== undefined;
  }
}
