// The list of a caller's sessions with one plan, beside its chat.

import { api } from "./api.js";
import { button, el, fill, notify } from "./dom.js";
import { moment } from "./words.js";

const PAGE_OF_SESSIONS = 20;
const LONGEST_TITLE = 80;
const MADE_UP_NAME = /^chat-[0-9a-f]{8}$/;

const titles = new Map();

export const newSessionName = () => `chat-${crypto.getRandomValues(new Uint32Array(1))[0].toString(16).padStart(8, "0")}`;

export const chatAddress = (plan, ...session) => `#chat/${[plan.name, ...session].map(encodeURIComponent).join("/")}`;

export const sessionPath = (plan, name) => `/sessions/${encodeURIComponent(plan.name)}/${encodeURIComponent(name)}`;

// A name that nobody chose says nothing, so such a session goes by its first message.
async function titleOf(plan, { name, created }) {
  if (!MADE_UP_NAME.test(name)) return name;
  const key = `${name} ${created}`;
  if (!titles.has(key)) {
    const first = (await api(sessionPath(plan, name)).catch(() => []))[0]?.input[plan.message_field];
    if (typeof first === "string") titles.set(key, first.slice(0, LONGEST_TITLE));
  }
  return titles.get(key) ?? name;
}

export class SessionList {
  node = el("ul.sessions", { ariaLabel: "Chats" });
  #most = PAGE_OF_SESSIONS;
  #drawn = "";

  // `refresh()` asks for another `update`. `onDelete(name)` is called once a session is gone.
  constructor(plan, { refresh, onDelete }) {
    Object.assign(this, { plan, refresh, onDelete });
  }

  async update(sessions, current) {
    const titled = async (each) => ({ name: each.name, title: await titleOf(this.plan, each), when: moment(each.updated) });
    const shown = await Promise.all(sessions.slice(0, this.#most).map(titled));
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
