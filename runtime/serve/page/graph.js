// The graph: buttons over a drawing of the edges. The server lays it out.

import { button, el, fill } from "./dom.js";
import { duration, progressOf } from "./words.js";

const SVG = "http://www.w3.org/2000/svg";
const MARGIN = 28;
const SMALLEST_READABLE = 0.55;
const MARKS = { done: "✓", failed: "✕", refused: "!", interrupted: "–", skipped: "–", waiting: "?", running: "", pending: "" };

export class Graph {
  #boxes = new Map();
  #edges = [];
  #layout = { width: 0, height: 0 };
  #zoom = null;

  constructor(container, onSelect) {
    this.onSelect = onSelect;
    this.drawing = document.createElementNS(SVG, "svg");
    this.sheet = el("div.sheet", {}, this.drawing);
    this.note = el("p.quiet");
    this.view = el("div.view", {}, (this.frame = el("div.frame", {}, this.sheet)));
    const zoom = (label, title, factor) => {
      const node = button(label, () => this.#scale((this.#zoom = factor ? this.scale * factor : this.#fit())), ".small");
      return Object.assign(node, { ariaLabel: title, title });
    };
    const key = el("span.key", {}, el("span.sample.latent"), "run by the model", el("span.sample"), "run by code");
    const tools = [zoom("−", "Zoom out", 0.8), zoom("Fit", "Fit", null), zoom("+", "Zoom in", 1.25)];
    this.resizes = new ResizeObserver(() => this.#scale());
    fill(container, this.view, el("footer", {}, key, this.note, el("span.zoom", {}, tools)));
    this.resizes.observe(this.view);
  }

  // Boxes are kept from one layout to the next, so that the keyboard's focus is too.
  arrange(layout, note = "") {
    this.#layout = layout;
    const wanted = new Set(layout.boxes.map((box) => box.id));
    for (const [id, node] of this.#boxes) if (!wanted.has(id)) this.#boxes.delete(id) && node.remove();
    for (const { id, x, y, width, height } of layout.boxes) {
      if (!this.#boxes.has(id)) this.#boxes.set(id, this.sheet.appendChild(button("", () => this.onSelect(id))));
      const sizes = { left: x, top: y, width, height };
      for (const [name, size] of Object.entries(sizes)) this.#boxes.get(id).style[name] = `${size}px`;
    }
    this.#edges = layout.edges.map((edge) => [edge, pathOf(edge)]);
    this.drawing.replaceChildren(...this.#edges.map(([, path]) => path));
    const notes = [note, layout.left_out && `${layout.left_out} more aren't drawn`].filter(Boolean);
    this.note.textContent = layout.boxes.length ? notes.join(" · ") : "This plan makes no Calls";
    this.#scale();
  }

  focus(id) {
    this.#boxes.get(id)?.focus();
  }

  paint(items, selected) {
    for (const [id, node] of this.#boxes) {
      const item = items.get(id);
      if (!item) continue;
      const kind = "tool" in item ? (item.via ?? "activity") : "turn";
      const title = item.tool ?? `Turn ${item.turn}`;
      const facts = [item.tool ? id : "the model", kind !== "activity" && item.tool && kind];
      const state = item.status === "done" ? item.seconds && duration(item.seconds) : item.status !== "pending" && item.status;
      const about = (item.progress ? [id, progressOf(item.progress)] : [...facts, state]).filter(Boolean).join(" · ");
      node.className = `box ${kind} ${item.status}${node.style.height === "54px" ? "" : " holder"}`;
      node.ariaPressed = id === selected;
      if (node.ariaLabel === (node.title = `${title}, ${about}, ${item.status}`)) continue;
      node.ariaLabel = node.title;
      fill(node, el("span.mark", {}, MARKS[item.status]), el("strong", {}, title), el("small", {}, about));
    }
    for (const [{ source, target }, path] of this.#edges) {
      path.classList.toggle("dim", [source, target].some((id) => items.get(id)?.status === "skipped"));
      path.classList.toggle("lit", [source, target].includes(selected));
    }
  }

  #fit() {
    const [across, down] = [this.view.offsetWidth, this.view.offsetHeight].map((size) => size - 2 * MARGIN - 2);
    return Math.min(1.1, across / this.#layout.width, down / this.#layout.height);
  }

  #scale() {
    const { width, height } = this.#layout;
    this.scale = this.#zoom ?? Math.max(SMALLEST_READABLE, this.#fit());
    this.sheet.style.transform = `scale(${this.scale})`;
    Object.assign(this.frame.style, { width: `${width * this.scale}px`, height: `${height * this.scale}px` });
  }
}

function pathOf({ points, is_down }) {
  const steps = points.map(([x, y], index) => {
    if (index === 0 || index % 2) return `${index ? "L" : "M"}${x} ${y}`;
    const [a, b] = points[index - 1];
    const [middleX, middleY] = [(a + x) / 2, (b + y) / 2];
    return is_down ? `C${a} ${middleY} ${x} ${middleY} ${x} ${y}` : `C${middleX} ${b} ${middleX} ${y} ${x} ${y}`;
  });
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("d", steps.join("") + (is_down ? "m-4 -6l4 6l4 -6" : "m-6 -4l6 4l-6 4"));
  return path;
}
