// The controls for single values. Each gives `{ node, read }`, and `read` gives undefined for no value.

import { parse } from "./api.js";
import { el } from "./dom.js";
import { asText } from "./schema.js";

const INPUT_TYPES = { date: "date", email: "email", uri: "url" };

export function controlFor(schema, start, required) {
  if (schema.enum) return choice(schema.enum, start, required);
  if (schema.type === "boolean") return required || start !== undefined ? tick(start) : choice([true, false]);
  if (schema.format === "data-url") return file(start, required);
  if (schema.type === "string") return text(schema, start, required);
  if (schema.type === "integer" || schema.type === "number") return number(schema, start, required);
  return anything(schema, start, required);
}

function choice(options, start, required) {
  const items = options.map((option) => el("option", { value: JSON.stringify(option) }, asText(option)));
  const node = el("select", { required }, el("option", { value: "" }, required ? "Choose…" : ""), items);
  node.value = JSON.stringify(start) ?? "";
  return { node, read: () => (node.value ? parse(node.value) : undefined) };
}

function tick(start) {
  const node = el("input", { type: "checkbox", checked: start === true });
  return { node, read: () => node.checked };
}

function file(start, required) {
  const node = el("input", { type: "file", accept: "image/*,application/pdf", required: required && !start });
  const load = (resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror: reject });
    reader.readAsDataURL(node.files[0]);
  };
  return { node, read: () => (node.files.length ? new Promise(load) : start) };
}

// A control changes line endings, so a value that nobody touched is given back as it came.
function typed(node, start, shown, convert) {
  node.value = start === undefined || start === null ? "" : shown;
  const untouched = node.value;
  return { node, read: () => (node.value === untouched ? start : convert(node.value)) };
}

function text(schema, start, required) {
  const type = INPUT_TYPES[schema.format];
  const node = el(type ? "input" : "textarea", { type, required: required && start !== "" });
  return typed(node, start, start, (value) => (value === "" && start === undefined ? undefined : value));
}

function number(schema, start, required) {
  const step = schema.type === "integer" ? 1 : "any";
  const node = el("input", { type: "number", step, min: schema.minimum, max: schema.maximum, required });
  const convert = (value) => (/^-?[1-9]\d*$/.test(value) ? parse(value) : Number(value));
  return typed(node, start, JSON.stringify(start), (value) => (value === "" ? undefined : convert(value)));
}

function anything(schema, start, required) {
  const node = el("textarea.code", { required, placeholder: schema.type ? "JSON" : "Text or JSON" });
  return typed(node, start, JSON.stringify(start, null, 2), (value) => {
    try {
      return value.trim() ? parse(value) : undefined;
    } catch {
      return value; // If it can't be text, the server says what it must be.
    }
  });
}
