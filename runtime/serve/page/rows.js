// The rows of a batch that have ended in one way, as a table that grows on request.

import { api } from "./api.js";
import { button, card, el, fill, notify } from "./dom.js";
import { columnsOf } from "./export.js";
import { asText, isObject } from "./schema.js";
import { count } from "./words.js";

const ROWS_AT_ONCE = 50;
const MOST_ROWS = 1000;
const LONGEST_CELL = 300;
const PAUSE_MS = 1000;

export class Rows {
  #body = el("div.scrolls", { tabIndex: 0 });
  #rest = el("span.quiet");
  #more = button("Show more", () => ((this.#limit = Math.min(3 * this.#limit, MOST_ROWS)), this.#load()), ".small");
  #limit = ROWS_AT_ONCE;
  #total = 0;
  #isRunning = false;
  #shown = { key: "", length: 0 };
  #isBusy = false;

  constructor(run, status, title) {
    Object.assign(this, { run, status, node: card(title, this.#body, el("div.actions", {}, this.#rest, this.#more)) });
    this.node.hidden = true;
  }

  update(total, isRunning) {
    this.#total = total;
    this.#isRunning = isRunning;
    this.#load();
  }

  // The server reads the whole batch for this, so a running one is asked seldom, and not at all for a full table.
  async #load() {
    const key = `${Math.min(this.#total, this.#limit)} ${this.#isRunning}`;
    this.#sumUp();
    if (this.#isBusy || key === this.#shown.key) return;
    this.#isBusy = true;
    try {
      const rows = this.#total ? await api(`/batches/${this.run}/rows?status=${this.status}&limit=${this.#limit}`) : [];
      this.#shown = { key, length: rows.length };
      fill(this.#body, table(rows));
      this.#sumUp();
      if (this.#isRunning && rows.length) await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    } catch (error) {
      return notify(error);
    } finally {
      this.#isBusy = false;
    }
    if (this.node.isConnected) await this.#load();
  }

  #sumUp() {
    const left = this.#total - this.#limit;
    fill(this.#rest, left > 0 && `and ${count(left, "more row")}`);
    this.#rest.parentNode.hidden = left <= 0;
    this.#more.hidden = this.#limit === MOST_ROWS;
    this.node.hidden = !this.#shown.length || !this.#total;
  }
}

const endingOf = ({ error, output }) => (error ? { error: error.message } : isObject(output) ? output : { output });

// What became of a row comes before its input, so that a narrow window shows it.
function table(rows) {
  const [endings, inputs] = [columnsOf(rows.map(endingOf)), columnsOf(rows.map(({ input }) => input))];
  const cells = (values, keys, kind) => keys.map((key) => cell(Object.hasOwn(values, key) ? values[key] : null, kind));
  const line = (row) =>
    el("tr", {}, el("td.quiet", {}, row.number), cells(endingOf(row), endings, row.error ? ".complaint" : ""), cells(row.input, inputs, ".quiet"));
  const head = el("tr", {}, ["Row", ...endings, ...inputs].map((name) => el("th", { scope: "col" }, name)));
  return el("table", {}, head, rows.map(line));
}

function cell(value, kind) {
  const text = value === null ? "" : asText(value);
  return el("td", {}, el(`div.text${kind}`, {}, text.slice(0, LONGEST_CELL), text.length > LONGEST_CELL && "…"));
}
