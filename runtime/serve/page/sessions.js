// The list of a caller's sessions with one plan, beside its chat.

import { api } from "./api.js";
import { button, el, fill, notify } from "./dom.js";
import { moment } from "./words.js";

const PAGE_OF_SESSIONS = 20;
const MADE_UP_NAME = /chat-[0-9a-f]{8}$/;

export const newSessionName = () => `chat-${crypto.getRandomValues(new Uint32Array(1))[0].toString(16).padStart(8, "0")}`;

export const chatAddress = (plan, ...session) => `#chat/${[plan.name, ...session].map(encodeURIComponent).join("/")}`;

export const sessionPath = (plan, name) => `/sessions/${encodeURIComponent(plan.name)}/${encodeURIComponent(name)}`;

// A name that nobody chose says nothing, so such a session goes by its first message.
const titleOf = ({ name, title }) => (title ? name.replace(MADE_UP_NAME, () => title) : name);

export class SessionList {
  node = el("ul.sessions", { ariaLabel: "Chats" });
  #most = PAGE_OF_SESSIONS;
  #drawn = "";

  // `refresh()` asks for another `update`. `onDelete(name)` is called once a session is gone.
  constructor(plan, { refresh, onDelete }) {
    Object.assign(this, { plan, refresh, onDelete });
  }

  // Asks for one more than is shown, to learn whether there are older ones.
  async load() {
    const limit = this.#most + 1;
    const sessions = await api(`/sessions?${new URLSearchParams({ plan: this.plan.name, limit })}`);
    return { sessions, isAll: sessions.length < limit };
  }

  update(sessions, current) {
    const shown = sessions.slice(0, this.#most).map((each) => ({ name: each.name, title: titleOf(each), when: moment(each.updated) }));
    const hasOlder = sessions.length > shown.length;
    if (this.#drawn === (this.#drawn = JSON.stringify([shown, current, hasOlder]))) return;
    const older = button("Older chats", () => ((this.#most += PAGE_OF_SESSIONS), this.refresh()), ".small");
    const last = hasOlder ? el("li", {}, older) : !shown.length && el("li.quiet", {}, "No chats yet");
    const focused = this.node.contains(document.activeElement) && document.activeElement.closest("li").firstChild.hash;
    fill(this.node, shown.map((each) => this.#line(each, current)), last);
    if (focused) [...this.node.querySelectorAll("a")].find((link) => link.hash === focused)?.focus();
  }

  #line({ name, title, when }, current) {
    const about = { href: chatAddress(this.plan, name), title: name, "aria-current": name === current ? "page" : null };
    const remove = button("×", () => this.#delete(name, title).catch(notify), ".small");
    Object.assign(remove, { ariaLabel: `Delete ${title}`, title: "Delete" });
    return el("li", {}, el("a", about, el("span", {}, title), el("small", {}, when)), remove);
  }

  async #delete(name, title) {
    if (!confirm(`Delete the chat “${title}”, with its runs? This can't be undone.`)) return;
    await api(sessionPath(this.plan, name), undefined, { method: "DELETE" });
    this.onDelete(name);
  }
}
