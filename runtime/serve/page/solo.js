// The frame of a screen that has no graph, and so takes the whole width.

import { el, fill } from "./dom.js";

export function showSolo({ title, about, actions }, node) {
  document.title = `${title} · agentrun`;
  const words = el("div", {}, el("h1", { tabIndex: -1 }, title), el("p.quiet", {}, about));
  fill(document.getElementById("heading"), words, actions);
  node.classList.add("solo");
  fill(document.getElementById("panel"), node).scrollTop = 0;
}
