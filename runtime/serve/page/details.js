// What is shown for the Call or the turn that was clicked.

import { api } from "./api.js";
import { badge, button, card, el, fill, notify } from "./dom.js";
import { show } from "./value.js";
import { duration, spending } from "./words.js";

const VIA = { activity: "run by code", latent: "run by the model", delegate: "run by another plan", classifier: "answered by its classifier" };

const part = (title, ...children) => [el("h3", {}, title), children];

export function details(item, { run, requests = [], tools, close }) {
  const own = requests.filter(({ owners }) => owners.some((id) => id.replace(/(\/\d+)?(~\d+)?$/, "") === item.id));
  const body = "tool" in item ? call(item, tools) : turn(item);
  const asked = own.slice(0, 50).map((request) => exchange(run, request));
  const node = card(item.tool ?? `Turn ${item.turn}`, body, asked);
  node.prepend(Object.assign(button("Close", close, ".small.corner"), { title: "Escape" }));
  return node;
}

function call(item, tools) {
  const facts = [item.id, VIA[item.via], item.seconds && duration(item.seconds)].filter(Boolean).join(" · ");
  return [
    el("p.quiet", {}, badge(item.status), ` ${facts}`),
    Object.hasOwn(tools, item.tool) && el("p", {}, tools[item.tool]),
    item.note && el("p.quiet", {}, item.note),
    item.error && el("p.complaint", {}, `${item.error.type}: ${item.error.message}`),
    item.reasoning && part("The model's reason", show(item.reasoning)),
    item.params && part("Parameters", show(item.params)),
    item.status === "done" && part("Value", show(item.result)),
    item.properties && part("Also asked", show(item.properties)),
  ];
}

function turn({ status, thinking, votes, solution }) {
  const bars = Object.entries(votes).map(([tool, score]) =>
    el("label.vote", {}, el("span", {}, tool), el("meter", { max: 100, value: score }), String(Math.round(score))),
  );
  const { advisors, calls, ...rest } = solution ?? {};
  return [
    el("p", {}, badge(status)),
    thinking && part("Thinking", show(thinking)),
    bars.length > 0 && part("Votes", bars),
    advisors && part("Advisors", show(advisors)),
    Object.values(rest).some((value) => value !== null) && part("Reply", show(rest)),
  ];
}

function exchange(run, { number, model, usage, error }) {
  const body = el("div");
  const summary = el("summary", {}, "What the model saw ", el("span.quiet", {}, spending(usage)));
  const node = el("details", {}, summary, body);
  const said = (role, text) => el("div.said", {}, el("span.label", {}, role), show(text));
  const load = async () => {
    const { messages, reply_schema, thinking, reply } = await api(`/runs/${run}/requests/${number}`);
    const schema = el("details", {}, el("summary", {}, "Schema"), el("pre", {}, JSON.stringify(reply_schema, null, 2)));
    const sent = messages.map(({ role, content }) => said(role, content));
    const ending = error && el("p.complaint", {}, error);
    fill(body, el("p.quiet", {}, model), sent, schema, thinking && said("thinking", thinking), said("reply", reply), ending);
  };
  node.ontoggle = () => node.open && load().catch(notify);
  return node;
}
