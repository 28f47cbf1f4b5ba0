// Numbers and times, for people.

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const duration = (seconds) => (seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`);

export const moment = (seconds) =>
  new Date(seconds * 1000).toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });

export function spending({ requests, input_tokens, output_tokens, cost }) {
  if (!requests) return "";
  const price = cost === null ? "cost unknown" : cost && `$${cost.toFixed(cost < 1 ? 4 : 2)}`;
  return [count(requests, "request"), count(input_tokens + output_tokens, "token"), price].filter(Boolean).join(" · ");
}

export function titleOf(key, schema) {
  const words = key.replaceAll("_", " ");
  return schema?.title ?? words.charAt(0).toUpperCase() + words.slice(1);
}

const SUFFIXES = { one: "st", two: "nd", few: "rd", other: "th" };
const ordinals = new Intl.PluralRules("en", { type: "ordinal" });

// Ids and errors count items from 0, and the page's lists from 1. "2nd" can't be taken for the wrong one.
export const nth = (index) => `${(index + 1).toLocaleString("en")}${SUFFIXES[ordinals.select(index + 1)]}`;

export function callName(id) {
  const [, index] = id.match(/\/(\d+)[^/]*$/) ?? [];
  return index ? `${id}, for the ${nth(Number(index))} item` : id;
}

export const complaintOf = ({ message, hint }) => (hint ? `${message} (${hint})` : message);

export function failure({ type, message }, call) {
  const reworded = message.replace(/^item (\d+):/, (_, index) => `the ${nth(Number(index))} item:`);
  return `${type}: ${call?.progress ? reworded : message}`;
}

export const progressOf = ({ total, done, failed }) =>
  `${done.toLocaleString("en")} of ${total.toLocaleString("en")} done${failed ? `, ${failed.toLocaleString("en")} failed` : ""}`;
