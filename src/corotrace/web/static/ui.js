// The small parts that every page uses. Text always goes in as text, never as markup.
export const { html, svg } = corotrace;

const ICONS = {
  accept: "M4 12.5l5 5L20 6.5",
  reject: "M6 6l12 12M18 6L6 18",
  up: "M6 15l6-6 6 6",
  down: "M6 9l6 6 6-6",
  undo: "M9 14L4 9l5-5M4 9h10.5a5.5 5.5 0 010 11H11",
  redo: "M15 14l5-5-5-5M20 9H9.5a5.5 5.5 0 000 11H13",
  add: "M12 5v14M5 12h14",
  folder: "M3 7a2 2 0 012-2h4l2 2.5h8a2 2 0 012 2V17a2 2 0 01-2 2H5a2 2 0 01-2-2z",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  table: "M4 5h16v14H4zM4 10h16M4 14.5h16M10 5v14",
  download: "M12 4v11M7 10.5l5 5 5-5M5 20h14",
  save: "M5 4h11l4 4v12H5zM8.5 4v5h6V4M8.5 20v-6.5h8V20",
  move: "M5 3l14 7.5-6 2-2.5 6.5z",
  erase: "M8 20l-4.5-4.5L14 5l6.5 6.5L12 20zM8.5 10.5L15 17M12 20h8",
  draw: "M4 20l1-4.5L16.5 4l3.5 3.5L8.5 19zM14 6.5l3.5 3.5",
  rename: "M3 12V4h8l10 10-8 8zM7.5 8.5h.01",
  right: "M20 12a8 8 0 11-2.5-5.8L20 8.5M20 3.5v5h-5",
  left: "M4 12a8 8 0 102.5-5.8L4 8.5M4 3.5v5h5",
  corners: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  keys: "M3 6h18v12H3zM7 10h.01M11 10h.01M15 10h2M7.5 14h9",
  open: "M14 4h6v6M20 4l-9 9M18 14v6H4V6h6",
  copy: "M9 9h11v11H9zM15 9V4H4v11h5",
  play: "M7 4.5v15L19.5 12z",
  pulse: "M2 13h5l2-3 3 10 3-16 2.5 9H22",
};

export const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
export const figure = (amount) => amount.toLocaleString("en");
export const count = (amount, noun) => `${figure(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const sentence = (text) => text.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1)).replace(/[^.?]$/, "$&.");
export const spinner = () => html("span", { class: "spinner", "aria-hidden": "true" });
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const fill = (node, ...children) => node.replaceChildren(...html("div", {}, children).childNodes);

let toastTimer;
export function toast(text, kind = "info") {
  const node = document.getElementById("toast");
  fill(node, html("p", { class: kind }, kind === "failed" && icon("reject"), sentence(text)));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(node), kind === "failed" ? 12000 : 3000);
}

// The handler, with whatever goes wrong in it shown to the user.
export const reported = (handler) => async (...given) => {
  try {
    await handler(...given);
  } catch (error) {
    toast(error.message, "failed");
  }
};

// `quiet` shows the icon alone, and `key` is the button's shortcut.
export function button(text, onclick, { icon: name, kind = "", key, quiet, ...attributes } = {}) {
  const title = key ? `${text} (${key})` : quiet && text;
  return html(
    "button",
    { type: "button", class: `button ${kind} ${quiet ? "quiet" : ""}`, onclick: reported(onclick), title, "aria-label": quiet && text, "aria-keyshortcuts": key, ...attributes },
    name && icon(name),
    !quiet && html("span", {}, text),
  );
}

export const link = (text, href, { icon: name, kind = "", ...attributes } = {}) =>
  html("a", { class: `button ${kind}`, href, ...attributes }, name && icon(name), text);

// `options` are pairs of a value and its text.
export function select(options, value, onchange, attributes = {}) {
  const choices = options.map(([each, text]) => html("option", { value: each, selected: String(each) === String(value ?? "") }, text));
  return html("select", { ...attributes, onchange: reported(({ target }) => onchange(target.value)) }, choices);
}

// A bar without a share shows only that something is going on.
export const meter = (share, label) =>
  html("div", { class: `meter ${share == null ? "endless" : ""}`, role: "progressbar", "aria-label": label, "aria-valuenow": share != null && Math.round(100 * share) },
    html("span", { style: share != null && `width: ${100 * share}%` }));

export const table = (head, rows, attributes = {}) =>
  html("table", attributes, html("thead", {}, html("tr", {}, head.map((cell) => html("th", { scope: "col" }, cell)))),
    html("tbody", {}, rows.map((row) => html("tr", {}, row.map((cell) => html("td", {}, cell))))));

// A modal dialog, which is removed when it closes. `content` is given the function that closes it.
export function dialog(title, content, kind = "") {
  const node = html("dialog", { class: kind, "aria-label": title, onclose: () => node.remove() });
  const close = () => node.close();
  fill(node, html("h2", {}, title), content(close));
  document.body.append(node);
  node.showModal();
  return node;
}

export function confirm(title, text, action, onconfirm) {
  dialog(title, (close) => [
    html("p", {}, text),
    html("footer", {}, button("Cancel", close), button(action, () => (close(), onconfirm()), { kind: "primary" })),
  ]);
}

// Redraw something, and leave the keyboard on the control that had it, or on the new one of the same id.
export function keepingFocus(redraw) {
  const before = document.activeElement;
  redraw();
  if (document.activeElement !== before) (before.isConnected ? before : document.getElementById(before.id))?.focus({ preventScroll: true });
}
