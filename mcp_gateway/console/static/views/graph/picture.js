// The graph on a canvas. D3 lays it out and zooms it; labels appear wherever there is room, hubs first.
import { shortened } from "../../core/format.js";
import { toneOf } from "../../parts/widgets.js";
import "../../vendor/d3.js";

const { d3 } = globalThis;
const FRAME_MILLISECONDS = 24;
const LABELS_MAX = 90;
const LABEL_LENGTH = 34;
const LABEL_HEIGHT = 16;
const FOCUS_LABEL_WIDTH = 320;
const MARGIN = 48;
const SEED_SPACING = 40;
const RETIRED = ["superseded", "rejected", "stale", "proposed"];

const radiusOf = (node) => Math.min(4.5 + 1.6 * Math.sqrt(node.degree), 18);

export class Picture {
  #nodes = [];
  #edges = [];
  #view = d3.zoomIdentity;
  #isSteered = false; // Once the owner has moved the view, it is theirs.
  #marks = {};
  #pointed = null;
  #frame = null;
  #simulation = d3.forceSimulation().stop().alphaDecay(0.035).alphaMin(0.01);
  #zoom = d3.zoom().scaleExtent([0.03, 6]);

  constructor(canvas, onOpen) {
    this.canvas = canvas;
    this.#zoom.on("zoom", ({ transform, sourceEvent }) => {
      this.#view = transform;
      this.#isSteered ||= Boolean(sourceEvent);
      this.#redraw();
    });
    d3.select(canvas)
      .call(this.#zoom)
      .on("pointermove", (event) => this.point(this.#nodeAt(event)?.id))
      .on("pointerleave", () => this.point(null))
      .on("dblclick.zoom", null) // Its first click may have opened a panel, and so moved the picture.
      .on("click", (event) => event.detail < 2 && this.#nodeAt(event) && onOpen(this.#nodeAt(event)));
    this.resizes = new ResizeObserver(() => this.#redraw());
    this.resizes.observe(canvas);
  }

  /** Nodes that were there before keep their places, so that a live change does not reshuffle the picture. */
  show(nodes, edges) {
    const before = new Map(this.#nodes.map((node) => [node.id, node]));
    this.#nodes = nodes.map((node) => ({ ...node, x: before.get(node.id)?.x, y: before.get(node.id)?.y }));
    this.#edges = edges.map((edge) => ({ ...edge }));
    const isSmall = nodes.length < 150;
    const newShare = nodes.filter(({ id }) => !before.has(id)).length / nodes.length;
    const [width, height] = this.#size;
    if (!isSmall && newShare > 0.5) placeByKinship(this.#nodes, edges, width / height);
    // Pulling harder along the short side gives the graph the canvas's shape.
    const pull = (ratio) => (isSmall ? 0.06 : 0.04) * Math.min(Math.max(ratio, 0.7), 1.4);
    this.#simulation
      .force("links", null)
      .nodes(this.#nodes)
      .force(
        "links",
        d3
          .forceLink(this.#edges)
          .id(({ id }) => id)
          .distance(isSmall ? 70 : 14),
      )
      .force(
        "charge",
        d3
          .forceManyBody()
          .strength(isSmall ? -260 : -24)
          .theta(1.1),
      )
      .force("x", d3.forceX().strength(pull(height / width)))
      .force("y", d3.forceY().strength(pull(width / height)))
      .alpha(Math.max(before.size ? this.#simulation.alpha() : 1, Math.min(1, 0.1 + 2 * newShare)));
    this.#redraw();
  }

  mark({ chosen, matches }) {
    this.#marks = { chosen, matches: matches && new Set(matches.map(({ id }) => id)) };
    this.#redraw();
  }

  point(id) {
    if (id === this.#pointed) return;
    this.#pointed = id;
    this.canvas.classList.toggle("pointing", Boolean(id));
    this.#redraw();
  }

  /** Moves the view to the first of these nodes, unless one of them is in it. */
  reveal(wanted) {
    const ids = new Set(wanted.map(({ id }) => id));
    const nodes = this.#nodes.filter(({ id }) => ids.has(id));
    const [width, height] = this.#size;
    const isInView = (node) => {
      const [left, top] = this.#view.apply([node.x, node.y]);
      return left > 0 && top > 0 && left < width && top < height;
    };
    if (this.#isSteered && nodes.length && !nodes.some(isInView))
      this.#zoom.translateTo(d3.select(this.canvas), nodes[0].x, nodes[0].y);
  }

  zoomBy(factor) {
    this.#isSteered = true;
    this.#zoom.scaleBy(d3.select(this.canvas), factor);
  }

  fit() {
    this.#isSteered = false;
    this.#redraw();
  }

  stop() {
    cancelAnimationFrame(this.#frame);
    this.resizes.disconnect();
  }

  get #size() {
    return [this.canvas.clientWidth || 1, this.canvas.clientHeight || 1];
  }

  #nodeAt(event) {
    const [x, y] = this.#view.invert(d3.pointer(event, this.canvas));
    return this.#simulation.find(x, y, 18 / Math.min(this.#view.k, 1));
  }

  #redraw() {
    this.#frame ??= requestAnimationFrame(() => {
      const isMoving = () => this.#simulation.alpha() > this.#simulation.alphaMin();
      for (const until = performance.now() + FRAME_MILLISECONDS; isMoving() && performance.now() < until;)
        this.#simulation.tick();
      if (!this.#isSteered && this.#nodes.length) {
        this.#zoom.transform(d3.select(this.canvas), this.#fitted());
        this.#isSteered = false; // While a button is down, D3 puts even this move down to the mouse.
      }
      this.#draw();
      this.canvas.ariaBusy = isMoving();
      this.#frame = null;
      if (isMoving()) this.#redraw();
    });
  }

  #fitted() {
    const [width, height] = this.#size;
    const [[left, right], [top, bottom]] = ["x", "y"].map((axis) =>
      d3.extent(this.#nodes, (node) => node[axis]),
    );
    const scale = Math.min(
      (width - 2 * MARGIN) / (right - left),
      (height - 2 * MARGIN) / (bottom - top),
      1.5,
    );
    return d3.zoomIdentity
      .translate(width / 2, height / 2)
      .scale(scale)
      .translate(-(left + right) / 2, -(top + bottom) / 2);
  }

  /** The ids that stand out: a node with its neighbours, and a search's matches. Null when all do. */
  #lit(focus) {
    if (!focus) return this.#marks.matches;
    const touching = this.#edges.filter(({ source, target }) => source === focus || target === focus);
    const near = touching.flatMap(({ source, target }) => [source.id, target.id]);
    return new Set([focus.id, ...near, ...(this.#marks.matches ?? [])]);
  }

  #draw() {
    const [width, height] = this.#size;
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(this.canvas);
    const colours = new Map();
    const colour = (name) =>
      colours.get(name) ?? colours.set(name, style.getPropertyValue(`--${name}`)).get(name);
    const { chosen } = this.#marks;
    const [byId, byRecord] = [
      (id) => this.#nodes.find((node) => node.id === id),
      this.#nodes.find(({ opens }) => opens === chosen),
    ];
    const focus = byId(this.#pointed) ?? byId(chosen) ?? byRecord;
    const lit = this.#lit(focus);
    for (const node of this.#nodes) {
      [node.left, node.top] = this.#view.apply([node.x, node.y]);
      node.radius = radiusOf(node) * Math.min(this.#view.k ** 0.75, 1.3);
      node.isLit = !lit || lit.has(node.id);
    }
    const inView = this.#nodes.filter(
      ({ left, top }) => left > -20 && top > -20 && left < width + 20 && top < height + 20,
    );
    this.#drawEdges(pen, colour, focus, lit);
    for (const node of inView) drawNode(pen, colour, node);
    pen.font = `500 11.5px ${style.fontFamily}`;
    const named = inView.filter((node) => node.isLit && node !== focus);
    drawLabels(pen, colour, inView.includes(focus) ? [focus, ...named] : named, focus, this.#size);
  }

  #drawEdges(pen, colour, focus, lit) {
    const isFocused = ({ source, target }) => source === focus || target === focus;
    const inkOf = (edge) => (edge.kind === "contradicts" ? "red" : isFocused(edge) ? "accent" : "edge");
    for (const [ink, edges] of Map.groupBy(this.#edges, inkOf)) {
      pen.beginPath();
      for (const { source, target } of edges) {
        pen.moveTo(source.left, source.top);
        pen.lineTo(target.left, target.top);
      }
      pen.globalAlpha = lit && ink !== "accent" ? 0.3 : 0.9;
      pen.strokeStyle = colour(ink);
      pen.stroke();
    }
  }
}

/** Forces cannot untangle a large graph, so linked nodes start together: on a treemap of a spanning forest. */
function placeByKinship(nodes, edges, aspect) {
  const unplaced = new Map(nodes.map((node) => [node.id, { node, near: [], children: [{ node }] }]));
  for (const { source, target } of edges) {
    unplaced.get(source).near.push(target);
    unplaced.get(target).near.push(source);
  }
  const forest = [];
  for (const [id, root] of unplaced) {
    unplaced.delete(id);
    forest.push(root);
    const queue = [root];
    for (const branch of queue) {
      for (const other of branch.near) {
        const child = unplaced.get(other);
        if (!unplaced.delete(other)) continue;
        branch.children.push(child);
        queue.push(child);
      }
    }
  }
  const side = SEED_SPACING * Math.sqrt(nodes.length);
  const [width, height] = [side * Math.sqrt(aspect), side / Math.sqrt(aspect)];
  const tree = d3
    .hierarchy({ children: forest })
    .count()
    .sort((one, other) => other.value - one.value);
  for (const { data, x0, x1, y0, y1 } of d3.treemap().size([width, height])(tree).leaves()) {
    Object.assign(data.node, { x: (x0 + x1 - width) / 2, y: (y0 + y1 - height) / 2 });
  }
}

/** A source is a square, and a memory that is not in full force a ring. */
function drawNode(pen, colour, { left, top, radius, kind, status, isLit }) {
  pen.globalAlpha = isLit ? 1 : 0.2;
  pen.beginPath();
  if (kind === "source")
    pen.roundRect(left - radius * 0.85, top - radius * 0.85, radius * 1.7, radius * 1.7, 2);
  else pen.arc(left, top, radius, 0, 2 * Math.PI);
  const [ink, isRing] = [colour(`${toneOf(kind)}-dot`), RETIRED.includes(status)];
  Object.assign(pen, { fillStyle: isRing ? colour("surface") : ink, strokeStyle: ink, lineWidth: 1.75 });
  pen.fill();
  if (isRing) pen.stroke();
}

function shortLabel({ kind, label }) {
  const text = kind === "source" ? label.split("/").at(-1) || label : label;
  return shortened(text, LABEL_LENGTH);
}

/** Lines that fit the width. They break after a space or a slash, or else anywhere. */
function wrapped(pen, text, widthMax) {
  const fits = (line) => pen.measureText(line.trimEnd()).width <= widthMax;
  const lines = [""];
  for (const piece of text.split(/(?<=[ /])/).flatMap((word) => (fits(word) ? [word] : [...word]))) {
    if (fits(lines.at(-1) + piece)) lines[lines.length - 1] += piece;
    else lines.push(piece);
  }
  return lines.map((line) => line.trimEnd());
}

function drawLabels(pen, colour, nodes, focus, [canvasWidth, canvasHeight]) {
  Object.assign(pen, { globalAlpha: 1, textBaseline: "top", lineJoin: "round", lineWidth: 4 });
  pen.strokeStyle = colour("surface");
  const isCrowd = nodes.length > 300;
  const gap = isCrowd ? 38 : 2;
  // Where nodes are few a label covers none. In a crowd it has to, and keeps its distance from other labels.
  const taken = isCrowd
    ? []
    : nodes.map(({ left, top, radius }) => [left - radius, top - radius, left + radius, top + radius]);
  const isFree = ([left, top, right, bottom]) =>
    !taken.some(
      (box) => left < box[2] + gap && right > box[0] - gap && top < box[3] + gap && bottom > box[1] - gap,
    );
  let labels = 0;
  for (const node of nodes.slice(0, 4 * LABELS_MAX)) {
    const lines =
      node === focus
        ? wrapped(pen, node.label, Math.min(FOCUS_LABEL_WIDTH, canvasWidth - 8))
        : [shortLabel(node)];
    const width = Math.max(...lines.map((line) => pen.measureText(line).width));
    const height = lines.length * LABEL_HEIGHT;
    const [centred, away] = [
      Math.max(4, Math.min(node.left - width / 2, canvasWidth - width - 4)),
      node.radius + 4,
    ];
    const corners = [
      [centred, node.top + away],
      [centred, node.top - away - height + 2],
      [node.left + away, node.top - 6],
      [node.left - away - width, node.top - 6],
    ];
    const boxes = corners.map(([x, y]) => [x, y, x + width, y + height - 4]);
    const inside = boxes.filter(
      ([left, top, right, bottom]) => left > 0 && top > 0 && right < canvasWidth && bottom < canvasHeight,
    );
    const box = inside.find(isFree) ?? (node === focus && (inside[0] ?? boxes[0]));
    if (!box) continue;
    taken.push(box);
    pen.fillStyle = colour(node.kind === "source" ? "muted" : "text");
    for (const [index, line] of lines.entries()) {
      pen.strokeText(line, box[0], box[1] + index * LABEL_HEIGHT);
      pen.fillText(line, box[0], box[1] + index * LABEL_HEIGHT);
    }
    if (++labels === LABELS_MAX) return;
  }
}
