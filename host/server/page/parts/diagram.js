// Draws a team's Mermaid flowchart. The boxes are in one column and the longer edges pass beside it,
// so no edge crosses a box. An inner team is one box.

import { h } from "../lib/dom.js";
import { hueOf } from "../state/account.js";

/** @import { Team } from "../types.js" */
/** @typedef {{ label: string, isMember: boolean, row: number }} Box */
/** @typedef {{ from: Box, to: Box, arrow: string, label: string }} Edge */

const BOX_WIDTH = 168;
const BOX_HEIGHT = 34;
const ROW_HEIGHT = 62;
const MARGIN = 76;
const LABEL_FONT = "13px system-ui, sans-serif";
/** These say nothing that the arrow does not. */
const PLAIN_LABELS = ["", "handoff", "step", "calls"];

const ruler = document.createElement("canvas").getContext("2d");

/** @param {Team} team */
export function diagram(team) {
  const { boxes, edges } = parse(team.diagram);
  const width = BOX_WIDTH + 2 * MARGIN;
  const height = (boxes.length - 1) * ROW_HEIGHT + BOX_HEIGHT + 2;
  const arrowhead = h(
    "marker",
    {
      id: "head",
      viewBox: "0 0 8 8",
      refX: 8,
      refY: 4,
      markerWidth: 6,
      markerHeight: 6,
      orient: "auto-start-reverse",
    },
    h("path", { d: "M0 0 8 4 0 8z" }),
  );
  const description = edges.map(({ from, to }) => `${from.label} to ${to.label}`).join(", ");
  const rules = edges.filter(({ label }) => !PLAIN_LABELS.includes(label));
  return h(
    "figure",
    { class: "diagram" },
    h(
      "svg",
      {
        viewBox: `${-MARGIN} -1 ${width} ${height}`,
        width,
        role: "img",
        "aria-label": description,
      },
      arrowhead,
      edges.map((edge) => drawEdge(edge, edges, boxes.length)),
      boxes.map((box) => drawBox(box, box.isMember ? hueOf(team.name, box.label) : "user")),
    ),
    h(
      "figcaption",
      {},
      rules.map(({ from, to, label }) => h("small", {}, `${from.label} → ${to.label}: ${label}`)),
    ),
  );
}

/** @param {string} mermaid */
function parse(mermaid) {
  const decode = (text = "") =>
    text.replace(/#(\d+);/g, (_, code) => String.fromCodePoint(Number(code)));
  // The lines of inner teams are indented by more than four spaces, so these patterns skip them.
  const nodes = [...mermaid.matchAll(/^ {4}(?:subgraph )?(\w+)([[({]+)"?(.*?)"?[\])}]+$/gm)];
  const links = [...mermaid.matchAll(/^ {4}(\w+) ([-<>.]+)(?:\|"(.*)"\|)? (\w+)$/gm)];

  // A set visits what is added to it on the way, so this is a breadth-first walk from the task.
  const order = new Set(nodes.slice(0, 1).map(([, id]) => id));
  for (const id of order) {
    for (const [, from, , , to] of links) if (from === id) order.add(to);
  }
  const rows = [...new Set([...order, ...nodes.map(([, id]) => id)])];

  /** @type {Map<string, Box>} */
  const boxes = new Map();
  for (const [, id, shape, label] of nodes) {
    boxes.set(id, { label: decode(label), isMember: shape === "[", row: rows.indexOf(id) });
  }
  const edges = links.flatMap(([, fromId, arrow, label, toId]) => {
    const from = boxes.get(fromId);
    const to = boxes.get(toId);
    return from && to ? [{ from, to, arrow, label: decode(label) }] : [];
  });
  return { boxes: [...boxes.values()], edges };
}

/** @param {Edge} edge @param {Edge[]} edges @param {number} rows */
function drawEdge({ from, to, arrow }, edges, rows) {
  const hasOpposite = edges.some((other) => other.from === to && other.to === from);
  return h("path", {
    class: "edge",
    d: Math.abs(to.row - from.row) === 1 ? straight(from, to, hasOpposite) : arc(from, to, rows),
    "marker-end": "url(#head)",
    "marker-start": arrow.startsWith("<") ? "url(#head)" : undefined,
    "stroke-dasharray": arrow.includes(".") ? "4 4" : undefined,
  });
}

/** @param {Box} from @param {Box} to @param {boolean} hasOpposite */
function straight(from, to, hasOpposite) {
  const direction = to.row - from.row;
  const x = BOX_WIDTH / 2 + (hasOpposite ? direction * 12 : 0);
  const edgeOf = (/** @type {Box} */ box, /** @type {number} */ side) =>
    middleOf(box) + (side * BOX_HEIGHT) / 2;
  return `M${x} ${edgeOf(from, direction)}V${edgeOf(to, -direction)}`;
}

/** An edge that leads down passes on the right, and one that leads up on the left.
 * @param {Box} from @param {Box} to @param {number} rows */
function arc(from, to, rows) {
  const side = to.row >= from.row ? 1 : -1;
  const x = side > 0 ? BOX_WIDTH : 0;
  const reach = x + side * (30 + (Math.abs(to.row - from.row) / rows) * 68);
  const start = middleOf(from) + side * 7;
  const end = middleOf(to) - side * 7;
  return `M${x} ${start}C${reach} ${start} ${reach} ${end} ${x} ${end}`;
}

/** @param {Box} box */
const middleOf = ({ row }) => row * ROW_HEIGHT + BOX_HEIGHT / 2;

/** @param {Box} box @param {number | string} hue */
function drawBox(box, hue) {
  const shape = {
    y: box.row * ROW_HEIGHT,
    width: BOX_WIDTH,
    height: BOX_HEIGHT,
    rx: box.isMember ? 8 : BOX_HEIGHT / 2,
  };
  return h(
    "g",
    { "data-hue": hue },
    h("title", {}, box.label),
    h("rect", shape),
    h("text", { x: BOX_WIDTH / 2, y: middleOf(box) }, fitted(box.label)),
  );
}

/** Shortens a label until it fits in a box. @param {string} label */
function fitted(label) {
  if (!ruler) return label;
  ruler.font = LABEL_FONT;
  const letters = [...label];
  let text = label;
  while (ruler.measureText(text).width > BOX_WIDTH - 16) {
    letters.pop();
    text = `${letters.join("")}…`;
  }
  return text;
}
