// The Markdown within a block: code, links and emphasis.

import { el } from "./dom.js";

const MOST_OPEN = 32;
const TOKEN = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~\n])/,
    /(?<!`)(?<ticks>`+)(?!`)(?<code>.*?[^`])\k<ticks>(?!`)/,
    /!?\[(?<label>(?:[^[\]\\]|\\.|\[[^[\]]*\])*)\]\(<?(?<target>(?:[^\s()<>]|\([^\s()]*\))+)>?(?: +"[^"]*")?\)/,
    /<(?<bracketed>(?:https?|mailto):[^\s<>]+)>/,
    /\b(?<bare>https?:\/\/(?:[^\s()<>`]|\([^\s()<>]*\))*(?:[^\s()<>`.,:;!?"'*_~\]]|\([^\s()<>]*\)))/,
    /(?<run>\*+|_+|~~+)/,
  ].map(({ source }) => source).join("|"),
  "gs",
);

export function inline(text, isInLink = false) {
  const parts = [];
  const open = [];
  let at = 0;
  for (const { 0: whole, index, groups } of text.matchAll(TOKEN)) {
    const { escaped, code, label, target, bracketed, bare, run } = groups;
    parts.push(text.slice(at, index));
    at = index + whole.length;
    if (escaped) parts.push(escaped);
    else if (code) parts.push(el("code", {}, code.replaceAll("\n", " ").replace(/^ (.+) $/, "$1")));
    else if (run) emphasize(parts, open, delimiter(run, text[index - 1], text[at]));
    else if (isInLink) parts.push(label || whole);
    else if (target) parts.push(link(target, inline(label || target, true)) ?? whole);
    else parts.push(link(bracketed ?? bare, bracketed ?? bare) ?? whole);
  }
  return [...parts, text.slice(at)];
}

// An image is a link too, since to load it would tell its host whatever a model had put in the address.
function link(href, label) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return null;
  return el("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, label);
}

// Whether a run of marks can open or close emphasis, by CommonMark's rules of flanking.
function delimiter(run, before = " ", after = " ") {
  const isSpace = (character) => /\s/.test(character);
  const isWord = (character) => !/[\s\p{P}\p{S}]/u.test(character);
  const left = !isSpace(after) && (isWord(after) || !isWord(before));
  const right = !isSpace(before) && (isWord(before) || !isWord(after));
  const isText = run.length > 4 || (run[0] === "_" && left && right && isWord(before));
  return { mark: run[0], size: run.length, unused: run.length, opens: left && !isText, closes: right && !isText };
}

// Wraps the parts since each opener that this run closes. What remains of the run is text, and may open in its turn.
function emphasize(parts, open, run) {
  const isAmbiguous = (opener) => (opener.closes || run.opens) && (opener.size + run.size) % 3 === 0 && run.size % 3 !== 0;
  while (run.closes && run.unused) {
    const found = open.findLastIndex((opener) => opener.mark === run.mark && !isAmbiguous(opener));
    if (found < 0) break;
    const opener = open[found];
    const used = Math.min(2, opener.unused, run.unused);
    opener.unused -= used;
    run.unused -= used;
    parts[opener.at] = run.mark.repeat(opener.unused);
    parts.push(el(run.mark === "~" ? "s" : used === 2 ? "strong" : "em", {}, parts.splice(opener.at + 1)));
    open.length = opener.unused ? found + 1 : found;
  }
  if (run.opens && run.unused && open.length < MOST_OPEN) open.push({ ...run, at: parts.length });
  parts.push(run.mark.repeat(run.unused));
}
