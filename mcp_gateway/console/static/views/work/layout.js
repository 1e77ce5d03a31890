// Where the nodes of a workflow go, and the arrows between them.
import dagre from "../../vendor/dagre.js";

export const NODE = { width: 168, height: 62 };
const LAYERED_MAX = 150;
const [MARGIN, COLUMN_GAP, ROW_GAP] = [20, 44, 14];

/** Nodes go by their index, so that no user's id is read as a property's name. */
export function layOut(nodes) {
  const indexOf = new Map(nodes.map(({ id }, index) => [id, index]));
  const deps = nodes.map((node) => node.deps.filter((id) => indexOf.has(id)).map((id) => indexOf.get(id)));
  const pairs = deps.flatMap((some, to) => some.map((from) => ({ from, to })));
  const { places, bends } =
    nodes.length + pairs.length / 2 <= LAYERED_MAX ? layered(nodes, pairs) : byDepth(deps);
  const edges = pairs.map(({ from, to }) => {
    const ends = [
      { x: places[from].x + NODE.width / 2, y: places[from].y },
      { x: places[to].x - NODE.width / 2, y: places[to].y },
    ];
    return { from, path: arrow([ends[0], ...bends(from, to), ends[1]]) };
  });
  const extent = (axis, size) => Math.max(...places.map((place) => place[axis])) + size / 2 + MARGIN;
  return { places, edges, width: extent("x", NODE.width), height: extent("y", NODE.height) };
}

function layered(nodes, pairs) {
  const graph = new dagre.graphlib.Graph().setGraph({
    rankdir: "LR",
    nodesep: ROW_GAP,
    ranksep: COLUMN_GAP,
    marginx: MARGIN,
    marginy: MARGIN,
  });
  nodes.forEach((_, index) => graph.setNode(`${index}`, { ...NODE }));
  pairs.forEach(({ from, to }) => graph.setEdge(`${from}`, `${to}`, {}));
  dagre.layout(graph);
  // An edge that skips a column runs level through it, along the lane that dagre kept free.
  const lanes = (from, to) =>
    graph
      .edge(`${from}`, `${to}`)
      .points.slice(2, -2)
      .filter((_, index) => index % 2 === 0);
  return {
    places: nodes.map((_, index) => graph.node(`${index}`)),
    bends: (from, to) =>
      lanes(from, to).flatMap(({ x, y }) => [
        { x: x - NODE.width / 2, y },
        { x: x + NODE.width / 2, y },
      ]),
  };
}

/** Untangling a large graph would take dagre many seconds, so each node just goes to the right of its deps. */
function byDepth(deps) {
  const [depths, rows] = [[], []];
  const depthOf = (index) => (depths[index] ??= Math.max(-1, ...deps[index].map(depthOf)) + 1);
  const places = deps.map((_, index) => {
    const depth = depthOf(index);
    rows[depth] = (rows[depth] ?? -1) + 1;
    return {
      x: MARGIN + NODE.width / 2 + depth * (NODE.width + COLUMN_GAP),
      y: MARGIN + NODE.height / 2 + rows[depth] * (NODE.height + ROW_GAP),
    };
  });
  return { places, bends: () => [] };
}

function arrow(points) {
  const curves = points.slice(1).map(({ x, y }, index) => {
    const middle = (points[index].x + x) / 2;
    return `C${middle} ${points[index].y} ${middle} ${y} ${x} ${y}`;
  });
  return `M${points[0].x} ${points[0].y}${curves.join("")}m-5 -4l5 4l-5 4`;
}
