// The list of a plan's runs at the side, kept up to date.

import { api } from "./api.js";
import { button, dot, el, fill, link } from "./dom.js";
import { poll } from "./follow.js";
import { moment, spending } from "./words.js";

const PAGE_OF_RUNS = 30;
const MOST_RUNS = 1000;
const PAUSE_MS = { running: 1500, resting: 4000 };

// With no `plan`, it lists those of all. `current` is the id of the run on show, if any. Gives what `poll` does.
export function listRuns(list, plan, current) {
  let limit = PAGE_OF_RUNS;
  let shown = "";
  const showOlder = () => {
    limit = Math.min(3 * limit, MOST_RUNS);
    polling.refresh();
  };
  const polling = poll(async (signal) => {
    const runs = await api(`/runs?${new URLSearchParams({ ...(plan && { plan: plan.name }), limit })}`);
    if (!signal.aborted && shown !== (shown = JSON.stringify([limit, runs]))) {
      const older = runs.length === limit && limit < MOST_RUNS && el("li", {}, button("Older runs", showOlder, ".small"));
      relist(list, runs.map((run) => line(run, current)), older, !runs.length && el("li.quiet", {}, "None yet"));
    }
    return runs.some(({ status }) => status === "running") ? PAUSE_MS.running : PAUSE_MS.resting;
  });
  return polling;
}

const line = ({ id, status, created, summary, usage }, current) =>
  link(
    `run/${id}`,
    id === current,
    dot(status),
    el("span.summary", {}, summary || id),
    el("small", {}, moment(created)),
    el("small", {}, spending(usage)),
  );

// The focus stays on its run, or else at its place in the list.
function relist(list, ...lines) {
  const controls = () => [...list.querySelectorAll("a, button")];
  const focused = document.activeElement;
  const place = controls().indexOf(focused);
  fill(list, lines);
  if (place >= 0) (controls().find(({ hash }) => hash && hash === focused.hash) ?? controls()[place])?.focus({ preventScroll: true });
}
