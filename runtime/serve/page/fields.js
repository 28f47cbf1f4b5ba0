// The fields of a form. Each has a `node`, an async `read`, `find(path)` for placing an error, and `save` and
// `restore` for what is typed in it, valid or not. A run gets what the fields show, and nothing else.

import { controlFor } from "./controls.js";
import { button, edited, el, fill } from "./dom.js";
import { isObject, plain } from "./schema.js";
import { show } from "./value.js";
import { titleOf } from "./words.js";

let fieldCount = 0;

export function field(name, written, root, start, required, isTop = false) {
  const schema = plain(written, root);
  // A default comes back if its field is left out, so such a field must always give a value.
  const mustGive = required || (schema.default ?? null) !== null;
  const made = fieldFor(name, schema, root, start === undefined ? schema.default : start, mustGive && !schema.isNullable, isTop);
  const read = async () => {
    const value = await made.read();
    return value === undefined && mustGive && schema.isNullable ? null : value;
  };
  return { ...made, read };
}

function fieldFor(name, schema, root, start, required, isTop) {
  const complaint = el("p.complaint", { role: "alert", id: `complaint-${++fieldCount}` });
  const about = schema.description && el("p.quiet", {}, schema.description);
  const title = [name, !required && el("span.quiet", {}, " optional")];
  if (schema.readOnly) {
    const node = el("div.field", {}, el("p.label", {}, name), show(start ?? null, schema, { root }));
    return { node, read: () => start, find: () => null, save: () => null, restore: () => {} };
  }
  const nested = schema.properties ? record : schema.type === "array" && !schema.prefixItems ? list : null;
  if (nested) {
    const inner = nested(name, schema, root, start, required);
    const node = isTop && schema.properties ? inner.node : el("fieldset", {}, el("legend", {}, title), about, complaint, inner.node);
    return { ...inner, node, find: (path) => (path.length && inner.find(path)) || (isTop ? null : complaint) };
  }
  const { input, extra, ...control } = controlFor(schema, start, required);
  input.id = `field-${fieldCount}`;
  input.setAttribute("aria-describedby", complaint.id);
  const label = el("label", { htmlFor: input.id }, title);
  const parts = input.type === "checkbox" ? [el("div.tick", {}, input, label), about] : [label, about, input];
  const find = (path) => (isTop && !path.length ? null : complaint);
  return { ...control, node: el("div.field", {}, parts, extra, complaint), find };
}

// An object that may be left out is made only on request, which also ends a recursive schema.
function record(name, schema, root, start, required) {
  const node = el("div.fields");
  const act = (label, change) => button(label, () => (change(), focusIn(node), edited(node)), ".small");
  let fields = null;
  const open = () => {
    const keys = new Set([...Object.keys(schema.properties), ...Object.keys(isObject(start) ? start : {})]);
    fields = new Map([...keys].map((key) => {
      const part = schema.properties[key];
      const given = isObject(start) && Object.hasOwn(start, key) ? start[key] : undefined;
      return [key, field(titleOf(key, part), part, root, given, schema.required?.includes(key) ?? false)];
    }));
    fill(node, [...fields.values()].map((each) => each.node), !required && act(`Remove ${name}`, close));
  };
  const close = () => {
    fields = null;
    fill(node, act(`Add ${name}`, open));
  };
  (required || isObject(start) ? open : close)();
  const read = async () => {
    if (!fields) return start === null ? null : undefined;
    const entries = await Promise.all([...fields].map(async ([key, each]) => [key, await each.read()]));
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  };
  const save = () => fields && [...fields].map(([key, each]) => [key, each.save()]);
  const restore = (saved) => {
    (saved ? open : close)();
    for (const [key, state] of saved ?? []) fields.get(key)?.restore(state);
  };
  return { node, read, save, restore, find: ([key, ...rest]) => fields?.get(key)?.find(rest) };
}

function list(name, schema, root, start, required) {
  const given = Array.isArray(start) ? start : [];
  const items = [];
  const rows = el("div.fields");
  // `origin` is the item's place among those given, if it was one.
  const add = (origin = null) => {
    const item = { ...field(`${name} item`, schema.items, root, given[origin], true), origin };
    const remove = () => (items.splice(items.indexOf(item), 1), row.remove(), adder.focus(), edited(rows));
    const row = el("div.item", {}, item.node, button("Remove", remove, ".small"));
    items.push(item);
    rows.append(row);
    return item;
  };
  const adder = button(`Add to ${name}`, () => (focusIn(add().node), edited(rows)), ".small");
  while (items.length < Math.max(given.length, required ? (schema.minItems ?? 0) : 0)) add(items.length);
  const read = () => {
    if (items.length || required) return Promise.all(items.map((item) => item.read()));
    return given.length ? undefined : start;
  };
  const save = () => items.map((item) => [item.origin, item.save()]);
  const restore = (saved) => {
    items.length = 0;
    fill(rows);
    for (const [origin, state] of saved) add(origin).restore(state);
  };
  return { node: el("div.fields", {}, rows, adder), read, save, restore, find: ([index, ...rest]) => items[index]?.find(rest) };
}

const focusIn = (node) => node.querySelector("input, select, textarea, button")?.focus();
