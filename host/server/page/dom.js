// Helpers that build elements. A string is always inserted as text, never as HTML.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Creates an HTML element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string | number>} attributes @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export const h = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Child[]} children */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * @template {Element} Kind
 * @param {Kind} element @param {Record<string, string | number>} attributes @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/** Returns an element of index.html. @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Creates a button that is disabled until its handler has finished.
 * @param {string} label @param {() => unknown} onClick
 */
export function button(label, onClick, className = "") {
  const element = h("button", { type: "button", class: className }, label);
  element.onclick = async (event) => {
    // The second click of a double click may land on a button that has only just appeared.
    if (event.detail > 1) return;
    element.disabled = true;
    try {
      await onClick();
    } finally {
      element.disabled = false;
    }
  };
  return element;
}

/**
 * Creates a text box in which Ctrl+Enter clicks `send`.
 * @param {string} id @param {HTMLElement} send
 */
export function textBox(id, send) {
  const box = h("textarea", { id, rows: 3 });
  box.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) send.click();
  };
  return box;
}

/**
 * Returns a speaker's colour, as a value for `data-hue`.
 * @param {string} name @param {string[]} names The speakers so far. A new one is added to it.
 */
export function hue(name, names) {
  if (name === "user") return name;
  if (!names.includes(name)) names.push(name);
  return names.indexOf(name) % 5;
}

/** Returns the label and the colour for a run's status. @param {string} status */
export function describeStatus(status) {
  if (["running", "queued"].includes(status)) return { label: status, tone: "live" };
  if (status === "waiting") return { label: "needs you", tone: "waiting" };
  if (["error", "stalled", "diverged", "interrupted"].includes(status))
    return { label: status, tone: "bad" };
  return { label: ["cancelled", "overtaken"].includes(status) ? status : "done", tone: "" };
}

/** Reads a file as a data: URL. @param {Blob} file @returns {Promise<string>} */
export const dataUrl = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
