// The Calls of a run that wait for a person: approve each, with any edits, answer it, or reject it.

import { api } from "./api.js";
import { button, card, el, fill, focusOn, notify } from "./dom.js";
import { forget } from "./drafts.js";
import { form } from "./form.js";
import { show } from "./value.js";
import { callName, count } from "./words.js";

const CARDS_AT_A_TIME = 20;
const GRACE_MS = 1000;
const ENDINGS = { approve: "Approved", reject: "Rejected", answer: "Answered" };

// A card that is being filled in stays as it is while others come and go. One that is settled keeps its room
// while the pointer is over the cards, so that no other slides under a click that was meant for it.
export class Questions {
  #cards = new Map();
  #list = el("div.slot", { onmouseleave: () => this.#sweep() });
  #rest = el("div.actions.rest");
  #room = CARDS_AT_A_TIME;
  #waiting = [];
  #answered = new Set();
  #status;
  node = el("div.slot.questions", {}, this.#list, this.#rest);

  // `onReply` is called after each reply, whether or not the server took it.
  constructor(run, { mayApprove, onReply }) {
    Object.assign(this, { run, mayApprove, onReply });
  }

  update({ status, waiting }) {
    [this.#status, this.#waiting] = [status, waiting];
    for (const id of this.#answered) if (!this.#isWaiting(id)) this.#answered.delete(id);
    const gone = [...this.#cards.keys()].filter((id) => !this.#isWaiting(id));
    // A run that has just resumed asks its other questions again, and their cards must outlast that gap.
    const isInDoubt = status === "running" && gone.length > 0;
    if (isInDoubt) setTimeout(() => this.#arrange(gone), GRACE_MS);
    this.#arrange(isInDoubt ? [] : gone);
  }

  #isWaiting(id) {
    return this.#waiting.some((asked) => asked.id === id);
  }

  #arrange(gone) {
    for (const id of gone) if (!this.#isWaiting(id)) this.#settle(id, "No longer waiting");
    if (!this.#list.matches(":hover") || (!this.#waiting.length && this.#status !== "running")) this.#sweep();
    this.#addCards();
  }

  #addCards() {
    const unshown = this.#waiting.filter(({ id }) => !this.#cards.has(id) && !this.#answered.has(id));
    for (const asked of unshown.splice(0, this.#room - this.#cards.size)) {
      const reply = (verb, body) => this.#reply(asked.id, verb, body);
      this.#cards.set(asked.id, this.#list.appendChild(question(asked, reply, this.#draft(asked.id), this.mayApprove)));
    }
    const showMore = () => {
      const last = this.#list.lastChild;
      this.#room += CARDS_AT_A_TIME;
      this.#addCards();
      focusOn(last.nextSibling);
    };
    const words = `${count(unshown.length, "more Call")} ${unshown.length === 1 ? "is" : "are"} waiting.`;
    if (!this.#rest.textContent.startsWith(words)) fill(this.#rest, unshown.length > 0 && [words, button("Show more", showMore, ".small")]);
  }

  async #reply(id, verb, body) {
    const node = this.#cards.get(id);
    if (!node || node.ariaBusy) return;
    node.ariaBusy = true;
    try {
      await api(`/runs/${this.run}/${verb}`, { question: id, ...body });
      forget(this.#draft(id));
      if (this.#isWaiting(id)) this.#answered.add(id); // An update that is on its way may still list it.
      node.querySelector(".ending")?.replaceChildren(ENDINGS[verb]); // An update may have settled it first.
      this.#settle(id, ENDINGS[verb]);
      notify(null);
    } finally {
      node.ariaBusy = null;
      this.onReply();
    }
  }

  #settle(id, ending) {
    const node = this.#cards.get(id);
    if (!node) return;
    this.#cards.delete(id);
    if (node.contains(document.activeElement) || node.ariaBusy) focusOn(node, { preventScroll: true });
    node.classList.replace("asking", "settled");
    node.append(el("p.ending", { role: "status" }, ending));
  }

  // The focus goes on to the next card, and never to a button, where a key that is still down would press it.
  #sweep() {
    const settled = [...this.#list.querySelectorAll(".settled")];
    const hadFocus = settled.includes(document.activeElement);
    for (const node of settled) node.remove();
    if (hadFocus) focusOn(this.#list.firstChild ?? document.querySelector("h1"), { preventScroll: true });
  }

  #draft(id) {
    return `question ${this.run} ${id}`;
  }
}

export function question(asked, reply, draft, mayApprove) {
  const title = asked.kind === "answer" ? asked.text : asked.text.replaceAll("`", "");
  const why = asked.reasoning && el("p.quiet", {}, `The model says: ${asked.reasoning}`);
  const shared = { actions: mayApprove && rejection(reply), draft };
  const body = asked.kind === "answer" ? answer(asked, reply, shared) : mayApprove ? approval(asked, reply, shared) : onlyShown(asked);
  const node = card(title, el("p.quiet", {}, `Call ${callName(asked.call)}`), why, body);
  node.classList.add("asking");
  return node;
}

const answer = ({ value_schema }, reply, shared) =>
  form(value_schema, undefined, { ...shared, name: "Your answer", label: "Answer", submit: (value) => reply("answer", { value }) });

const approval = ({ value_schema, params }, reply, shared) =>
  form({ properties: {}, ...value_schema }, params, { ...shared, label: "Approve", isGuarded: true, submit: (params) => reply("approve", { params }) });

const onlyShown = ({ value_schema, params }) => [show(params, value_schema), el("p.quiet", {}, "It waits for someone who may approve it.")];

function rejection(reply) {
  const reject = button("Reject", () => reply("reject", { reason: reason.value }).catch(notify));
  const reason = el("input", { type: "text", placeholder: "Reason, if you reject it", ariaLabel: "Reason" });
  reason.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    // Neither the browser nor the form may take it for a submit, which approves.
    event.preventDefault();
    event.stopPropagation();
    reject.click();
  };
  return [reject, reason];
}
