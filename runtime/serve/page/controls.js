// The controls for single values. Each has an `input`, perhaps an `extra` to go with it, and a field's `read`, `save`
// and `restore`. `read` gives undefined for no value.

import { parse } from "./api.js";
import { button, edited, el } from "./dom.js";
import { asText } from "./schema.js";

const INPUT_TYPES = { date: "date", email: "email", uri: "url" };
const FILE = /^data:(\w+\/(\w+))[^,]*;base64,/;

export function controlFor(schema, start, required) {
  if (schema.enum) return choice(schema.enum, start, required);
  if (schema.type === "boolean") return required ? tick(start) : choice([true, false], start, false);
  if (schema.format === "data-url" && (!start || FILE.test(start))) return file(start, required);
  if (schema.type === "string") return text(schema, start, required);
  if (schema.type === "integer" || schema.type === "number") return number(schema, start, required);
  return anything(schema, start, required);
}

// An input changes line endings, so a value that nobody touched is given back as it came.
function entry(input, start, shown, convert) {
  input.value = start === undefined || start === null ? "" : shown;
  const untouched = input.value;
  const read = () => (input.value === untouched ? start : convert(input.value));
  return { input, read, save: () => input.value, restore: (saved) => (input.value = saved ?? untouched) };
}

function choice(options, start, required) {
  const items = options.map((option) => el("option", { value: JSON.stringify(option) }, asText(option)));
  const input = el("select", { required }, el("option", { value: "" }, required ? "Choose…" : ""), items);
  return entry(input, start, JSON.stringify(start), (value) => (value ? parse(value) : undefined));
}

function tick(start) {
  const input = el("input", { type: "checkbox", checked: start === true });
  return { input, read: () => input.checked, save: () => input.checked, restore: (saved) => (input.checked = saved) };
}

function file(start, required) {
  const input = el("input", { type: "file", accept: "image/*,application/pdf", required });
  const extra = button("Remove file", () => (restore({}), input.focus(), edited(input)), ".small.aside");
  let held, loading;
  // The input is given a stand-in for the file, so that it names what will be sent.
  const restore = ({ name, url }) => {
    const [head, type, extension] = FILE.exec(url) ?? [];
    const transfer = new DataTransfer();
    if (head) transfer.items.add(new File([], name ?? `attached.${extension}`, { type }));
    input.files = transfer.files;
    extra.hidden = !head;
    held = head ? { name, url } : {};
  };
  input.onchange = async () => {
    const [chosen] = input.files;
    const url = await (loading = chosen && dataUrlOf(chosen));
    if (chosen !== input.files[0]) return;
    restore({ name: chosen?.name, url });
    edited(input);
  };
  restore({ url: start });
  const read = async () => (input.files.length && (await loading), held.url);
  return { input, extra, read, save: () => held, restore };
}

const dataUrlOf = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Error(`${file.name} can't be read. Choose it again.`));
    reader.readAsDataURL(file);
  });

// A text whose lines all ended in CRLF still has them after an edit.
const withEndingsOf = (start, value) => (/\r\n/.test(start) && !/(?<!\r)\n/.test(start) ? value.replaceAll("\n", "\r\n") : value);

function text(schema, start, required) {
  const type = INPUT_TYPES[schema.format];
  const special = type && el("input", { type, value: start });
  const input = special && special.value === (start ?? "") ? special : el("textarea.line", { rows: 1 });
  input.required = required && start !== "" && (schema.default === undefined || Boolean(type));
  const convert = (value) => (value === "" && !required ? undefined : withEndingsOf(start, value));
  return { ...entry(input, start, start, convert), extra: input !== special && lineBreaker(input) };
}

// A phone has no Shift+Enter.
function lineBreaker(input) {
  const insert = () => (input.setRangeText("\n", input.selectionStart, input.selectionEnd, "end"), edited(input));
  const node = button("New line ⇧↵", insert, ".small.aside.breaker");
  return Object.assign(node, { tabIndex: -1, title: "Shift+Enter", onmousedown: (event) => event.preventDefault() });
}

function number(schema, start, required) {
  const step = schema.type === "integer" ? 1 : "any";
  const input = el("input", { type: "number", step, min: schema.minimum, max: schema.maximum, required });
  const convert = (value) => (/^-?[1-9]\d*$/.test(value) ? parse(value) : Number(value));
  return entry(input, start, JSON.stringify(start), (value) => (value === "" ? undefined : convert(value)));
}

// A value of no one type says whether it is text or JSON. One that was given stays what it was, unless the person
// says otherwise. For a new one, that follows what is typed.
function anything(schema, start, required) {
  const isData = ["object", "array"].includes(schema.type);
  const isText = typeof start === "string";
  const input = el(isData || start ? "textarea.code" : "textarea.code.line", { placeholder: isData ? "JSON" : "Text or JSON" });
  input.required = required && start !== "" && start !== null;
  const kind = el("select.aside", { ariaLabel: "Read as", hidden: isData }, el("option", {}, "Text"), el("option", {}, "JSON"));
  let isSettled = isData || (start ?? null) !== null;
  const first = (kind.value = isText || !isSettled ? "Text" : "JSON");
  const convert = (value) => {
    if (kind.value === "JSON") return value.trim() ? parse(value) : undefined;
    return value === "" && !required ? undefined : withEndingsOf(start, value);
  };
  const typed = entry(input, start, isText ? start : JSON.stringify(start, null, 2), convert);
  const check = () => {
    const fault = faultInJson(input.value);
    if (!isSettled) kind.value = fault ? "Text" : "JSON";
    input.setCustomValidity(kind.value === "JSON" && input.value.trim() ? fault : "");
  };
  input.oninput = check;
  kind.oninput = () => ((isSettled = true), check());
  const read = () => (kind.value === first ? typed.read() : convert(input.value));
  const save = () => [typed.save(), kind.value, isSettled];
  const restore = ([value, ...how]) => (typed.restore(value), ([kind.value, isSettled] = how), check());
  return { input, extra: kind, read, save, restore };
}

function faultInJson(text) {
  try {
    JSON.parse(text);
    return "";
  } catch (error) {
    return `This isn't valid JSON: ${error.message}`;
  }
}
