// Taking a value out of the page, whole: to the clipboard, or to a file.

import { button, el, notify } from "./dom.js";
import { asText } from "./schema.js";

const FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/;

export const asJson = (value) => JSON.stringify(value, null, 2);

export const columnsOf = (rows) => [...new Set(rows.flatMap(Object.keys))];

// The byte order mark tells Excel that it is UTF-8.
export function asCsv(rows) {
  const columns = columnsOf(rows);
  const lines = [columns, ...rows.map((row) => columns.map((key) => (Object.hasOwn(row, key) ? row[key] : null)))];
  return `\ufeff${lines.map((line) => `${line.map(cell).join(",")}\r\n`).join("")}`;
}

// A spreadsheet would run a text that begins like a formula, unless an apostrophe comes first.
function cell(value) {
  if (value === null) return "";
  const text = typeof value === "string" && FORMULA.test(value) ? `'${value}` : asText(value);
  return typeof value === "number" ? text : `"${text.replaceAll('"', '""')}"`;
}

// `content` is a text or a Blob.
export function download(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const downloader = (label, name, make) => button(label, () => download(name, make()), ".small");

export function copier(make, label = "Copy") {
  const confirm = () => {
    node.textContent = "Copied";
    setTimeout(() => (node.textContent = label), 1500);
  };
  const node = button(label, () => copy(make()).then(confirm, notify), ".small");
  return node;
}

// `navigator.clipboard` is missing from a page that is served over plain HTTP.
async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  const put = (event) => (event.clipboardData.setData("text/plain", text), event.preventDefault());
  document.addEventListener("copy", put);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", put);
  if (!isCopied) throw new Error("The browser wouldn't copy it. Download it instead.");
}
