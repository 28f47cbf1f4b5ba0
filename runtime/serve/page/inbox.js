// All that waits for a person, over all plans. One poll feeds both the screen and the count at the side.

import { api } from "./api.js";
import { Cards } from "./cards.js";
import { button, el, fill, focusOn } from "./dom.js";
import { poll } from "./follow.js";
import { showSolo } from "./solo.js";
import { moment } from "./words.js";

const PAUSE_MS = { open: 1000, closed: 3000 };

export const waitingCount = el("span.badge.waiting", { hidden: true });

let watching;
let open = null;

export function watchWaiting() {
  watching = poll(async () => {
    const runs = await api("/waiting");
    const total = runs.reduce((sum, { waiting }) => sum + waiting.length, 0);
    fill(waitingCount, total).hidden = !total;
    open?.update(runs);
    return open ? PAUSE_MS.open : PAUSE_MS.closed;
  });
}

export const recount = () => watching.refresh();

const caption = ({ id, plan, summary, caller, created }) =>
  el(
    "p.caption",
    {},
    el("a", { href: `#run/${id}` }, el("strong", {}, plan), ` ${summary || id}`),
    el("small", {}, [caller, moment(created)].filter(Boolean).join(" · ")),
  );

export class InboxScreen {
  #cards;
  #empty = el("p.quiet.remainder", { hidden: true }, "Nothing is waiting.");
  #clear = button("Clear answered", () => this.#clearAnswered());

  constructor(me) {
    this.#cards = new Cards({ me, onReply: recount, caption, staysSettled: true });
    this.#clear.disabled = true;
    const about = "What waits for a person, over all plans, the oldest first.";
    const node = el("div.column", {}, this.#cards.node, this.#empty);
    showSolo({ title: "Inbox", about, actions: this.#clear }, node);
    open = this;
    recount();
  }

  close() {
    open = null;
  }

  update(runs) {
    this.#cards.update(runs);
    this.#empty.hidden = runs.length > 0;
    this.#clear.disabled = !this.#cards.hasSettled;
  }

  #clearAnswered() {
    this.#cards.sweep();
    focusOn(document.querySelector("h1"));
    this.#clear.disabled = true;
  }
}
