// The screens that aren't one plan's form or one run: their links at the side, and their addresses.

import { ChatScreen, canChat } from "./chat.js";
import { el, fill } from "./dom.js";
import { InboxScreen, waitingCount, watchWaiting } from "./inbox.js";
import { SearchScreen } from "./search.js";
import { chatAddress } from "./sessions.js";

const list = document.getElementById("places");

export function listPlaces(plans) {
  const link = (href, ...children) => el("li", {}, el("a", { href }, children));
  const chats = plans.filter(canChat).map((plan) => link(chatAddress(plan), `Chat with ${plan.name}`));
  fill(list, link("#inbox", "Inbox ", waitingCount), link("#search", "Search runs"), chats);
  watchWaiting();
}

// Marks the link that an address belongs to. If it is one of these screens', gives a function that opens it.
export function placeAt(hash, plans, me) {
  for (const link of list.querySelectorAll("a")) link.ariaCurrent = `${hash}/`.startsWith(`${link.hash}/`) ? "page" : null;
  const [kind, name, session] = hash.slice(1).split("/").map(decoded);
  if (kind === "inbox") return () => new InboxScreen(me);
  if (kind === "search") return () => new SearchScreen(name);
  const plan = kind === "chat" && plans.find((each) => each.name === name && canChat(each));
  return plan && (() => new ChatScreen(plan, session, me));
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // It was typed with a bare `%`.
  }
}
