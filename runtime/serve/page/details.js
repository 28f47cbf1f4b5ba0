// What is shown for the Call or the turn that was clicked.

import { api } from "./api.js";
import { badge, button, card, el, fill, notify } from "./dom.js";
import { show } from "./value.js";
import { count, duration, failure, nth, progressOf, spending } from "./words.js";

const VIA = { activity: "run by code", latent: "run by the model", delegate: "run by another plan", classifier: "answered by its classifier" };

const part = (title, ...children) => [el("h3", {}, title), children];

export const requestsOf = (item, requests) =>
  requests.filter(({ owners }) => owners.some((id) => id.replace(/(\/\d+)?(~\d+)?$/, "") === item.id));

export function details(item, { run, requests, tools, close }) {
  const own = requestsOf(item, requests);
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
    item.error && el("p.complaint", {}, failure(item.error, item)),
    item.progress && part("Items", items(item)),
    item.reasoning && part("The model's reason", show(item.reasoning)),
    item.params && part("Parameters", show(item.params)),
    item.status === "done" && part("Value", show(item.result)),
    item.properties && part("Also asked", show(item.properties)),
  ];
}

function items({ progress, items }) {
  const known = Object.values(items).filter(({ index }) => index < progress.total);
  const line = ({ index, value, status, error }) =>
    el("li", {}, el("span.quiet", {}, nth(index)), el("span", {}, value), badge(status), error && el("p.complaint", {}, failure(error)));
  return [
    el("progress", { max: progress.total || 1, value: progress.done + progress.failed, ariaLabel: "Items" }),
    el("p", {}, progressOf(progress)),
    el("ul.items", {}, known.map(line)),
    progress.total > known.length && el("p.quiet", {}, `and ${count(progress.total - known.length, "more item")}`),
  ];
}

const bars = (scores) =>
  Object.entries(scores).map(([tool, score]) =>
    el("label.vote", {}, el("span", {}, tool), el("meter", { max: 100, value: score }), String(Math.round(score))),
  );

function turn({ status, problem, thinking, scores, votes, solution }) {
  // The advisors are weighed only once the turn's Calls have ended, so until then each has its own bars.
  const unweighed = scores.flatMap(([advisor, own]) => [el("p.quiet", {}, advisor), bars(own)]);
  const voting = Object.keys(votes).length ? bars(votes) : unweighed;
  const { advisors, calls, ...rest } = solution ?? {};
  return [
    el("p", {}, badge(status)),
    problem && el("p.complaint", {}, problem),
    thinking && part("Thinking", show(thinking)),
    voting.length > 0 && part("Votes", voting),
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
