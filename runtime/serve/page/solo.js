// The heading of any screen, and the frame of one that has no graph and so takes the whole width.

import { el, fill } from "./dom.js";

export function showHeading({ title, about, actions }) {
  document.title = `${title} · agentrun`;
  fill(document.getElementById("heading"), el("div", {}, el("h1", {}, title), el("p.quiet", {}, about)), actions);
}

export function showSolo(heading, node) {
  showHeading(heading);
  node.classList.add("solo");
  fill(document.getElementById("panel"), node).scrollTop = 0;
}
