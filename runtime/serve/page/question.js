// A Call that waits for a person: approve it, with any edits, answer it, or reject it.

import { button, card, el, notify } from "./dom.js";
import { form } from "./form.js";

export function question(asked, reply, run) {
  const send = (verb, body) => reply(verb, { question: asked.id, ...body });
  const reason = el("input", { type: "text", placeholder: "Reason, if you reject it", ariaLabel: "Reason" });
  reason.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // It would submit the form, and so approve.
    reject.click();
  };
  const reject = button("Reject", () => send("reject", { reason: reason.value }).catch(notify));
  const shared = { actions: [reject, reason], draft: run && `question ${run} ${asked.id}` };
  const schema = { properties: {}, ...asked.value_schema };
  const body =
    asked.kind === "answer"
      ? form(asked.value_schema, undefined, { ...shared, name: "Your answer", label: "Answer", submit: (value) => send("answer", { value }) })
      : form(schema, asked.params, { ...shared, label: "Approve", isGuarded: true, submit: (params) => send("approve", { params }) });
  const title = asked.kind === "answer" ? asked.text : asked.text.replaceAll("`", "");
  const node = card(title, asked.reasoning && el("p.quiet", {}, `The model says: ${asked.reasoning}`), body);
  node.classList.add("asking");
  return node;
}
