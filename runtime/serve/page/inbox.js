// All that waits for a person, over all plans. One poll feeds both the screen and the count at the side.

import { api } from "./api.js";
import { Cards, questionsIn } from "./cards.js";
import { button, el, fill } from "./dom.js";
import { poll } from "./follow.js";
import { showSolo } from "./solo.js";
import { count, moment } from "./words.js";

const CARDS_AT_ONCE = 30;
const PAUSE_MS = { open: 1000, closed: 3000 };

export const waitingCount = el("span.badge.waiting", { hidden: true });

let watching;
let open = null;

export function watchWaiting() {
  watching = poll(async () => {
    const waiting = questionsIn(await api("/waiting"));
    fill(waitingCount, waiting.length).hidden = !waiting.length;
    open?.update(waiting);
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
  #rest = el("span.quiet");
  #more = button("Show more", () => (this.#cards.allowMore(), recount()), ".small");
  #clear = button("Clear answered", () => this.#clearAnswered());

  constructor(me) {
    this.#cards = new Cards({ me, onReply: recount, caption, atOnce: CARDS_AT_ONCE });
    this.#more.hidden = this.#clear.disabled = true;
    const about = "What waits for a person, over all plans, the oldest first.";
    const node = el("div.column", {}, this.#cards.node, el("div.actions.remainder", {}, this.#rest, this.#more));
    showSolo({ title: "Inbox", about, actions: this.#clear }, node);
    open = this;
    recount();
  }

  close() {
    open = null;
  }

  update(waiting) {
    const left = this.#cards.update(waiting);
    fill(this.#rest, waiting.length ? left > 0 && `and ${count(left, "more question")}` : "Nothing is waiting.");
    this.#more.hidden = !left;
    this.#clear.disabled = !this.#cards.hasSettled;
  }

  #clearAnswered() {
    this.#cards.clearSettled();
    document.querySelector("h1").focus();
    this.#clear.disabled = true;
  }
}
