// A form made from a schema. A field has `node`, an async `read`, and `find(path)` for placing an error.

import { Refusal } from "./api.js";
import { controlFor } from "./controls.js";
import { button, el, fill } from "./dom.js";
import { isObject, plain } from "./schema.js";
import { show } from "./value.js";
import { titleOf } from "./words.js";

let fieldCount = 0;

export function form(schema, start, { label, submit, actions, name = "Value" }) {
  const top = field(name, schema ?? { type: "object" }, schema, start, Boolean(schema), true);
  const complaint = el("p.complaint", { role: "alert" });
  const go = el("button.primary", { type: "submit" }, label);
  const node = el("form", {}, top.node, complaint, el("div.actions", {}, go, actions));
  node.onsubmit = async (event) => {
    event.preventDefault();
    node.querySelectorAll(".complaint").forEach((each) => fill(each));
    go.disabled = true;
    try {
      await submit(await top.read());
    } catch (error) {
      for (const { message, hint, at } of error instanceof Refusal ? error.problems : [error]) {
        const place = (at?.length && top.find(at)) || complaint;
        place.append(`${message}${hint ? ` (${hint})` : ""} `);
      }
    } finally {
      go.disabled = false;
    }
  };
  node.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) node.requestSubmit();
  };
  return node;
}

function field(name, written, root, start, required, isTop = false) {
  const schema = plain(written, root);
  start = start === undefined ? schema.default : start;
  const isNeeded = required && !schema.isNullable;
  const made = fieldFor(name, schema, root, start, isNeeded, isTop);
  const read = async () => {
    const value = await made.read();
    return value === undefined && required && schema.isNullable ? null : value;
  };
  return { ...made, read };
}

function fieldFor(name, schema, root, start, required, isTop) {
  const complaint = el("p.complaint", { role: "alert", id: `complaint-${++fieldCount}` });
  const about = schema.description && el("p.quiet", {}, schema.description);
  const title = [name, !required && start === undefined && el("span.quiet", {}, " optional")];
  if (schema.readOnly) {
    const node = el("div.field", {}, el("p.label", {}, name), show(start ?? null, schema, root));
    return { node, read: () => start, find: () => null };
  }
  const nested = schema.properties ? record : schema.type === "array" && !schema.prefixItems ? list : null;
  if (nested) {
    const inner = nested(name, schema, root, start, required);
    const node = isTop && schema.properties ? inner.node : el("fieldset", {}, el("legend", {}, title), about, inner.node, complaint);
    return { node, read: inner.read, find: (path) => (path.length && inner.find(path)) || (isTop ? null : complaint) };
  }
  const control = controlFor(schema, start, required);
  control.node.id = `field-${fieldCount}`;
  control.node.setAttribute("aria-describedby", complaint.id);
  const label = el("label", { htmlFor: control.node.id }, title);
  const isTick = control.node.type === "checkbox";
  const parts = isTick ? [el("div.tick", {}, control.node, label), about] : [label, about, control.node];
  return { node: el("div.field", {}, parts, complaint), read: control.read, find: () => complaint };
}

// An object that may be left out is made only on request, which also ends a recursive schema.
function record(name, schema, root, start, required) {
  const node = el("div.fields");
  let fields = null;
  const open = () => {
    const keys = new Set([...Object.keys(schema.properties), ...Object.keys(isObject(start) ? start : {})]);
    fields = new Map([...keys].map((key) => {
      const part = schema.properties[key];
      const given = isObject(start) && Object.hasOwn(start, key) ? start[key] : undefined;
      return [key, field(titleOf(key, part), part, root, given, schema.required?.includes(key) ?? false)];
    }));
    fill(node, [...fields.values()].map((each) => each.node), !required && button(`Remove ${name}`, close, ".small"));
  };
  const close = () => {
    fields = null;
    fill(node, button(`Add ${name}`, () => (open(), focusIn(node)), ".small"));
  };
  (required || isObject(start) ? open : close)();
  const read = async () => {
    if (!fields) return start === null ? null : undefined;
    const entries = await Promise.all([...fields].map(async ([key, each]) => [key, await each.read()]));
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  };
  return { node, read, find: ([key, ...rest]) => fields?.get(key)?.find(rest) };
}

function list(name, schema, root, start, required) {
  const items = [];
  const rows = el("div.fields");
  const add = (value) => {
    const item = field(`${name} item`, schema.items, root, value, true);
    const remove = button("Remove", () => (items.splice(items.indexOf(item), 1), row.remove(), adder.focus()), ".small");
    const row = el("div.item", {}, item.node, remove);
    items.push(item);
    rows.append(row);
    return row;
  };
  const adder = button(`Add to ${name}`, () => focusIn(add()), ".small");
  (Array.isArray(start) ? start : Array.from({ length: required ? (schema.minItems ?? 0) : 0 })).forEach(add);
  const read = () => {
    if (items.length || required || Array.isArray(start)) return Promise.all(items.map((item) => item.read()));
    return start;
  };
  return { node: el("div.fields", {}, rows, adder), read, find: ([index, ...rest]) => items[index]?.find(rest) };
}

const focusIn = (node) => node.querySelector("input, select, textarea")?.focus();
