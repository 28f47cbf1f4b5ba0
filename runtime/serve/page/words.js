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
