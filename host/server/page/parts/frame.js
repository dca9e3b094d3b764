// What surrounds every screen: the sidebar, which is a menu on a phone, and the bar at the top.

import { connection } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { redraw } from "../lib/redraw.js";
import { button, iconButton } from "./controls.js";
import { sidebar } from "./sidebar.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * What a screen shows at one moment.
 * @typedef {object} Content
 * @property {string} title
 * @property {Child} body
 * @property {Child} [badge] What follows the title.
 * @property {Child} [bar] The buttons at the top.
 * @property {string} [conversation] The key of the conversation that it shows.
 * @property {string} [address] The address that a reload is to open.
 * @property {boolean} [needsAttention]
 */

const narrow = matchMedia("(max-width: 760px)");
narrow.addEventListener("change", closeMenu);

let isMenuOpen = false;

function closeMenu() {
  isMenuOpen = false;
  redraw();
}

/** The focus can move only after a frame, since its target is hidden or inert until then.
 * @param {boolean} isOpen */
function setMenu(isOpen) {
  isMenuOpen = isOpen;
  redraw();
  requestAnimationFrame(() => document.getElementById(isOpen ? "close-menu" : "menu")?.focus());
}

addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && isMenuOpen) setMenu(false);
});

/** Moves the focus to the message box, or else to the screen. */
export function focusScreen() {
  // On a touch screen, a focused box would bring up a keyboard that nobody asked for.
  const box = matchMedia("(pointer: fine)").matches ? document.getElementById("message") : null;
  (box ?? document.querySelector("main"))?.focus({ preventScroll: true });
}

/** @param {Content} content @param {string} key It differs for each visit to a screen. */
export function frame({ title, body, badge, bar, conversation }, key) {
  // A link to the screen that is open changes no address, so the click itself closes the menu.
  const onclick = (/** @type {Event} */ { target }) => {
    if (target instanceof Element && target.closest("a")) closeMenu();
  };
  const menuProps = { id: "menu", class: "quiet square narrow-only", "aria-expanded": isMenuOpen };
  return h(
    "div",
    { class: "frame", "data-menu-open": isMenuOpen },
    button("Skip to the content", focusScreen, { class: "skip" }),
    h(
      "nav",
      { "aria-label": "Chats and account", onclick },
      h(
        "div",
        { class: "row" },
        brand(),
        iconButton("close", "Close the menu", () => setMenu(false), {
          id: "close-menu",
          class: "quiet square narrow-only",
        }),
      ),
      sidebar(conversation),
    ),
    isMenuOpen && h("div", { class: "backdrop", onclick: () => setMenu(false) }),
    h(
      "main",
      { key, tabindex: -1, inert: isMenuOpen },
      h(
        "header",
        { class: "bar" },
        iconButton("menu", "Menu", () => setMenu(true), menuProps),
        h("div", { class: "title" }, h("h1", {}, title), badge),
        bar,
      ),
      connection.isLost &&
        h(
          "p",
          { class: "offline", role: "alert" },
          "The connection to the server is lost. Trying again…",
        ),
      body,
    ),
  );
}

export const brand = () =>
  h("span", { class: "brand" }, h("img", { src: "page/icon.svg", alt: "" }), "Folkmoot");

/** The scrolling body of a screen that is not a chat. @param {Child[]} children */
export function sheet(...children) {
  return h(
    "div",
    { class: "scroller", tabindex: 0 },
    h("div", { class: "column sheet" }, children),
  );
}

/** @param {string} title @param {string} text @returns {Content} */
export function notFound(title, text) {
  return {
    title,
    body: sheet(
      h("p", {}, text),
      h("div", {}, h("a", { class: "button", href: "#" }, "See the teams")),
    ),
  };
}
