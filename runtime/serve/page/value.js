// A value, laid out by its schema.

import { el } from "./dom.js";
import { asText, isObject, plain } from "./schema.js";
import { count, titleOf } from "./words.js";

const MOST_ITEMS = 200;
const MOST_CHARACTERS = 50_000;
const IMAGE = /^data:image\/(png|jpeg|gif|webp);base64,/;
const PDF = /^data:application\/pdf;base64,/;

export function show(value, schema, root = schema) {
  schema = plain(schema, root);
  if (Array.isArray(value) && value.length) return list(value, plain(schema.items, root), root);
  if (isObject(value) && Object.keys(value).length) return fields(value, schema, root);
  if (typeof value !== "string" || !value) return el("code", {}, JSON.stringify(value));
  if (IMAGE.test(value)) return el("img", { src: value, alt: "An image" });
  if (PDF.test(value)) return el("a", { href: value, download: "document.pdf" }, "Download the PDF");
  const rest = more(value.length - MOST_CHARACTERS, "character");
  return el(schema.enum ? "span.choice" : "div.text", {}, value.slice(0, MOST_CHARACTERS), rest);
}

const more = (number, noun) => number > 0 && el("p.quiet", {}, `and ${count(number, `more ${noun}`)}`);

function fields(value, schema, root) {
  const keys = [...new Set([...Object.keys(schema.properties ?? {}), ...Object.keys(value)])];
  const rows = keys.filter((key) => Object.hasOwn(value, key)).map((key) => {
    const part = schema.properties?.[key];
    const name = el("dt", { title: part?.description }, part ? titleOf(key, part) : key);
    const isNested = typeof value[key] === "object" && value[key] !== null && Object.keys(value[key]).length > 0;
    return el(isNested ? "div.nested" : "div", {}, name, el("dd", {}, show(value[key], part, root)));
  });
  return el("dl", {}, rows.slice(0, MOST_ITEMS), more(rows.length - MOST_ITEMS, "key"));
}

function list(items, schema, root) {
  const shown = items.slice(0, MOST_ITEMS);
  const rest = more(items.length - MOST_ITEMS, "item");
  const isFlat = (item) => isObject(item) && Object.values(item).every((cell) => asText(cell).length <= 80);
  const keys = shown.every(isFlat) ? [...new Set(shown.flatMap(Object.keys))] : [];
  if (!keys.length || keys.length > 6) {
    return el("div", {}, el("ol", {}, shown.map((item) => el("li", {}, show(item, schema, root)))), rest);
  }
  const part = (key) => schema.properties?.[key];
  const head = el("tr", {}, keys.map((key) => el("th", { scope: "col" }, part(key) ? titleOf(key, part(key)) : key)));
  const cell = (item, key) => el("td", {}, Object.hasOwn(item, key) && show(item[key], part(key), root));
  const rows = shown.map((item) => el("tr", {}, keys.map((key) => cell(item, key))));
  return el("div.scrolls", {}, el("table", {}, head, rows), rest);
}
