// A small keyed renderer. A view describes the elements that it wants, and `render` changes only what
// differs, so focus, selection and scroll positions survive. A string always becomes text.

/**
 * Attributes and `on…` handlers, and four special names. `key` identifies an element among its
 * siblings. `value` sets a field. `html` sets markup that the server has sanitised. `mount` is
 * called once, when the element is in the page.
 * @typedef {Record<string, unknown>} Props
 */
/** @typedef {{ tag: string, props: Props, children: Map<string, View | string> }} View */
/** @typedef {View | string | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */

const SVG = "http://www.w3.org/2000/svg";

/** What each element was last drawn from, and its children by key.
 * @type {WeakMap<Element, { props: Props, nodes: Map<string, ChildNode> }>} */
const drawn = new WeakMap();

/**
 * Describes an element.
 * @param {string} tag @param {Props} props @param {Children} children @returns {View}
 */
export function h(tag, props = {}, ...children) {
  return { tag, props, children: addKeyed(new Map(), children, "") };
}

/**
 * A child with no key is known by its place. Absent children keep theirs, so that showing one does
 * not replace those after it.
 * @param {View["children"]} keyed @param {Children} children @param {string} prefix
 */
function addKeyed(keyed, children, prefix) {
  children.forEach((child, index) => {
    const place = `${prefix}${index}`;
    if (Array.isArray(child)) addKeyed(keyed, child, `${place}.`);
    else if (typeof child === "string") keyed.set(place, child);
    else if (child)
      keyed.set(`${child.tag} ${child.props.key ? `=${child.props.key}` : place}`, child);
  });
  return keyed;
}

/** Makes `root` hold what `children` describe. @param {Element} root @param {Children} children */
export function render(root, ...children) {
  /** @type {(() => void)[]} */
  const mounts = [];
  update(root, h(root.localName, {}, children), mounts);
  for (const mount of mounts) mount();
}

/** @param {Element} element @param {View} view @param {(() => void)[]} mounts */
function update(element, { props, children }, mounts) {
  const before = drawn.get(element) ?? { props: /** @type {Props} */ ({}), nodes: new Map() };
  for (const name of Object.keys({ ...before.props, ...props })) {
    if (props[name] !== before.props[name]) setProp(element, name, props[name]);
  }
  for (const [key, node] of before.nodes) {
    if (!children.has(key)) node.remove();
  }

  /** @type {Map<string, ChildNode>} */
  const nodes = new Map();
  let next = element.firstChild;
  for (const [key, child] of children) {
    const node = before.nodes.get(key) ?? create(element, child, mounts);
    if (node === next) next = node.nextSibling;
    else element.insertBefore(node, next);
    if (typeof child !== "string") update(node, child, mounts);
    else if (node.nodeValue !== child) node.nodeValue = child;
    nodes.set(key, node);
  }

  // This is compared with the field itself, since typing changes it. A list needs its options first.
  if (typeof props.value === "string" && "value" in element && element.value !== props.value) {
    element.value = props.value;
  }
  drawn.set(element, { props, nodes });
}

/** @param {Element} parent @param {View | string} child @param {(() => void)[]} mounts */
function create(parent, child, mounts) {
  if (typeof child === "string") return document.createTextNode(child);
  const isSvg = child.tag === "svg" || parent instanceof SVGElement;
  const element = isSvg
    ? document.createElementNS(SVG, child.tag)
    : document.createElement(child.tag);
  const { mount } = child.props;
  if (typeof mount === "function") mounts.push(() => mount(element));
  return element;
}

/** @param {Element} element @param {string} name @param {unknown} value */
function setProp(element, name, value) {
  if (name === "key" || name === "mount" || (name === "value" && typeof value === "string")) return;
  if (name === "html") element.innerHTML = String(value ?? "");
  else if (name.startsWith("on")) Reflect.set(element, name, value);
  else if (typeof value === "boolean" && !name.startsWith("aria-"))
    element.toggleAttribute(name, value);
  else if (value === undefined) element.removeAttribute(name);
  else element.setAttribute(name, String(value));
}
