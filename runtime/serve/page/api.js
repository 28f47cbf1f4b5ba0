// Talking to the server. Addresses are relative, since the app may be mounted under a prefix.

import { signIn, token } from "./signin.js";
import { complaintOf } from "./words.js";

const PATIENCE_MS = 30_000;

export class Refusal extends Error {
  constructor(problems, status) {
    super(problems.map(complaintOf).join("; "));
    Object.assign(this, { problems, status });
  }
}

// A long id must not be rounded on its way through an approval.
export const parse = (text) =>
  JSON.parse(text, (_, value, context) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source)
      ? JSON.rawJSON(context.source)
      : value,
  );

// Gives the Response, as for a download. `options` are those of `fetch`.
export async function request(path, { headers, ...options } = {}) {
  const sent = { ...options, headers: { Authorization: `Bearer ${token}`, ...headers } };
  const response = await fetch(`api${path}`, sent).catch(() => {
    throw new Error("The server can't be reached. Is agentrun serve still running?");
  });
  if (response.ok) return response;
  if (response.status === 401) await signIn();
  const { problems } = await response.json().catch(() => ({})); // A proxy's own errors aren't JSON.
  throw new Refusal(problems ?? [{ message: `The server answered with status ${response.status}.` }], response.status);
}

// Gets JSON, or posts `body`.
export async function api(path, body, { headers, ...options } = {}) {
  const how = body === undefined ? { signal: AbortSignal.timeout(PATIENCE_MS) } : { method: "POST", body: JSON.stringify(body) };
  const response = await request(path, { ...how, ...options, headers: { "Content-Type": "application/json", ...headers } });
  return parse((await response.text()) || "null");
}

// An idempotency key. `crypto.randomUUID` is missing from a page that is served over plain HTTP.
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// Gives a function that posts to `path`. Sending the same body again, after a reply was lost, starts nothing new.
export function starter(path) {
  let last = null;
  return async (body) => {
    const text = JSON.stringify(body);
    if (last?.text !== text) last = { text, key: newKey() };
    const started = await api(path, body, { headers: { "Idempotency-Key": last.key } });
    last = null;
    return started;
  };
}
