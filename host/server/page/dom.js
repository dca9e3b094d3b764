// Builds elements. A string is always text, and never HTML.

/** @typedef {Node | string | false | null | undefined} Child */

/**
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
 * @template {Element} Made
 * @param {Made} element @param {Record<string, string | number>} attributes @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/** One that index.html has. @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** A button that is disabled while it works. @param {string} label @param {() => unknown} act */
export function button(label, act, kind = "") {
  const made = h("button", { type: "button", class: kind }, label);
  made.onclick = async (event) => {
    // The second click of a double click may land on a button that has only just come there.
    if (event.detail > 1) return;
    made.disabled = true;
    try {
      await act();
    } finally {
      made.disabled = false;
    }
  };
  return made;
}

/** A text box in which Ctrl+Enter presses a button. @param {string} id @param {HTMLElement} send */
export function textBox(id, send) {
  const box = h("textarea", { id, rows: 3 });
  box.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) send.click();
  };
  return box;
}

/** The name of a speaker's colour. @param {string} name @param {string[]} names Grows as they appear. */
export function hue(name, names) {
  if (name === "user") return name;
  if (!names.includes(name)) names.push(name);
  return names.indexOf(name) % 5;
}

/** A run's status as a person would say it, and its colour. @param {string} status */
export function describe(status) {
  if (["running", "queued"].includes(status)) return { label: status, tone: "live" };
  if (status === "waiting") return { label: "needs you", tone: "waiting" };
  if (["error", "stalled", "diverged", "interrupted"].includes(status))
    return { label: status, tone: "bad" };
  return { label: ["cancelled", "overtaken"].includes(status) ? status : "done", tone: "" };
}

/** A file's contents as a data: URL. @param {Blob} file @returns {Promise<string>} */
export const dataUrl = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
