// Building elements. Strings only ever become text nodes, so no value can turn into markup.

export function el(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (value === undefined || value === null) continue;
    if (key.includes("-") || key === "role") node.setAttribute(key, value);
    else node[key] = value;
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

// As `fill`, for a row of buttons. The focus stays at the row if the button that had it goes.
export function refill(node, ...children) {
  const hadFocus = node.contains(document.activeElement);
  fill(node, ...children);
  if (hadFocus) focusOn(node);
}

export const button = (label, onclick, kind = "") => el(`button${kind}`, { type: "button", onclick }, label);

// A button for a request, whose failure goes into the notice.
export const action = (label, act) => button(label, () => act().then(() => notify(null), notify));

// Tells a form of a change that wasn't typed.
export const edited = (node) => node.dispatchEvent(new Event("input", { bubbles: true }));

export const card = (title, ...children) =>
  el("section.card", { "aria-label": title }, el("h2", {}, title), children);

export const badge = (status) => el(`span.badge.${status}`, {}, status);

export const dot = (status) => el(`span.dot.${status}`, { role: "img", ariaLabel: status, title: status });

export function notify(error) {
  document.getElementById("notice").textContent = error?.message ?? "";
}

export const link = (hash, isCurrent, ...children) =>
  el("li", {}, el("a", { href: `#${hash}`, "aria-current": isCurrent ? "page" : null }, children));

// For what isn't a control, such as a heading: the keyboard and a screen reader go on from there.
export function focusOn(node, options) {
  if (node.tabIndex < 0) node.tabIndex = -1;
  node.focus(options);
}
