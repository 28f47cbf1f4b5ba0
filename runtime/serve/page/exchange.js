// One message of a chat, and its answer as that comes: its Calls, its questions and its text.

import { api } from "./api.js";
import { Cards } from "./cards.js";
import { badge, button, dot, el, fill, notify } from "./dom.js";
import { follow } from "./follow.js";
import { markdown } from "./markdown.js";
import { asText, isObject } from "./schema.js";
import { show } from "./value.js";
import { count, failure, moment, spending } from "./words.js";

const MOST_CALLS = 6;
const LONGEST_PARAMS = 120;
const UNDER_WAY = ["running", "waiting"];

function callLine({ tool, status, params }) {
  const values = Object.values(params ?? {}).map(asText).filter((text) => !text.startsWith("data:"));
  return el("li", {}, dot(status), el("code", {}, tool), ` ${values.join(", ").slice(0, LONGEST_PARAMS)}`);
}

// The text of an output that is nothing else, such as `{reply: "…"}`.
function soleText(output) {
  const values = isObject(output) ? Object.values(output) : [output];
  return values.length === 1 && typeof values[0] === "string" && !values[0].startsWith("data:") ? values[0] : null;
}

export class Exchange {
  status = null;
  #calls = el("ul.calls", { ariaLabel: "Calls" });
  #cards;
  #text = el("div.markdown");
  #body = el("div");
  #errors = el("div");
  #standing = el("span.actions");
  #spent = el("span");
  #following = null;
  #listed = null;
  #isClosed = false;

  // `onStatus()` is called whenever `status` changes.
  constructor(plan, { run, time, input }, { me, onStatus }) {
    Object.assign(this, { plan, run, onStatus });
    this.#cards = new Cards({ me, onReply: () => this.#following?.refresh(), home: () => link });
    const message = input[plan.message_field];
    const link = el("a", { href: `#run/${run}`, title: `Run ${run}` }, "View run");
    const footer = el("footer", {}, this.#standing, link, el("span", {}, moment(time)), this.#spent);
    this.answer = el("div.answer", {}, this.#calls, this.#cards.node, this.#body, this.#errors, footer);
    this.node = el("article.exchange", {}, el("div.message", {}, show(message ?? input)), this.answer);
  }

  // Takes what the session's history says of it. That lags behind the run, so it is trusted only once it is done.
  async take({ status, output }) {
    if (this.#following || this.status === "done" || this.#listed === (this.#listed = status)) return;
    if (status === "running") return this.#follow();
    const listed = { status, output, errors: [], waiting: [] };
    const state = status === "done" ? listed : await api(`/runs/${this.run}`).catch(() => null);
    if (this.#following) return; // It was resumed meanwhile.
    if (UNDER_WAY.includes(state?.status)) this.#follow();
    else this.#show({ state: state ?? listed }); // A run that was pruned is still in its session.
  }

  async act(verb) {
    await api(`/runs/${this.run}/${verb}`, {});
    notify(null);
    this.#follow();
  }

  close() {
    this.#isClosed = true;
    this.#following?.stop();
  }

  #follow() {
    if (this.#isClosed) return;
    this.#following?.stop(); // What it is about to hear may be out of date.
    if (!this.status) this.#setStatus("running");
    this.#following = follow(this.run, (run) => {
      this.#show(run);
      if (UNDER_WAY.includes(run.state.status)) return;
      this.#following.stop();
      this.#following = null;
    });
  }

  #show({ state, items = new Map(), texts = new Map() }) {
    const calls = [...items.values()].filter((item) => "tool" in item && item.status !== "skipped");
    const earlier = calls.splice(0, calls.length - MOST_CALLS).length;
    fill(this.#calls, earlier > 0 && el("li", {}, count(earlier, "earlier Call")), calls.map(callLine));
    this.#cards.update([state]);
    this.#write(state, texts);
    const errors = state.status === "failed" ? state.errors : [];
    fill(this.#errors, errors.map((error) => el("p.complaint", {}, failure(error))));
    fill(this.#spent, state.usage && spending(state.usage));
    this.#setStatus(state.status);
  }

  #write({ status, output }, texts) {
    const streamed = status === "running" ? [...texts.values()].join("\n\n") : "";
    const text = status === "done" ? soleText(output) : streamed;
    if (text === null) return fill(this.#body, show(output, this.plan.output_schema, { name: this.plan.name, isRich: true }));
    markdown(text, this.#text);
    if (!text || !this.#text.parentNode) fill(this.#body, text && this.#text);
  }

  #setStatus(status) {
    if (this.status === (this.status = status)) return;
    this.answer.ariaBusy = status === "running";
    const resume = button("Resume", () => this.#resume(resume), ".small");
    fill(this.#standing, status !== "done" && badge(status), ["failed", "interrupted"].includes(status) && resume);
    this.onStatus();
  }

  async #resume(control) {
    control.disabled = true;
    this.answer.querySelector("footer a").focus({ preventScroll: true });
    await this.act("resume").catch(notify);
    control.disabled = false;
  }
}
