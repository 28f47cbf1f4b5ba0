// One run as it goes: its questions, its answer as that streams, how it ended, and what can be done to it.

import { api } from "./api.js";
import { Cards } from "./cards.js";
import { button, card, el, fill, notify, refill } from "./dom.js";
import { follow } from "./follow.js";
import { markdown } from "./markdown.js";
import { result } from "./result.js";
import { Screen } from "./screen.js";
import { standing, steer } from "./steering.js";
import { show } from "./value.js";
import { failure } from "./words.js";

const VERBS = { running: ["Cancel"], waiting: ["Cancel"], failed: ["Resume"], interrupted: ["Resume"], done: [] };
const EDGES = {
  inferred: "This run recorded no edges, so these are from the plan as it is now",
  unknown: "This run recorded no edges, and its plan has changed",
};

export class RunScreen extends Screen {
  #streaming = el("div.slot");
  #ending = el("div.slot", { "aria-live": "polite" });
  #status = el("span", { role: "status" });
  #actions = el("span.actions");
  #texts = new Map();
  #drawn = { shape: "", isBusy: false };
  #last = "";
  #cards;
  #following;

  constructor(plan, run, { me, onStatus, runAgain }) {
    super(plan);
    Object.assign(this, { id: run.id, onStatus });
    this.again = button("Run again", () => runAgain(run.input));
    this.head(`Run ${run.id}`, el("div.actions", {}, this.#status, this.#actions));
    this.#cards = new Cards({ me, onReply: () => this.#following.refresh() });
    const input = Object.keys(run.input).length > 0 && card("Input", show(run.input, plan.input_schema));
    this.show(this.#cards.node, this.detail, this.#streaming, this.#ending, input);
    this.#following = follow(run.id, (latest) => this.#update(latest));
  }

  close() {
    super.close();
    this.#following.stop();
  }

  #update({ state, items, requests, texts }) {
    Object.assign(this, { items, requests });
    fill(this.#status, standing(state));
    this.#cards.update([state]);
    this.#stream(state.status === "running" ? texts : new Map());
    this.paint();
    this.#draw(EDGES[state.edges]).catch(notify);
    if (this.#last === (this.#last = JSON.stringify([state.status, state.errors, state.output]))) return;
    this.#offer(state.status);
    this.#end(state);
    this.onStatus();
  }

  #offer(status) {
    const control = (verb) => steer(verb, this.id, verb.toLowerCase(), this.#following);
    refill(this.#actions, VERBS[status].map(control), status !== "running" && this.again);
  }

  #end({ status, output, errors }) {
    const line = (error) => el("p.complaint", {}, error.call && `${error.call}: `, failure(error, this.items.get(error.call)));
    const outcome = status === "done" && result(output, this.plan.output_schema, `${this.plan.name}-${this.id}`);
    fill(this.#ending, outcome, status === "failed" && card("What went wrong", errors.map(line)));
  }

  #stream(texts) {
    const before = this.#texts;
    this.#texts = new Map([...texts].map(([path, text]) => [path, markdown(text, before.get(path))]));
    if (before.size === texts.size && [...texts.keys()].every((path) => before.has(path))) return;
    const parts = [...this.#texts].map(([path, node]) => [path && el("h3", {}, path), node]);
    fill(this.#streaming, parts.length > 0 && card("Answer so far", parts));
  }

  // The layout is asked for again when the Calls, the turns or their edges have changed.
  async #draw(note) {
    const drawn = this.#drawn;
    const shape = JSON.stringify([note, [...this.items.values()].map(({ id, after }) => [id, after])]);
    if (drawn.isBusy || drawn.shape === shape) return;
    drawn.isBusy = true;
    try {
      this.graph.arrange(await api(`/runs/${this.id}/graph`), note);
      drawn.shape = shape;
    } finally {
      drawn.isBusy = false;
    }
    this.paint();
    await this.#draw(note);
  }
}
