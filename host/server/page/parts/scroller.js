// A scrolling area that stays at its end as it grows, until the person scrolls up.

import { h } from "../lib/dom.js";

/** @import { Child } from "../lib/dom.js" */

const NEAR_END_PX = 40;

export class Scroller {
  #isFollowing = true;
  #lastTop = 0;
  /** @type {HTMLElement | undefined} */
  #element;

  /** @param {Child} content @param {string} [startAt] The id of the element to show first. */
  view(content, startAt) {
    const mount = (/** @type {HTMLElement} */ element) => this.#mount(element, startAt);
    const props = { class: "scroller", tabindex: 0, role: "log", "aria-label": "Messages" };
    return h(
      "div",
      { ...props, mount, onscroll: () => this.#onScroll() },
      h("div", { class: "column" }, content),
    );
  }

  follow() {
    this.#isFollowing = true;
    this.#keepAtEnd();
  }

  /** @param {HTMLElement} element @param {string} [startAt] */
  #mount(element, startAt) {
    this.#element = element;
    if (startAt) {
      this.#isFollowing = false;
      document.getElementById(startAt)?.scrollIntoView();
    }
    // Sizes are watched, and not events, because a picture takes its room only once it is decoded.
    const observer = new ResizeObserver(() => this.#keepAtEnd());
    for (const watched of [element, ...element.children]) observer.observe(watched);
    // What the person opens is to stay in sight, so it must not be pushed up.
    element.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest("summary, [aria-expanded]"))
        this.#isFollowing = false;
    });
  }

  #keepAtEnd() {
    if (this.#element && this.#isFollowing) this.#element.scrollTop = this.#element.scrollHeight;
  }

  #onScroll() {
    if (!this.#element) return;
    const { scrollTop, scrollHeight, clientHeight } = this.#element;
    if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX) this.#isFollowing = true;
    else if (scrollTop < this.#lastTop) this.#isFollowing = false;
    this.#lastTop = scrollTop;
  }
}
