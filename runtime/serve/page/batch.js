// A batch as it goes: its progress, the questions of its rows, the rows themselves, and the results to download.

import { request } from "./api.js";
import { Cards } from "./cards.js";
import { action, card, el, fill, refill } from "./dom.js";
import { download } from "./export.js";
import { follow } from "./follow.js";
import { Rows } from "./rows.js";
import { showSolo } from "./solo.js";
import { standing, steer } from "./steering.js";
import { count, failure } from "./words.js";

const ENDINGS = ["done", "failed", "waiting"];
const FORMATS = { csv: "CSV", xlsx: "Workbook", jsonl: "JSON Lines" };

export class BatchScreen {
  #status = el("span", { role: "status" });
  #actions = el("span.actions");
  #tally = el("p.label");
  #bar = el("div.progress", { role: "progressbar", ariaLabel: "Rows that have ended" });
  #errors = el("div.slot");
  #downloads = el("div.actions");
  #cards;
  #following;
  #lists;
  #last = "";

  constructor(plan, run, { me, onStatus }) {
    Object.assign(this, { plan, id: run.id, onStatus });
    this.#cards = new Cards({ me, onReply: () => this.#following.refresh() });
    this.#lists = [new Rows(run.id, "failed", "Failed rows"), new Rows(run.id, "done", "Results")];
    const progress = card("Progress", this.#tally, this.#bar, this.#errors, this.#downloads);
    const node = el("div.batch", {}, progress, this.#cards.node, this.#lists.map((list) => list.node));
    const actions = el("div.actions", {}, this.#status, this.#actions);
    showSolo({ title: plan.name, about: `${run.summary} · Run ${run.id}`, actions }, node);
    this.#following = follow(this.id, ({ state }) => this.#update(state));
  }

  close() {
    this.#following.stop();
  }

  #update(state) {
    fill(this.#status, standing(state));
    this.#measure(state);
    this.#cards.update([state]);
    for (const list of this.#lists) list.update(state.progress[list.status], state.status === "running");
    if (this.#last === (this.#last = JSON.stringify([state.status, state.errors, state.waiting.length > 0]))) return;
    this.#offer(state);
    this.onStatus();
  }

  #measure({ rows, progress }) {
    const others = ["failed", "waiting"].filter((name) => progress[name]);
    const number = (name) => progress[name].toLocaleString("en");
    fill(this.#tally, `${number("done")} of ${count(rows, "row")} done`, others.map((name) => `, ${number(name)} ${name}`));
    const part = (name) => el(`span.${name}`, { style: `width: ${(100 * progress[name]) / rows}%` });
    fill(this.#bar, ENDINGS.map(part));
    Object.assign(this.#bar, { ariaValueMax: rows, ariaValueNow: progress.done + progress.failed + progress.waiting });
  }

  #offer({ status, errors, waiting }) {
    const isRunning = status === "running";
    const act = (label, verb) => steer(label, this.id, verb, this.#following);
    const ofTheWhole = isRunning ? [] : errors.filter(({ message }) => !/^row \d+: /.test(message));
    const resume = act(status === "failed" && !ofTheWhole.length ? "Retry failed rows" : "Resume", "resume");
    const canCancel = isRunning || (waiting.length > 0 && status !== "interrupted");
    refill(this.#actions, ["failed", "interrupted"].includes(status) && resume, canCancel && act("Cancel", "cancel"));
    fill(this.#errors, ofTheWhole.map((error) => el("p.complaint", {}, failure(error))));
    const savers = Object.entries(FORMATS).map(([format, label]) => action(label, () => this.#save(format)));
    fill(this.#downloads, el("span.quiet", {}, isRunning ? "The results can be downloaded once it stops." : "Download"), !isRunning && savers);
  }

  async #save(format) {
    const response = await request(`/batches/${this.id}/results?format=${format}`);
    download(`${this.plan.name}-${this.id}.${format}`, await response.blob());
  }
}
