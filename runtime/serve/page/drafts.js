// What was typed into forms. It is kept for this tab alone, and outlives a reload as far as the browser has room.

import { parse } from "./api.js";

const drafts = new Map();

const slot = (key) => `draft ${location.pathname} ${key}`;
const withoutFiles = (_, value) => (typeof value === "string" && value.startsWith("data:") ? undefined : value);

export const recall = (key) => drafts.get(key) ?? parse(sessionStorage.getItem(slot(key))) ?? {};

export function keep(key, draft) {
  forget(key);
  drafts.set(key, draft);
  for (const replacer of [null, withoutFiles]) {
    try {
      return sessionStorage.setItem(slot(key), JSON.stringify(draft, replacer));
    } catch {
      // The storage is full.
    }
  }
}

export function forget(key) {
  drafts.delete(key);
  sessionStorage.removeItem(slot(key));
}
