// The page's start, and which screen the address stands for.

import { api } from "./api.js";
import { BatchScreen } from "./batch.js";
import { button, fill, focusOn, link, notify } from "./dom.js";
import { listPlaces, placeAt } from "./places.js";
import { RunScreen } from "./run-screen.js";
import { listRuns } from "./runs.js";
import { PlanScreen } from "./screen.js";
import { signOut, token } from "./signin.js";

let me, plans, screen, runs, nextInput;

const addressOf = (plan) => `plan/${encodeURIComponent(plan.name)}`;

async function route({ takesFocus }) {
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
  runs?.stop();
  if (run !== undefined) notify(null);
  const place = placeAt(hash, plans, me);
  const onStatus = () => runs.refresh();
  screen = place ? place() : run ? new (run.rows ? BatchScreen : RunScreen)(plan, run, { me, onStatus, runAgain }) : new PlanScreen(plan, nextInput);
  runs = listRuns(document.getElementById("runs"), screen.plan, run?.id);
  nextInput = undefined;
  fill(document.getElementById("plans"), plans.map((each) => link(addressOf(each), !place && each === plan, each.name)));
  if (takesFocus) focusOn(document.querySelector("h1"));
}

// By the second click of a double-click, another button may be where the first was: Resume for Cancel, say.
function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("form > .actions button, #heading button")) return;
  event.preventDefault();
  event.stopPropagation();
}

try {
  addEventListener("click", ignoreSecondClick, { capture: true });
  [me, plans] = await Promise.all([api("/me"), api("/plans")]);
  if (token) fill(document.getElementById("caller"), me.name, button("Sign out", signOut, ".small"));
  listPlaces(plans);
  onhashchange = () => route({ takesFocus: true }).catch(notify);
  await route({ takesFocus: false });
} catch (error) {
  notify(error);
}
