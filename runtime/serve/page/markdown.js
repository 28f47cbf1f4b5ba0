// Markdown as DOM nodes: CommonMark's blocks, and GitHub's tables. Raw HTML stays text, and nothing is ever loaded.

import { el } from "./dom.js";
import { inline } from "./markdown-inline.js";

const DEEPEST = 16;
const FENCE = /^( {0,3})(`{3,}(?=[^`]*$)|~{3,})/;
const INDENTED = /^ {4}/;
const HEADING = /^ {0,3}(#{1,6})(?: (.*)|$)/;
const UNDERLINE = /^ {0,3}(=+|-+) *$/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^ {0,3}(\d{1,9}(?=[.)]))?((?<=\d)[.)]|[-*+])(?: {1,4}(?! )| |$)/;

const sources = new WeakMap();

// To follow a text that grows, pass the node that the last call gave: only the blocks that changed are made again.
export function markdown(text, node = el("div.markdown")) {
  const lines = linesOf(text);
  let old = node.firstChild;
  for (const { make, start, end } of blocks(lines, 0)) {
    const source = lines.slice(start, end).join("\n");
    const made = sources.get(old) === source ? old : make();
    sources.set(made, source);
    if (!old) node.append(made);
    else if (made !== old) old.replaceWith(made);
    old = made.nextSibling;
  }
  while (old?.parentNode) node.lastChild.remove();
  return node;
}

// A tab that indents counts as four spaces, except in fenced code, where it may matter.
function linesOf(text) {
  let isCode = false;
  return text.split(/\r\n?|\n/).map((line) => {
    if (FENCE.test(line)) isCode = !isCode;
    return isCode ? line : line.replace(/^\t+/, (tabs) => "    ".repeat(tabs.length));
  });
}

// Each reader gives nothing if its block doesn't begin at `start`, or else where it ends and how to make it.
function* blocks(lines, depth) {
  const readers = [fenced, indented, heading, rule, ...(depth < DEEPEST ? [quote, list] : []), table, paragraph];
  for (let start = 0; (start = until(lines, start, isFilled)) < lines.length; ) {
    let block;
    readers.some((read) => (block = read(lines, start, depth)));
    yield { start, ...block };
    start = block.end;
  }
}

const inside = (lines, depth) => [...blocks(lines, depth + 1)].map(({ make }) => make());
const isFilled = (line) => /\S/.test(line);
const indentOf = (line) => line.search(/[^ ]|$/);

function until(lines, at, stops) {
  while (at < lines.length && !stops(lines[at], at)) at++;
  return at;
}

// A line that merely begins with a year and a full stop goes on with its paragraph.
function endsParagraph(line) {
  const item = ITEM.exec(line);
  if (item && (item[1] ?? "1") === "1" && isFilled(line.slice(item[0].length))) return true;
  return !isFilled(line) || [FENCE, HEADING, RULE, QUOTE].some((pattern) => pattern.test(line));
}

const code = (lines, indent) =>
  el("pre", { tabIndex: 0 }, el("code", {}, lines.map((line) => line.slice(Math.min(indent, indentOf(line)))).join("\n")));

function fenced(lines, start) {
  const [, indent, fence] = FENCE.exec(lines[start]) ?? [];
  if (!fence) return null;
  const closing = new RegExp(`^ {0,3}${fence[0]}{${fence.length},} *$`);
  const last = until(lines, start + 1, (line) => closing.test(line));
  return { end: last + 1, make: () => code(lines.slice(start + 1, last), indent.length) };
}

function indented(lines, start) {
  if (!INDENTED.test(lines[start])) return null;
  let end = until(lines, start, (line) => isFilled(line) && !INDENTED.test(line));
  while (!isFilled(lines[end - 1])) end--;
  return { end, make: () => code(lines.slice(start, end), 4) };
}

// The page's own headings take the first two levels.
const title = (level, text) => el(`h${Math.min(level + 2, 6)}`, {}, inline(text.trim()));

function heading(lines, start) {
  const [, marks, text = ""] = HEADING.exec(lines[start]) ?? [];
  return marks && { end: start + 1, make: () => title(marks.length, text.replace(/ #+ *$/, "")) };
}

const rule = (lines, start) => RULE.test(lines[start]) && { end: start + 1, make: () => el("hr") };

function quote(lines, start, depth) {
  if (!QUOTE.test(lines[start])) return null;
  const end = until(lines, start, (line) => !QUOTE.test(line) && endsParagraph(line));
  return { end, make: () => el("blockquote", {}, inside(lines.slice(start, end).map((line) => line.replace(QUOTE, "")), depth)) };
}

function list(lines, start, depth) {
  const [, number, mark] = ITEM.exec(lines[start]) ?? [];
  if (!mark) return null;
  const items = [];
  let end = start;
  while (ITEM.exec(lines[end] ?? "")?.[2] === mark && !RULE.test(lines[end])) {
    items.push(item(lines, end));
    end += items.at(-1).length;
  }
  const make = () => el(number ? "ol" : "ul", { start: number }, items.map((own) => el("li", {}, inside(own, depth))));
  return { end, make };
}

// The lines of one item. Models often indent by two under "1. ", so that is enough for a list within it.
function item(lines, start) {
  const [marker] = ITEM.exec(lines[start]);
  const isOwn = (line) => indentOf(line) >= (ITEM.test(line.trimStart()) ? indentOf(marker) + 2 : marker.length);
  const runsOn = (line, at) => isFilled(lines[at - 1]) && !ITEM.test(line) && !endsParagraph(line);
  const end = until(lines, start + 1, (line, at) => isFilled(line) && !isOwn(line) && !runsOn(line, at));
  const rest = lines.slice(start + 1, end).map((line) => line.slice(Math.min(marker.length, indentOf(line))));
  return [lines[start].slice(marker.length), ...rest];
}

const cellsOf = (line) =>
  line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));

function startsTable(lines, at) {
  if (!lines[at].includes("|") || !lines[at + 1]?.includes("|")) return false;
  const rulers = cellsOf(lines[at + 1]);
  return rulers.every((ruler) => /^:?-+:?$/.test(ruler)) && rulers.length === cellsOf(lines[at]).length;
}

function table(lines, start) {
  if (!startsTable(lines, start)) return null;
  const end = until(lines, start + 2, endsParagraph);
  const make = () => {
    const [head, rulers, ...rows] = lines.slice(start, end).map(cellsOf);
    const sides = rulers.map((ruler) => (ruler.endsWith(":") ? (ruler.startsWith(":") ? ".center" : ".right") : ""));
    const row = (tag, cells) => el("tr", {}, cells.map((cell, at) => el(tag + (sides[at] ?? ""), {}, inline(cell))));
    const body = el("tbody", {}, rows.map((cells) => row("td", cells)));
    return el("div.scrolls", { tabIndex: 0 }, el("table", {}, el("thead", {}, row("th", head)), body));
  };
  return { end, make };
}

function paragraph(lines, start) {
  const end = until(lines, start + 1, (line, at) => endsParagraph(line) || UNDERLINE.test(line) || startsTable(lines, at));
  const text = () => lines.slice(start, end).map((line) => line.trim()).join("\n");
  if (!UNDERLINE.test(lines[end] ?? "")) return { end, make: () => el("p", {}, inline(text())) };
  return { end: end + 1, make: () => title(lines[end].includes("=") ? 1 : 2, text()) };
}
