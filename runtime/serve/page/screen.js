// The main part of the page: a heading, a panel and a graph. A plan's screen has its form in the panel.

import { starter } from "./api.js";
import { details, requestsOf } from "./details.js";
import { card, el, fill } from "./dom.js";
import { keep } from "./drafts.js";
import { form } from "./form.js";
import { Graph } from "./graph.js";
import { showHeading } from "./solo.js";
import { upload } from "./upload.js";

const byId = (id) => document.getElementById(id);

export class Screen {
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

  select(id) {
    if (id === null && this.detail.contains(document.activeElement)) this.graph.focus(this.selected);
    this.selected = id;
    this.paint();
    this.detail.scrollIntoView({ block: "nearest" });
  }

  paint() {
    this.graph.paint(this.items, this.selected);
    const item = this.items.get(this.selected);
    if (this.#shown === (this.#shown = item ? JSON.stringify([item, requestsOf(item, this.requests).length]) : "")) return;
    const about = { run: this.id, requests: this.requests, tools: this.plan.tools, close: () => this.select(null) };
    fill(this.detail, item && details(item, about));
  }

  head(about, actions) {
    showHeading({ title: this.plan.name, about, actions });
  }

  show(...cards) {
    fill(byId("panel"), cards).scrollTop = 0;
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
    let run; // The form is still here while its run's screen loads, and mustn't start another.
    const submit = async (input) => {
      run ??= await start({ plan: plan.name, input: input ?? {} });
      location.hash = `run/${run.id}`;
    };
    const draft = `plan ${plan.name}`;
    if (input) keep(draft, { start: input });
    this.show(this.detail, card("Input", form(plan.input_schema, undefined, { name: "Values", label: "Run", submit, draft })), upload(plan));
    this.items = new Map([...plan.calls, ...plan.turns].map((item) => [item.id, item]));
    this.graph.arrange(plan.graph);
    this.paint();
  }
}
