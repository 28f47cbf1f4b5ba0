// Talking to the server. The token is taken out of the address, and kept for this port alone.

const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.setItem("token", given);
  history.replaceState(null, "", `/${location.hash}`);
}
const token = localStorage.getItem("token") ?? "";

export class Refusal extends Error {
  constructor(problems) {
    super(problems.map(({ message, hint }) => (hint ? `${message} (${hint})` : message)).join("; "));
    this.problems = problems;
  }
}

// A long id must not be rounded on its way through an approval.
export const parse = (text) =>
  JSON.parse(text, (_, value, context) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source)
      ? JSON.rawJSON(context.source)
      : value,
  );

export async function api(path, body) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const request = body === undefined ? { headers } : { headers, method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`/api${path}`, request).catch(() => {
    throw new Error("The server can't be reached. Is agentrun serve still running?");
  });
  const reply = parse(await response.text());
  if (!response.ok) throw new Refusal(reply.problems);
  return reply;
}

// Calls `hear(name, data)` until the run rests. Gives a function that stops it sooner.
export function watch(run, hear, onLoss) {
  const source = new EventSource(`/api/runs/${run}/events?token=${encodeURIComponent(token)}`);
  for (const name of ["call", "turn", "request", "run"]) {
    source.addEventListener(name, (event) => {
      const data = parse(event.data);
      if (name === "run" && data.status !== "running") source.close();
      hear(name, data);
    });
  }
  source.onerror = () => onLoss(new Error("The connection to the server was lost."));
  return () => source.close();
}
