// The lists at the side, and which screen the address stands for.

import { api } from "./api.js";
import { button, el, fill, notify } from "./dom.js";
import { listPlaces, placeAt } from "./places.js";
import { PlanScreen, RunScreen } from "./screen.js";
import { moment, spending } from "./words.js";

const PAGE_OF_RUNS = 30;

let me;
let plans = [];
let screen = null;
let nextInput;

const link = (hash, isCurrent, ...children) =>
  el("li", {}, el("a", { href: `#${hash}`, "aria-current": isCurrent ? "page" : null }, children));

const addressOf = (plan) => `plan/${encodeURIComponent(plan.name)}`;

async function listRuns(limit = PAGE_OF_RUNS) {
  const shown = screen;
  const runs = await api(`/runs?${new URLSearchParams({ ...(shown.plan && { plan: shown.plan.name }), limit })}`);
  if (shown !== screen) return;
  const line = ({ id, status, created, summary, usage }) =>
    link(
      `run/${id}`,
      id === screen.id,
      el(`span.dot.${status}`, { role: "img", ariaLabel: status, title: status }),
      el("span.summary", {}, summary || id),
      el("small", {}, moment(created)),
      el("small", {}, spending(usage)),
    );
  const older = button("Older runs", () => listRuns(Math.min(3 * limit, 1000)).catch(notify), ".small");
  const last = runs.length === limit ? el("li", {}, older) : !runs.length && el("li.quiet", {}, "None yet");
  fill(document.getElementById("runs"), runs.map(line), last);
}

async function route() {
  const hash = location.hash;
  const [, kind, name = ""] = hash.match(/^#(plan|run)\/(.+)/) ?? [];
  const run = kind === "run" && (await api(`/runs/${encodeURIComponent(name)}`).catch(notify));
  if (hash !== location.hash) return;
  const plan = plans.find((each) => (run ? each.name === run.plan : addressOf(each) === hash.slice(1))) ?? plans[0];
  const runAgain = (input) => {
    nextInput = input;
    location.hash = addressOf(plan);
  };
  screen?.close();
  if (run !== undefined) notify(null);
  const onStatus = () => listRuns().catch(notify);
  const place = placeAt(hash, plans, me);
  screen = place ? place() : run ? new RunScreen(plan, run, { onStatus, runAgain }) : new PlanScreen(plan, nextInput);
  nextInput = undefined;
  fill(document.getElementById("plans"), plans.map((each) => link(addressOf(each), !place && each === plan, each.name)));
  await listRuns();
}

try {
  [me, plans] = await Promise.all([api("/me"), api("/plans")]);
  listPlaces(plans);
  onhashchange = () => route().catch(notify);
  await route();
} catch (error) {
  notify(error);
}
