// Where a chat's message is written, along with the other fields of the plan's input.

import { newKey } from "./api.js";
import { button, el, fill } from "./dom.js";
import { forget, keep, recall } from "./drafts.js";
import { field } from "./fields.js";
import { complain } from "./form.js";
import { titleOf } from "./words.js";

// Safari ends a composition before its Enter arrives, which then has only this code to tell it by.
const COMPOSING = 229;

const only = (entries, names) => Object.fromEntries(Object.entries(entries).filter(([name]) => names.includes(name)));

export class Composer {
  #box = el("textarea", { rows: 1, ariaLabel: "Message", placeholder: "Write a message" });
  #complaint = el("p.complaint", { role: "alert" });
  #go = el("button.primary", { type: "submit" }, "Send");
  #others = el("details.others", { hidden: true });
  #fields = null;
  #key;
  #isSending = false;
  #isAnswering = false;

  // `send(input, key)` gets an idempotency key. That is kept with the draft, so not even a reload sends one twice.
  constructor(plan, draft, { send, stop }) {
    Object.assign(this, { plan, draft, send });
    this.stop = Object.assign(button("Stop", () => (this.focus(), stop())), { hidden: true });
    const row = el("div.writing", {}, this.#box, this.stop, this.#go);
    this.node = el("form.composer", { noValidate: true }, this.#others, this.#complaint, row);
    this.node.onsubmit = (event) => (event.preventDefault(), this.#submit());
    this.node.oninput = () => ((this.#key = undefined), this.#keep());
    this.#box.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === COMPOSING) return;
      event.preventDefault();
      this.#submit();
    };
    this.#others.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches("input:not([type=file]), .line")) return;
      event.preventDefault();
      this.focus();
    };
    ({ text: this.#box.value = "", key: this.#key } = recall(draft));
    this.#go.disabled = true;
  }

  focus() {
    this.#box.focus({ preventScroll: true });
  }

  set isAnswering(isSo) {
    if (!isSo && document.activeElement === this.stop) this.focus();
    this.#isAnswering = isSo;
    this.stop.hidden = !isSo;
    this.#go.disabled = isSo || !this.#fields;
  }

  // Nothing is sent before this. `last` is the input of the session's latest message, whose other fields carry on.
  begin(last) {
    const { properties = {}, required = [], $defs } = this.plan.input_schema ?? {};
    const names = Object.keys(properties).filter((name) => name !== this.plan.message_field);
    const schema = { type: "object", properties: only(properties, names), required, $defs };
    this.#fields = field("Input", schema, this.plan.input_schema, only(last ?? {}, names), true, true);
    const kept = recall(this.draft);
    if (kept.fields && kept.shape === this.#shape) this.#fields.restore(kept.fields);
    const summary = el("summary", {}, names.map((name) => titleOf(name, properties[name])).join(", "));
    Object.assign(fill(this.#others, summary, this.#fields.node), { hidden: !names.length, open: !last });
    this.isAnswering = this.#isAnswering;
  }

  // Moves the draft, once a new chat has a name.
  keepAs(draft) {
    forget(this.draft);
    this.draft = draft;
    this.#keep();
  }

  get #shape() {
    return JSON.stringify(this.plan.input_schema);
  }

  #keep() {
    const fields = this.#fields && { fields: this.#fields.save(), shape: this.#shape };
    keep(this.draft, { ...recall(this.draft), ...fields, text: this.#box.value, key: this.#key });
  }

  async #submit() {
    const typed = this.#box.value;
    if (this.#isSending || this.#go.disabled || !typed.trim()) return;
    this.#isSending = true;
    this.focus();
    this.node.querySelectorAll(".complaint").forEach((each) => fill(each));
    this.#key ??= newKey();
    this.#keep();
    try {
      const key = this.#key;
      await this.send({ ...(await this.#fields.read()), [this.plan.message_field]: typed.trim() }, key);
      // What was typed meanwhile is the start of the next message.
      if (this.#box.value.startsWith(typed)) this.#box.value = this.#box.value.slice(typed.length);
      this.#key = undefined;
      this.#others.open = false;
      this.#keep();
    } catch (error) {
      this.#complain(error.problems ?? [error]);
    } finally {
      this.#isSending = false;
    }
  }

  #complain(problems) {
    complain(problems, this.#fields, this.#complaint);
    const first = this.#others.querySelector(".complaint:not(:empty)");
    if (!first) return;
    this.#others.open = true;
    first.parentNode.querySelector("input, select, textarea, button")?.focus();
  }
}
