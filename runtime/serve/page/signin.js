// The caller's token or key: taken out of the address or asked for, and kept in the browser for this app alone.

import { el } from "./dom.js";

const STORED_AS = `token ${location.pathname}`;
const SENDABLE = /^[ -~]+$/;

const given = new URLSearchParams(location.search).get("token");
if (given !== null) {
  if (SENDABLE.test(given)) localStorage.setItem(STORED_AS, given);
  history.replaceState(null, "", location.pathname + location.hash);
}

export const token = localStorage.getItem(STORED_AS) ?? "";

// All that a tab shows is one caller's, so it starts afresh when another tab signs in or out.
addEventListener("storage", ({ key }) => key === STORED_AS && (sessionStorage.clear(), location.reload()));

export function signOut() {
  localStorage.removeItem(STORED_AS);
  sessionStorage.clear();
  location.replace(location.pathname);
}

let asking;

// Never settles, since signing in reloads the page.
export const signIn = () => (asking ??= new Promise(ask));

function ask() {
  const secret = el("input", { type: "password", id: "secret", required: true, autocomplete: "current-password" });
  const complaint = el("p.complaint", { role: "alert" });
  const form = el(
    "form",
    {},
    el("h2", {}, "Sign in"),
    el("p.quiet", {}, "Enter your key, or the token in the address that agentrun serve printed."),
    el("div.field", {}, el("label", { htmlFor: secret.id }, "Token or key"), secret, complaint),
    el("div.actions", {}, el("button.primary", { type: "submit" }, "Sign in")),
  );
  form.onsubmit = async (event) => {
    event.preventDefault();
    const typed = secret.value.trim();
    if ((complaint.textContent = await faultOf(typed))) return;
    localStorage.setItem(STORED_AS, typed);
    location.reload();
  };
  const dialog = el("dialog", { ariaLabel: "Sign in", onclose: () => dialog.showModal() }, form);
  document.body.appendChild(dialog).showModal();
}

async function faultOf(secret) {
  const wrong = "That token or key is wrong.";
  if (!SENDABLE.test(secret)) return wrong;
  const response = await fetch("api/plans", { headers: { Authorization: `Bearer ${secret}` } }).catch(() => null);
  return response?.ok ? "" : response?.status === 401 ? wrong : "The server can't be reached.";
}
