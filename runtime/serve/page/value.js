// A value, laid out by its schema. A long one is drawn a part at a time.

import { button, el, fill } from "./dom.js";
import { asCsv, columnsOf, copier, downloader } from "./export.js";
import { markdown } from "./markdown.js";
import { asText, isObject, plain } from "./schema.js";
import { count, titleOf } from "./words.js";

const FIRST_ITEMS = 200;
const FIRST_CHARACTERS = 50_000;
const MOST_COLUMNS = 40;
const LONGEST_CELL = 300;
const LONGEST_LINE = 80;
const IMAGE = /^data:image\/(png|jpeg|gif|webp);base64,/;
const PDF = /^data:application\/pdf;base64,/;
// Without one of these a text is shown as it is, so that `2*3*4` and `__init__.py` keep their marks.
const MARKDOWN = /^(#{1,6} |[-*>] |1\. |```|\|? ?:?-{3,}:? ?\|)|(?<!\w)\*\*[^\s*][^*\n]*\*\*|`[^`\n]+`|\]\((http|mailto)/m;

// With `isRich`, Markdown is rendered, and parts can be taken away, in files named after `name`.
export function show(value, schema, { root = schema, name = "value", isRich = false } = {}) {
  const how = { root, name, isRich };
  schema = plain(schema, root);
  if (Array.isArray(value) && value.length) return list(value, plain(schema.items, root), how);
  if (isObject(value) && Object.keys(value).length) return fields(value, schema, how);
  if (typeof value !== "string" || !value) return el("code", {}, JSON.stringify(value));
  if (IMAGE.test(value)) return el("img", { src: value, alt: "An image" });
  if (PDF.test(value)) return el("a", { href: value, download: "document.pdf" }, "Download the PDF");
  if (schema.enum) return el("span.choice", {}, value);
  return isRich && MARKDOWN.test(value) ? text(value, el("div.markdown"), markdown) : text(value, el("div.text"));
}

export const verbatim = (value) => text(value, el("pre"));

function text(value, node, draw = (part) => fill(node, part)) {
  const rest = pager(value.length, FIRST_CHARACTERS, "character", (_, end) => draw(value.slice(0, end), node));
  return rest ? el("div", {}, node, rest) : node;
}

// Calls `draw(start, end)` for the first part. If there is more, gives a button that doubles what is shown.
function pager(total, first, noun, draw) {
  let shown = Math.min(first, total);
  draw(0, shown);
  if (shown === total) return null;
  const left = () => `and ${count(total - shown, `more ${noun}`)}`;
  const note = el("span.quiet", {}, left());
  const more = () => {
    draw(shown, (shown = Math.min(2 * shown, total)));
    if (shown === total) node.remove();
    else fill(note, left());
  };
  const node = el("div.actions.more", {}, note, button("Show more", more, ".small"));
  return node;
}

const paged = (parent, items, noun, make) =>
  pager(items.length, FIRST_ITEMS, noun, (start, end) => items.slice(start, end).forEach((item) => parent.append(make(item))));

function fields(value, schema, how) {
  const keys = [...new Set([...Object.keys(schema.properties ?? {}), ...Object.keys(value)])];
  const row = (key) => {
    const [part, own] = [schema.properties?.[key], value[key]];
    const isLong = typeof own === "string" && !own.startsWith("data:") && (own.length > LONGEST_LINE || own.includes("\n"));
    const isNested = isLong || ((Array.isArray(own) || isObject(own)) && Object.keys(own).length > 0);
    const copy = isLong && how.isRich && copier(() => own, "Copy text");
    const name = el("dt", { title: part?.description }, part ? titleOf(key, part) : key, copy);
    return el(isNested ? "div.nested" : "div", {}, name, el("dd", {}, show(own, part, { ...how, name: `${how.name}-${key}` })));
  };
  const node = el("dl");
  return el("div", {}, node, paged(node, keys.filter((key) => Object.hasOwn(value, key)), "key", row));
}

function list(items, schema, how) {
  const columns = items.every(isObject) ? columnsOf(items) : [];
  const isFlat = (item) => Object.values(item).every((cell) => asText(cell).length <= (typeof cell === "string" ? LONGEST_CELL : LONGEST_LINE));
  const isTable = columns.length > 0 && columns.length <= MOST_COLUMNS && items.slice(0, FIRST_ITEMS).every(isFlat);
  const csv = how.isRich && columns.length > 0 && downloader("Download CSV", `${how.name}.csv`, () => asCsv(items));
  const tools = csv && el("div.actions.rows", {}, el("span.quiet", {}, count(items.length, "row")), csv);
  if (isTable) return el("div", {}, tools, table(items, columns, schema, how.root));
  const node = el("ol");
  return el("div", {}, tools, node, paged(node, items, "item", (item) => el("li", {}, show(item, schema, how))));
}

function table(items, columns, schema, root) {
  const part = (key) => schema.properties?.[key];
  const head = el("tr", {}, columns.map((key) => el("th", { scope: "col" }, part(key) ? titleOf(key, part(key)) : key)));
  const cell = (item, key) => el("td", {}, Object.hasOwn(item, key) && show(item[key], part(key), { root }));
  const body = el("tbody");
  const rest = paged(body, items, "row", (item) => el("tr", {}, columns.map((key) => cell(item, key))));
  return [el("div.scrolls", { tabIndex: 0 }, el("table", {}, el("thead", {}, head), body)), rest];
}
