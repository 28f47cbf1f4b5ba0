// The card of one Call that waits for a person: approve it, with any edits, answer it, or reject it.

import { button, card, el, notify } from "./dom.js";
import { form } from "./form.js";
import { show } from "./value.js";
import { callName } from "./words.js";

export function question(asked, { reply, draft, mayApprove, isOfRow }) {
  const title = asked.kind === "answer" ? asked.text : asked.text.replaceAll("`", "");
  const why = asked.reasoning && el("p.quiet", {}, `The model says: ${asked.reasoning}`);
  const shared = { actions: mayApprove && rejection(reply), draft };
  const body = asked.kind === "answer" ? answer(asked, reply, shared) : mayApprove ? approval(asked, reply, shared) : onlyShown(asked);
  const row = isOfRow && asked.instance && `Row ${asked.instance} · `;
  const node = card(title, el("p.quiet", {}, row, `Call ${callName(asked.call)}`), why, body);
  node.classList.add("asking");
  return node;
}

const answer = ({ value_schema }, reply, shared) =>
  form(value_schema, undefined, { ...shared, name: "Your answer", label: "Answer", submit: (value) => reply("answer", { value }) });

const approval = ({ value_schema, params }, reply, shared) =>
  form({ properties: {}, ...value_schema }, params, { ...shared, label: "Approve", isGuarded: true, submit: (params) => reply("approve", { params }) });

const onlyShown = ({ value_schema, params }) => [show(params, value_schema), el("p.quiet", {}, "It waits for someone who may approve it.")];

function rejection(reply) {
  const reject = button("Reject", () => reply("reject", { reason: reason.value }).catch(notify));
  const reason = el("input", { type: "text", placeholder: "Reason, if you reject it", ariaLabel: "Reason" });
  reason.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    // Neither the browser nor the form may take it for a submit, which approves.
    event.preventDefault();
    event.stopPropagation();
    reject.click();
  };
  return [reject, reason];
}
