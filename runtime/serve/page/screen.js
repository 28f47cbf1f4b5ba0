// The main part of the page: a plan with its form, or one of its runs as it goes.

import { api, starter } from "./api.js";
import { details } from "./details.js";
import { badge, button, card, el, fill, notify } from "./dom.js";
import { keep } from "./drafts.js";
import { follow } from "./follow.js";
import { form } from "./form.js";
import { Graph } from "./graph.js";
import { question } from "./question.js";
import { result } from "./result.js";
import { show } from "./value.js";
import { spending } from "./words.js";

const MOST_QUESTIONS = 20;

const byId = (id) => document.getElementById(id);

class Screen {
  items = new Map();
  requests = [];
  selected = null;
  detail = el("div.slot");
  #shown = "";

  constructor(plan) {
    this.plan = plan;
    this.graph = new Graph(byId("graph"), (id) => this.select(id));
    document.onkeydown = (event) => {
      if (event.key === "Escape") this.select(null);
    };
  }

  take(items) {
    for (const item of items) this.items.set(item.id, item);
  }

  select(id) {
    this.selected = id;
    this.paint();
    this.detail.scrollIntoView({ block: "nearest" });
  }

  paint() {
    this.graph.paint(this.items, this.selected);
    const item = this.items.get(this.selected);
    if (this.#shown === (this.#shown = JSON.stringify(item) ?? "")) return;
    const about = { run: this.id, requests: this.requests, tools: this.plan.tools, close: () => this.select(null) };
    fill(this.detail, item && details(item, about));
  }

  head(about, ...more) {
    document.title = `${this.plan.name} · agentrun`;
    fill(byId("heading"), el("div", {}, el("h1", {}, this.plan.name), el("p.quiet", {}, about)), more);
  }

  close() {
    this.graph.resizes.disconnect();
  }
}

export class PlanScreen extends Screen {
  constructor(plan, input) {
    super(plan);
    this.head(plan.description);
    const start = starter("/runs");
    const submit = async (input) => {
      location.hash = `run/${(await start({ plan: plan.name, input: input ?? {} })).id}`;
    };
    const draft = `plan ${plan.name}`;
    if (input) keep(draft, { start: input });
    fill(byId("panel"), this.detail, card("Input", form(plan.input_schema, undefined, { name: "Values", label: "Run", submit, draft })));
    this.take([...plan.calls, ...plan.turns]);
    this.graph.arrange(plan.graph);
    this.paint();
  }
}

export class RunScreen extends Screen {
  #questions = new Map();
  #asking = el("div.slot");
  #ending = el("div.slot", { "aria-live": "polite" });
  #status = el("span", { role: "status" });
  #actions = el("span.actions");
  #drawn = { shape: "", isBusy: false };
  #following;
  #last = "";

  constructor(plan, run, { onStatus, runAgain }) {
    super(plan);
    Object.assign(this, { id: run.id, onStatus });
    this.again = button("Run again", () => runAgain(run.input));
    this.head(`Run ${run.id}`, el("div.actions", {}, this.#status, this.#actions));
    const input = Object.keys(run.input).length > 0 && card("Input", show(run.input, plan.input_schema));
    fill(byId("panel"), this.#asking, this.detail, this.#ending, input);
    this.#following = follow(this.id, ({ state, items, requests }) => {
      Object.assign(this, { items, requests });
      this.#update(state);
    });
  }

  close() {
    super.close();
    this.#following.stop();
  }

  async #post(verb, body = {}) {
    await api(`/runs/${this.id}/${verb}`, body);
    this.#following.refresh();
  }

  #update(state) {
    notify(null);
    fill(this.#status, el("span.quiet", {}, `${spending(state.usage)} `), badge(state.status));
    this.#ask(state.waiting.slice(0, MOST_QUESTIONS));
    this.paint();
    this.#draw().catch(notify);
    if (this.#last === (this.#last = JSON.stringify([state.status, state.errors]))) return;
    const act = (label, verb) => button(label, () => this.#post(verb).catch(notify));
    const canResume = ["failed", "interrupted"].includes(state.status);
    fill(this.#actions, canResume && act("Resume", "resume"), state.status === "running" ? act("Cancel", "cancel") : this.again);
    const errors = state.errors.map(({ call, type, message }) => el("p.complaint", {}, `${call ? `${call}: ` : ""}${type}: ${message}`));
    const output = state.status === "done" && result(state.output, this.plan.output_schema, `${this.plan.name}-${this.id}`);
    fill(this.#ending, output, state.status === "failed" && card("What went wrong", errors));
    this.onStatus();
  }

  // A form that is being filled in stays as it is while other questions come and go.
  #ask(waiting) {
    for (const [id, node] of this.#questions) {
      if (!waiting.some((asked) => asked.id === id)) this.#questions.delete(id) && node.remove();
    }
    for (const asked of waiting.filter(({ id }) => !this.#questions.has(id))) {
      this.#questions.set(asked.id, this.#asking.appendChild(question(asked, (verb, body) => this.#post(verb, body), this.id)));
    }
  }

  async #draw() {
    const drawn = this.#drawn;
    if (drawn.isBusy || drawn.shape === this.items.size) return;
    Object.assign(drawn, { shape: this.items.size, isBusy: true });
    try {
      this.graph.arrange(await api(`/runs/${this.id}/graph`));
    } finally {
      drawn.isBusy = false;
    }
    this.paint();
    await this.#draw();
  }
}
