// Question cards that keep their places. New ones go last, and an answered one stays, greyed, until it is cleared.

import { api } from "./api.js";
import { el, fill } from "./dom.js";
import { forget } from "./drafts.js";
import { question } from "./question.js";

// A run that has just resumed asks its questions again one by one.
const GRACE_MS = 700;
const OUTCOMES = { approve: "Approved", reject: "Rejected", answer: "Answered" };

const keyOf = ({ run, asked }) => `${run.id} ${asked.id}`;

export const questionsIn = (runs) => runs.flatMap((run) => run.waiting.map((asked) => ({ run, asked })));

export class Cards {
  node = el("div.slot");
  #held = new Map();

  // `onReply()` is called once a reply has been taken. `caption(run)` gives a line to put over a card.
  constructor({ me, onReply, caption, atOnce }) {
    Object.assign(this, { me, onReply, caption, atOnce, most: atOnce });
  }

  get hasSettled() {
    return [...this.#held.values()].some((held) => held.card.inert);
  }

  // Takes all that waits now, from `questionsIn`. Gives how many of those have no card yet.
  update(waiting) {
    const now = new Map(waiting.map((each) => [keyOf(each), each]));
    for (const [key, held] of this.#held) {
      if (!now.has(key)) held.leaving ??= setTimeout(() => held.card.inert || settle(held, "No longer waiting"), GRACE_MS);
      else if (held.leaving) this.#revive(held, now.get(key));
    }
    const fresh = waiting.filter((each) => !this.#held.has(keyOf(each)));
    const room = this.most - [...this.#held.values()].filter((held) => !held.card.inert).length;
    this.node.append(...fresh.splice(0, Math.max(room, 0)).map((each) => this.#make(each)));
    return fresh.length;
  }

  allowMore() {
    this.most += this.atOnce;
  }

  clearSettled() {
    for (const [key, held] of this.#held) if (held.card.inert) this.#held.delete(key) && held.node.remove();
  }

  clear() {
    this.#held.clear();
    fill(this.node);
  }

  // A card that wasn't answered here comes back with all that was typed in it.
  #revive(held, waiting) {
    if (held.isAnswered) return held.node.replaceWith(this.#make(waiting));
    clearTimeout(held.leaving);
    held.leaving = null;
    held.card.inert = false;
    fill(held.note);
  }

  #make({ run, asked }) {
    const draft = `question ${run.id} ${asked.id}`;
    const reply = async (verb, body) => {
      if (held.card.ariaBusy) return;
      held.card.ariaBusy = true;
      await api(`/runs/${run.id}/${verb}`, { question: asked.id, ...body }).finally(() => (held.card.ariaBusy = null));
      forget(draft);
      held.isAnswered = true;
      settle(held, OUTCOMES[verb]);
      if (document.activeElement === document.body) held.note.focus({ preventScroll: true });
      this.onReply();
    };
    const card = question(asked, reply, draft, this.me.may_approve);
    const held = { card, note: el("p.outcome", { role: "status", tabIndex: -1 }) };
    held.node = el("div.held", {}, this.caption?.(run), held.card, held.note);
    this.#held.set(keyOf({ run, asked }), held);
    return held.node;
  }
}

function settle(held, outcome) {
  fill(held.note, outcome);
  if (held.card.contains(document.activeElement)) held.note.focus({ preventScroll: true });
  held.card.inert = true;
}
