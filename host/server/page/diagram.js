// Draws the flowchart that the server writes, from left to right. An inner team is one box.

import { h, hue, svg } from "./dom.js";

/** @typedef {{ label: string, isAgent: boolean, column: number, x: number, y: number }} Box */
/** @typedef {{ from: string, to: string, arrow: string, label: string }} Edge */

const [WIDTH, HEIGHT, COLUMN, ROW] = [108, 36, 156, 64];

/** @param {string} mermaid @param {string[]} names */
export function diagram(mermaid, names) {
  const { boxes, edges } = read(mermaid);
  const columns = arrange(boxes, edges);
  const width = columns.length * COLUMN;
  const height = Math.max(...columns.map((column) => column.length)) * ROW + 110;
  columns.forEach((column, index) => {
    column.forEach((box, row) => {
      [box.x, box.y] = [(index + 0.5) * COLUMN, height / 2 + (row - (column.length - 1) / 2) * ROW];
    });
  });
  const head = {
    id: "head",
    viewBox: "0 0 8 8",
    refX: 8,
    refY: 4,
    markerWidth: 8,
    markerHeight: 8,
    orient: "auto-start-reverse",
  };
  const lines = edges.flatMap((edge) => {
    const [from, to] = [boxes.get(edge.from), boxes.get(edge.to)];
    return from && to ? drawEdge(edge, from, to) : [];
  });
  const shapes = [...boxes.values()].map((box) =>
    drawBox(box, box.isAgent ? hue(box.label, names) : "user"),
  );
  const picture = svg(
    "svg",
    { width, height, role: "img", "aria-label": "Who speaks when" },
    svg("marker", head, svg("path", { d: "M0 0 8 4 0 8z" })),
    ...lines,
    ...shapes,
  );
  return h("div", { class: "diagram", tabindex: 0 }, picture);
}

/** @param {string} mermaid */
function read(mermaid) {
  /** @type {Map<string, Box>} */
  const boxes = new Map();
  /** @type {Edge[]} */
  const edges = [];
  const plain = (text = "") =>
    text.replace(/#(\d+);/g, (_, code) => String.fromCodePoint(Number(code)));
  // The lines of inner teams are indented further.
  for (const line of mermaid.split("\n")) {
    const edge = line.match(/^ {4}(\w+) ([-<>.]+)(?:\|"(.*)"\|)? (\w+)$/);
    const box = line.match(/^ {4}(?:subgraph )?(\w+)([[({]+)"?(.*?)"?[\])}]+$/);
    if (edge) edges.push({ from: edge[1], arrow: edge[2], label: plain(edge[3]), to: edge[4] });
    else if (box)
      boxes.set(box[1], { label: plain(box[3]), isAgent: box[2] === "[", column: -1, x: 0, y: 0 });
  }
  return { boxes, edges };
}

/** Each box goes one column after the first that leads to it. @param {Map<string, Box>} boxes @param {Edge[]} edges */
function arrange(boxes, edges) {
  /** @type {Box[][]} */
  const columns = [];
  let ids = [...boxes.keys()].slice(0, 1);
  while (ids.length) {
    const column = ids.flatMap((id) => boxes.get(id) ?? []);
    for (const box of column) box.column = columns.length;
    columns.push(column);
    const left = [...boxes].filter(([, box]) => box.column < 0).map(([id]) => id);
    const next = left.filter((id) =>
      edges.some((edge) => edge.to === id && ids.includes(edge.from)),
    );
    ids = next.length ? next : left;
  }
  return columns;
}

/** @param {Edge} edge @param {Box} from @param {Box} to */
function drawEdge({ arrow, label }, from, to) {
  const isNext = to.column === from.column + 1;
  // One that goes back, or sideways, passes below.
  const [x1, y1, x2, y2] = isNext
    ? [from.x + WIDTH / 2, from.y, to.x - WIDTH / 2, to.y]
    : [from.x + 12, from.y + HEIGHT / 2, to.x - 12, to.y + HEIGHT / 2];
  const [middle, below] = [
    (x1 + x2) / 2,
    Math.max(y1, y2) + (from.column - to.column > 1 ? 70 : 36),
  ];
  const curve = isNext ? `${middle} ${y1} ${middle} ${y2}` : `${x1} ${below} ${x2} ${below}`;
  const path = svg("path", { d: `M${x1} ${y1} C${curve} ${x2} ${y2}`, "marker-end": "url(#head)" });
  if (arrow.startsWith("<")) path.setAttribute("marker-start", "url(#head)");
  if (arrow.includes(".")) path.setAttribute("stroke-dasharray", "4 4");
  const y = isNext ? (y1 + y2) / 2 - 9 : (y1 + y2) / 8 + below * 0.75;
  return [path, svg("text", { class: "rule", x: middle, y }, label)];
}

/** @param {Box} box @param {string | number} colour */
function drawBox({ label, isAgent, x, y }, colour) {
  const shape = {
    x: x - WIDTH / 2,
    y: y - HEIGHT / 2,
    width: WIDTH,
    height: HEIGHT,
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
