// The cards of the Calls that wait for a person. New ones go last, and a settled one keeps its room for a while,
// so that no other slides under a click that was meant for it.

import { api } from "./api.js";
import { button, el, fill, focusOn, notify } from "./dom.js";
import { forget } from "./drafts.js";
import { question } from "./question.js";
import { count } from "./words.js";

const CARDS_AT_A_TIME = 20;
const GRACE_MS = 1000;
const OUTCOMES = { approve: "Approved", reject: "Rejected", answer: "Answered" };

const keyOf = (run, asked) => `question ${run.id} ${asked.id}`;

export class Cards {
  #list = el("div.slot", { onmouseleave: () => this.staysSettled || this.sweep() });
  #rest = el("div.actions.rest");
  #room = CARDS_AT_A_TIME;
  #held = new Map();
  #waiting = new Map();
  #answered = new Set();
  #isRunning = false;
  node = el("div.slot.questions", {}, this.#list, this.#rest);

  // `onReply()` is called after each reply, whether or not the server took it. `caption(run)` gives a line to put
  // over a card, and `home()` the element that gets the focus after the last card.
  // A settled card goes once the pointer has left the cards, or with `staysSettled` only at a `sweep`.
  constructor({ me, onReply, caption, staysSettled = false, home = () => document.querySelector("h1") }) {
    Object.assign(this, { me, onReply, caption, staysSettled, home });
  }

  get hasSettled() {
    return [...this.#held.values()].some(({ card }) => card.inert);
  }

  // Takes the states of the runs whose questions are to be shown.
  update(runs) {
    this.#waiting = new Map(runs.flatMap((run) => run.waiting.map((asked) => [keyOf(run, asked), { run, asked }])));
    this.#isRunning = runs.some(({ status }) => status === "running");
    for (const key of this.#answered) if (!this.#waiting.has(key)) this.#answered.delete(key);
    const resting = new Set(runs.filter(({ status }) => status !== "running").map(({ id }) => id));
    for (const [key, held] of this.#held) {
      if (this.#waiting.has(key)) this.#keep(key, held);
      else if (resting.has(held.run)) settle(held);
      // A run that has just resumed asks its other questions again, and their cards must outlast that gap.
      else held.leaving ??= setTimeout(() => (settle(held), this.#arrange()), GRACE_MS);
    }
    this.#arrange();
  }

  // The focus goes on to the next card, and never to a button, where a key that is still down would press it.
  sweep() {
    const settled = [...this.#held].filter(([, { card }]) => card.inert);
    const hadFocus = settled.some(([, { node }]) => node.contains(document.activeElement));
    for (const [key, { node }] of settled) this.#held.delete(key) && node.remove();
    if (hadFocus) focusOn(this.#list.querySelector(".asking") ?? this.home(), { preventScroll: true });
  }

  #keep(key, held) {
    held.leaving = clearTimeout(held.leaving);
    if (held.card.inert && !this.#answered.has(key)) held.node.replaceWith(this.#make(key));
  }

  #arrange() {
    const isOver = !this.#waiting.size && !this.#isRunning;
    if (!this.staysSettled && (isOver || !this.#list.matches(":hover"))) this.sweep();
    const unshown = [...this.#waiting.keys()].filter((key) => !this.#held.has(key) && !this.#answered.has(key));
    const room = this.#room - [...this.#held.values()].filter(({ card }) => !card.inert).length;
    this.#list.append(...unshown.splice(0, room).map((key) => this.#make(key)));
    const words = `${count(unshown.length, "more Call")} ${unshown.length === 1 ? "is" : "are"} waiting.`;
    if (this.#rest.textContent.startsWith(words)) return;
    fill(this.#rest, unshown.length > 0 && [words, button("Show more", () => this.#showMore(), ".small")]);
  }

  #showMore() {
    const before = new Set(this.#held.keys());
    this.#room += CARDS_AT_A_TIME;
    this.#arrange();
    focusOn([...this.#held].find(([key]) => !before.has(key))[1].card);
  }

  #make(key) {
    const { run, asked } = this.#waiting.get(key);
    const reply = (verb, body) => this.#reply(key, held, verb, { question: asked.id, ...body });
    const card = question(asked, { reply, draft: key, mayApprove: this.me.may_approve, isOfRow: Boolean(run.rows) });
    const note = el("p.outcome", { role: "status" });
    const held = { run: run.id, card, note, node: el("div.held", {}, this.caption?.(run), card, note) };
    this.#held.set(key, held);
    return held.node;
  }

  async #reply(key, held, verb, body) {
    if (held.card.ariaBusy || held.card.inert) return;
    held.card.ariaBusy = true;
    try {
      await api(`/runs/${held.run}/${verb}`, body);
      forget(key);
      if (this.#waiting.has(key)) this.#answered.add(key); // An update that is on its way may still list it.
      settle(held);
      fill(held.note, OUTCOMES[verb]);
      notify(null);
    } finally {
      held.card.ariaBusy = null;
      this.onReply();
    }
  }
}

function settle({ node, card, note }) {
  if (card.inert) return;
  fill(note, "No longer waiting");
  // A button that was disabled for its request has dropped the focus already.
  const hadFocus = card.contains(document.activeElement) || (card.ariaBusy && document.activeElement === document.body);
  if (hadFocus) focusOn(note, { preventScroll: true });
  card.inert = true;
  card.classList.remove("asking");
  node.classList.add("settled");
  node.onmousedown = (event) => event.preventDefault(); // A late click would drop the focus.
}
