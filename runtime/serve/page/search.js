// Finding runs by their words, over all plans.

import { api } from "./api.js";
import { badge, button, el, fill, notify } from "./dom.js";
import { showSolo } from "./solo.js";
import { count, moment, spending } from "./words.js";

const PAGE_OF_RUNS = 50;
const TYPING_PAUSE_MS = 200;

const line = ({ id, plan, status, summary, created, caller, usage }) => {
  const facts = [id, caller, moment(created), spending(usage)].filter(Boolean).join(" · ");
  const title = el("span", {}, el("strong", {}, plan), ` ${summary}`);
  return el("li", {}, el("a", { href: `#run/${id}` }, title, badge(status), el("small", {}, facts)));
};

export class SearchScreen {
  #box = el("input", { type: "search", ariaLabel: "Words to find", placeholder: "An order number, a name, an error…" });
  #tally = el("p.quiet", { role: "status" });
  #found = el("ul.found", { ariaLabel: "Runs found" });
  #older = button("Show older", () => this.#find(this.#oldest), ".small");
  #oldest;
  #latest;
  #timer;

  constructor(words = "") {
    this.#box.value = words;
    this.#box.oninput = () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#find(), TYPING_PAUSE_MS);
      this.#older.hidden = true;
    };
    const onsubmit = (event) => (event.preventDefault(), this.#find());
    const form = el("form", { role: "search", onsubmit }, this.#box);
    const about = "Finds the runs that have each word in their id, caller, session, input, output or errors.";
    showSolo({ title: "Search runs", about }, el("div.column", {}, form, this.#tally, this.#found, this.#older));
    this.#older.hidden = true;
    queueMicrotask(() => this.#box.focus()); // After the navigation has placed the focus.
    this.#find();
  }

  close() {
    clearTimeout(this.#timer);
    this.#latest = null;
  }

  // With `before`, a run's id, it adds the next page.
  async #find(before) {
    clearTimeout(this.#timer);
    if (!location.hash.startsWith("#search")) return; // Another screen is on its way.
    const q = this.#box.value.trim().toWellFormed();
    history.replaceState(null, "", q ? `#search/${encodeURIComponent(q)}` : "#search");
    const query = (this.#latest = new URLSearchParams({ q, limit: PAGE_OF_RUNS + 1, ...(before && { before }) }));
    const runs = await api(`/runs?${query}`).catch(notify);
    if (!runs || query !== this.#latest) return;
    notify(null);
    const hasOlder = runs.splice(PAGE_OF_RUNS).length > 0;
    const lines = runs.map(line);
    if (!before) fill(this.#found);
    this.#found.append(...lines);
    if (before) lines[0]?.firstChild.focus();
    this.#oldest = runs.at(-1)?.id;
    this.#older.hidden = !hasOlder;
    const shown = this.#found.children.length;
    fill(this.#tally, shown ? `${hasOlder ? "The latest " : ""}${count(shown, "run")}` : "No run was found.");
  }
}
