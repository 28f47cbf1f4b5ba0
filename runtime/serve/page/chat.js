// A conversation with an agent: its sessions, the messages of one of them, and the place to write the next.

import { api } from "./api.js";
import { Composer } from "./composer.js";
import { el, fill, notify } from "./dom.js";
import { forget, keep, recall } from "./drafts.js";
import { Exchange } from "./exchange.js";
import { poll } from "./follow.js";
import { recount } from "./inbox.js";
import { plain } from "./schema.js";
import { SessionList, chatAddress, newSessionName, sessionPath } from "./sessions.js";
import { showSolo } from "./solo.js";

const NEAR_THE_END_PX = 40;

// Whether the plan is an agent whose input has a place for free text.
export function canChat({ is_agent, input_schema, message_field }) {
  if (!is_agent || !input_schema?.properties) return is_agent;
  if (!Object.hasOwn(input_schema.properties, message_field)) return false;
  const { type = "string", enum: choices, format } = plain(input_schema.properties[message_field], input_schema);
  return type === "string" && !choices && !format;
}

export class ChatScreen {
  #exchanges = new Map();
  #log = el("div.column", { role: "log", ariaLabel: "Messages" });
  #isNew;
  #updated = null;
  #sessions;
  #composer;
  #polling;
  #resizes;
  #isClosed = false;

  constructor(plan, session, me) {
    Object.assign(this, { plan, me });
    this.#isNew = !session;
    this.session = session || this.#nextName();
    this.#sessions = new SessionList(plan, { refresh: () => this.#polling.refresh(), onDelete: (name) => this.#deleted(name) });
    const acts = { send: (input, key) => this.#send(input, key), stop: () => this.#stop() };
    this.#composer = new Composer(plan, this.#draftOf(session), acts);
    if (this.#isNew) this.#composer.begin();
    const scroller = el("div.transcript", {}, this.#log);
    const fresh = el("a.button", { href: chatAddress(plan), onclick: () => this.#composer.focus() }, "New chat");
    const node = el("div.chat", {}, this.#sessions.node, scroller, this.#composer.node);
    showSolo({ title: `Chat with ${plan.name}`, about: plan.description, actions: fresh }, node);
    queueMicrotask(() => this.#composer.focus()); // After the navigation has placed the focus.
    this.#resizes = keepAtEnd(scroller, this.#log);
    this.#polling = poll((signal) => this.#look(signal));
  }

  close() {
    this.#isClosed = true;
    this.#polling.stop();
    this.#resizes.disconnect();
    this.#clear();
  }

  #draftOf(session) {
    return `chat ${JSON.stringify([this.plan.name, session || null])}`;
  }

  // It is kept until it is used, so that a first message which is sent again is the same request.
  #nextName() {
    const draft = this.#draftOf(null);
    keep(draft, { session: newSessionName(), ...recall(draft) });
    return recall(draft).session;
  }

  async #look(signal) {
    const { sessions, isAll } = await this.#sessions.load();
    // One that is too old to be listed would come to the top if it changed.
    const updated = sessions.find(({ name }) => name === this.session)?.updated ?? (isAll ? undefined : "long ago");
    if (!this.#isNew && updated !== this.#updated) {
      const isFirst = this.#updated === null && !this.#exchanges.size;
      const unanswered = isFirst ? await this.#unanswered() : [];
      const history = updated ? await api(sessionPath(this.plan, this.session)).catch(noneIfAbsent) : [];
      if (signal.aborted) return;
      if (this.#updated && !history.length) this.#clear(); // It was deleted elsewhere.
      this.#updated = updated;
      const all = [...history, ...unanswered.filter(({ run }) => !history.some((each) => each.run === run))];
      for (const each of all) this.#add(each);
      if (isFirst) this.#composer.begin(all.at(-1)?.input);
    }
    this.#sessions.update(sessions, this.session);
  }

  // A message that is still in line for the server isn't in the session's history yet.
  async #unanswered() {
    const lines = await api(`/runs?${new URLSearchParams({ plan: this.plan.name, q: this.session, status: "running" })}`);
    const own = lines.filter(({ session, caller }) => session === this.session && caller === this.me.name).reverse();
    const runs = await Promise.all(own.map(({ id }) => api(`/runs/${id}`)));
    return runs.map(({ id, created, input }) => ({ run: id, time: created, input, status: "running" }));
  }

  #add(listed) {
    if (!this.#exchanges.has(listed.run)) {
      const exchange = new Exchange(this.plan, listed, { me: this.me, onStatus: () => this.#onStatus() });
      this.#exchanges.set(listed.run, exchange);
      this.#log.append(exchange.node);
    }
    this.#exchanges.get(listed.run).take(listed);
  }

  #clear() {
    for (const exchange of this.#exchanges.values()) exchange.close();
    this.#exchanges.clear();
    fill(this.#log);
    this.#composer.isAnswering = false;
  }

  #running() {
    return [...this.#exchanges.values()].filter(({ status }) => status === "running");
  }

  #onStatus() {
    this.#composer.isAnswering = this.#running().length > 0;
    this.#polling.refresh();
    recount();
  }

  async #send(input, key) {
    const body = { plan: this.plan.name, session: this.session, input };
    const { id, created } = await api("/runs", body, { headers: { "Idempotency-Key": key } });
    if (this.#isNew) {
      this.#isNew = false;
      this.#composer.keepAs(this.#draftOf(this.session));
      if (location.hash === chatAddress(this.plan) && !this.#isClosed) history.replaceState(null, "", chatAddress(this.plan, this.session));
    }
    if (this.#isClosed) return;
    this.#add({ run: id, time: created, input, status: "running" });
    this.#log.parentNode.scrollTop = this.#log.scrollHeight;
  }

  #stop() {
    for (const exchange of this.#running()) exchange.act("cancel").catch(notify);
  }

  #deleted(name) {
    notify(null);
    forget(this.#draftOf(name));
    if (name === this.session) {
      this.#clear();
      location.replace(chatAddress(this.plan));
    }
    this.#composer.focus();
    this.#polling.refresh();
  }
}

function noneIfAbsent(error) {
  if (error.status !== 404) throw error;
  return [];
}

// Follows what is added, unless the reader has scrolled up.
function keepAtEnd(scroller, content) {
  let [isAtEnd, top] = [true, 0];
  scroller.onscroll = () => {
    const isNear = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_THE_END_PX;
    isAtEnd = isNear || (isAtEnd && scroller.scrollTop >= top);
    top = scroller.scrollTop;
  };
  const resizes = new ResizeObserver(() => isAtEnd && (scroller.scrollTop = scroller.scrollHeight));
  for (const node of [scroller, content]) resizes.observe(node);
  return resizes;
}
