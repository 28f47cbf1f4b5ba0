// Keeping up with the server by short requests. A browser has six connections to a host for all of its tabs,
// so a tab that held one open, as an event stream does, would starve the others.

import { api } from "./api.js";
import { notify } from "./dom.js";

const PAUSE_MS = { streaming: 80, running: 250, resting: 1000, hidden: 10_000 };

// Calls `look(signal)` again and again, one call at a time. It may give the milliseconds to pause for.
// `refresh()` ends a pause, and `stop()` aborts the signal. A failure is shown until a call succeeds.
export function poll(look) {
  const stopping = new AbortController();
  const { signal } = stopping;
  let wake;
  const refresh = () => wake();
  const repeat = async () => {
    let hasFailed = false;
    while (!signal.aborted) {
      const woken = new Promise((resolve) => (wake = resolve));
      let pause = PAUSE_MS.resting;
      try {
        pause = (await look(signal)) ?? pause;
        if (hasFailed) notify(null);
        hasFailed = false;
      } catch (error) {
        if (!signal.aborted) notify(error);
        hasFailed = true;
      }
      const timer = setTimeout(wake, document.hidden ? PAUSE_MS.hidden : pause);
      await woken;
      clearTimeout(timer);
    }
  };
  document.addEventListener("visibilitychange", refresh, { signal });
  repeat();
  return { refresh, stop: () => stopping.abort() };
}

// Calls `hear(run)` at once and after each change, whoever made it, until it is stopped. Gives what `poll` does.
// `run` has the `state`, `items` (Calls and turns by id), `requests`, and `texts` (the streamed answer by path).
export function follow(id, hear) {
  const run = { state: null, items: new Map(), requests: [], texts: new Map() };
  let since = "";
  return poll(async (signal) => {
    const changes = await api(`/runs/${encodeURIComponent(id)}/changes?${new URLSearchParams({ since })}`);
    if (signal.aborted) return;
    since = changes.cursor;
    if (changes.state) hear(apply(changes, run));
    if (run.state.status !== "running") return PAUSE_MS.resting;
    return changes.texts.length ? PAUSE_MS.streaming : PAUSE_MS.running;
  });
}

function apply({ is_whole, state, calls, turns, requests, texts }, run) {
  if (is_whole) run.texts.clear();
  // A run that has just resumed lists its Calls again one by one, and they shouldn't vanish meanwhile.
  if (is_whole && state.status !== "running") run.items.clear();
  for (const item of [...calls, ...turns]) run.items.set(item.id, item);
  for (const request of requests) run.requests[request.number - 1] = request;
  for (const { path, text } of texts) text ? run.texts.set(path, text) : run.texts.delete(path);
  return Object.assign(run, { state });
}
