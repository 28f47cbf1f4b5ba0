// The card with a run's result, and the ways to read it and to take it away.

import { button, card, el, fill } from "./dom.js";
import { asJson, copier, downloader } from "./export.js";
import { show, verbatim } from "./value.js";

// A result of more characters than this takes room from the graph.
const BRIEF = 400;

// `name` is for the files that are downloaded.
export function result(value, schema, name) {
  const isText = typeof value === "string";
  const whole = () => (isText ? value : asJson(value));
  const laidOut = show(value, schema, { name, isRich: true });
  const body = el("div", {}, laidOut);
  const tools = [
    copier(whole),
    isText && downloader("Download text", `${name}.txt`, whole),
    downloader("Download JSON", `${name}.json`, () => `${asJson(value)}\n`),
    toggle("Raw", ".small", (isOn) => fill(body, isOn ? verbatim(whole()) : laidOut)),
    toggle("Full width", ".small.widen", (isOn) => node.classList.toggle("wide", isOn)),
  ];
  const node = card("Result", el("div.actions.tools", {}, tools), body);
  node.classList.add("result");
  node.classList.toggle("roomy", Boolean(body.querySelector("table, .markdown, img")) || body.textContent.length > BRIEF);
  return node;
}

function toggle(label, kind, turn) {
  const press = () => {
    const isOn = node.ariaPressed !== "true";
    node.ariaPressed = isOn;
    turn(isOn);
  };
  const node = Object.assign(button(label, press, kind), { ariaPressed: false });
  return node;
}
