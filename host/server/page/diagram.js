// Draws a team's Mermaid flowchart from left to right. An inner team is drawn as one box.

import { h, hue, svg } from "./dom.js";

/** @typedef {{ label: string, isAgent: boolean, column: number, x: number, y: number }} Box */
/** @typedef {{ from: string, to: string, arrow: string, label: string }} Edge */

const BOX_WIDTH = 108;
const BOX_HEIGHT = 36;
const COLUMN_WIDTH = 156;
const ROW_HEIGHT = 64;

/** @param {string} mermaid @param {string[]} names */
export function diagram(mermaid, names) {
  const { boxes, edges } = parse(mermaid);
  const columns = arrangeInColumns(boxes, edges);
  const width = columns.length * COLUMN_WIDTH;
  const height = Math.max(...columns.map((column) => column.length)) * ROW_HEIGHT + 110;
  columns.forEach((column, index) => {
    column.forEach((box, row) => {
      box.x = (index + 0.5) * COLUMN_WIDTH;
      box.y = height / 2 + (row - (column.length - 1) / 2) * ROW_HEIGHT;
    });
  });
  const arrowhead = {
    id: "head",
    viewBox: "0 0 8 8",
    refX: 8,
    refY: 4,
    markerWidth: 8,
    markerHeight: 8,
    orient: "auto-start-reverse",
  };
  const lines = edges.flatMap((edge) => {
    const from = boxes.get(edge.from);
    const to = boxes.get(edge.to);
    return from && to ? drawEdge(edge, from, to) : [];
  });
  const shapes = [...boxes.values()].map((box) =>
    drawBox(box, box.isAgent ? hue(box.label, names) : "user"),
  );
  const picture = svg(
    "svg",
    { width, height, role: "img", "aria-label": "Who speaks when" },
    svg("marker", arrowhead, svg("path", { d: "M0 0 8 4 0 8z" })),
    ...lines,
    ...shapes,
  );
  return h("div", { class: "diagram", tabindex: 0 }, picture);
}

/** @param {string} mermaid */
function parse(mermaid) {
  /** @type {Map<string, Box>} */
  const boxes = new Map();
  /** @type {Edge[]} */
  const edges = [];
  const decode = (text = "") =>
    text.replace(/#(\d+);/g, (_, code) => String.fromCodePoint(Number(code)));
  // The lines of inner teams are indented by more than four spaces, so these patterns skip them.
  for (const line of mermaid.split("\n")) {
    const edge = line.match(/^ {4}(\w+) ([-<>.]+)(?:\|"(.*)"\|)? (\w+)$/);
    const box = line.match(/^ {4}(?:subgraph )?(\w+)([[({]+)"?(.*?)"?[\])}]+$/);
    if (edge) edges.push({ from: edge[1], arrow: edge[2], label: decode(edge[3]), to: edge[4] });
    else if (box)
      boxes.set(box[1], { label: decode(box[3]), isAgent: box[2] === "[", column: -1, x: 0, y: 0 });
  }
  return { boxes, edges };
}

/**
 * Puts each box one column after the first box that leads to it.
 * @param {Map<string, Box>} boxes @param {Edge[]} edges
 */
function arrangeInColumns(boxes, edges) {
  /** @type {Box[][]} */
  const columns = [];
  let ids = [...boxes.keys()].slice(0, 1);
  while (ids.length) {
    const column = ids.flatMap((id) => boxes.get(id) ?? []);
    for (const box of column) box.column = columns.length;
    columns.push(column);
    const unplaced = [...boxes].filter(([, box]) => box.column < 0).map(([id]) => id);
    const next = unplaced.filter((id) =>
      edges.some((edge) => edge.to === id && ids.includes(edge.from)),
    );
    ids = next.length ? next : unplaced;
  }
  return columns;
}

/** @param {Edge} edge @param {Box} from @param {Box} to */
function drawEdge({ arrow, label }, from, to) {
  // An edge to the next column joins the boxes' sides. Any other edge passes below the boxes.
  const isNext = to.column === from.column + 1;
  const xOffset = isNext ? BOX_WIDTH / 2 : 12;
  const yOffset = isNext ? 0 : BOX_HEIGHT / 2;
  const x1 = from.x + xOffset;
  const y1 = from.y + yOffset;
  const x2 = to.x - xOffset;
  const y2 = to.y + yOffset;
  const middle = (x1 + x2) / 2;
  const below = Math.max(y1, y2) + (from.column - to.column > 1 ? 70 : 36);
  const curve = isNext ? `${middle} ${y1} ${middle} ${y2}` : `${x1} ${below} ${x2} ${below}`;
  const path = svg("path", { d: `M${x1} ${y1} C${curve} ${x2} ${y2}`, "marker-end": "url(#head)" });
  if (arrow.startsWith("<")) path.setAttribute("marker-start", "url(#head)");
  if (arrow.includes(".")) path.setAttribute("stroke-dasharray", "4 4");
  const y = isNext ? (y1 + y2) / 2 - 9 : (y1 + y2) / 8 + below * 0.75;
  return [path, svg("text", { class: "edge-label", x: middle, y }, label)];
}

/** @param {Box} box @param {string | number} colour */
function drawBox({ label, isAgent, x, y }, colour) {
  const shape = {
    x: x - BOX_WIDTH / 2,
    y: y - BOX_HEIGHT / 2,
    width: BOX_WIDTH,
    height: BOX_HEIGHT,
    rx: isAgent ? 8 : 18,
  };
  const short = label.startsWith("selector:")
    ? "selector"
    : label.replace(/^(.{12}).{2,}$/u, "$1…");
  return svg(
    "g",
    { "data-hue": colour },
    svg("title", {}, label),
    svg("rect", shape),
    svg("text", { x, y }, short),
  );
}
