// A form made from a schema: sending it, showing what was wrong, and keeping what was typed.

import { Refusal } from "./api.js";
import { button, el, fill } from "./dom.js";
import { forget, keep, recall } from "./drafts.js";
import { field } from "./fields.js";
import { complaintOf } from "./words.js";

// `draft` is the key to keep what is typed under. With `isGuarded`, Enter alone in a field doesn't send the form.
export function form(schema, start, { label, submit, actions, draft, isGuarded = false, name = "Value" }) {
  const shape = JSON.stringify(schema);
  const holder = el("div");
  const complaint = el("p.complaint", { role: "alert" });
  const go = el("button.primary", { type: "submit" }, label);
  const reset = button("Reset", () => (forget(draft), build(), go.focus()));
  const node = el("form", {}, holder, complaint, el("div.actions", {}, go, actions, draft && reset));
  const clearComplaints = () => node.querySelectorAll(".complaint").forEach((each) => fill(each));
  let top;

  function build() {
    const kept = draft ? recall(draft) : {};
    top = field(name, schema ?? { type: "object" }, schema, start ?? kept.start, Boolean(schema), true);
    if (kept.state !== undefined && kept.shape === shape) top.restore(kept.state);
    reset.hidden = !Object.keys(kept).length;
    fill(holder, top.node);
    clearComplaints();
  }

  holder.oninput = () => {
    if (draft) keep(draft, { ...recall(draft), shape, state: top.save() });
    reset.hidden = false;
  };
  node.onsubmit = async (event) => {
    event.preventDefault();
    if (go.disabled) return;
    clearComplaints();
    go.disabled = true;
    const problems = await top.read().then(submit).then(() => [], problemsOf);
    go.disabled = false;
    complain(problems, top, complaint);
    const first = node.querySelector(".complaint:not(:empty)");
    if (first) reveal(first, first === complaint ? go : first.parentNode.querySelector("input, select, textarea, button"));
  };
  node.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing || event.defaultPrevented) return;
    const isForced = event.ctrlKey || event.metaKey;
    if (!isForced && !endsEntry(event)) return;
    event.preventDefault();
    if (isForced || !isGuarded) node.requestSubmit();
  };
  build();
  return node;
}

// Puts each problem under its field, or else in `rest`.
export function complain(problems, fields, rest) {
  for (const problem of problems) (fields.find(problem.at ?? []) ?? rest).append(`${complaintOf(problem)} `);
}

const problemsOf = (error) => (error instanceof Refusal ? error.problems : [error]);

// A text of one line looks like any other input, and so takes Enter as one does.
const endsEntry = ({ target, shiftKey }) =>
  target.matches("input:not([type=file])") || (target.matches(".line") && !shiftKey && !target.value.includes("\n"));

function reveal(complaint, control) {
  control?.focus({ preventScroll: true });
  complaint.scrollIntoView({ block: "center" });
}
