// A list of ECGs of any length. Only the rows in sight exist.
import { figure, fill, html, icon, spinner } from "./ui.js";

const ROW_PX = 56;
const SPARE_ROWS = 6;

export const verdictMark = (verdict) =>
  html("span", { class: `verdict ${verdict}` }, icon(verdict === "accepted" ? "accept" : "reject"), verdict === "accepted" ? "Accepted" : "Rejected");

export function ecgList(name, label, onchoose) {
  let [rows, current] = [[], null];
  const canvas = html("div", { class: "rows" });
  const node = html("div", { id: `${name}-list`, class: "ecg-list", role: "listbox", tabindex: 0, "aria-label": label, onscroll: draw }, canvas);
  const idOf = (key) => `${name}-${key}`;
  const place = () => rows.findIndex((row) => row.key === current);

  function drawRow(row, at) {
    const mark = row.verdict ? verdictMark(row.verdict) : row.status === "waiting" ? spinner() : corotrace.badge(row.status);
    const said = [row.predicted && html("b", {}, row.predicted), row.edited && html("i", {}, "Corrected")];
    const reason = row.status === "waiting" ? "Waiting to be read" : row.status !== "ok" && row.verdict !== "rejected" && row.reason;
    return html(
      "div",
      {
        id: idOf(row.key), class: "row", role: "option", "data-key": row.key, style: `top: ${at * ROW_PX}px; height: ${ROW_PX}px`,
        title: [row.file, row.reason].filter(Boolean).join("\n"),
        "aria-selected": String(row.key === current), "aria-posinset": at + 1, "aria-setsize": rows.length,
      },
      html("span", { class: "name" }, html("bdi", {}, row.file)),
      mark,
      html("span", { class: "said" }, said, reason),
    );
  }

  function draw() {
    const first = Math.max(0, Math.floor(node.scrollTop / ROW_PX) - SPARE_ROWS);
    const inSight = rows.slice(first, first + Math.ceil(innerHeight / ROW_PX) + 2 * SPARE_ROWS);
    canvas.style.height = `${rows.length * ROW_PX}px`;
    fill(canvas, inSight.map((row, i) => drawRow(row, first + i)));
    node.setAttribute("aria-activedescendant", idOf(current));
  }

  function step(by) {
    const next = rows[Math.min(Math.max(place() + by, 0), rows.length - 1)];
    if (next) onchoose(next.key);
  }

  // Rows are replaced as news comes, so a press must not wait for its release on the same element.
  canvas.addEventListener("mousedown", ({ target }) => {
    const key = target.closest(".row")?.dataset.key;
    if (key) requestAnimationFrame(() => (node.focus({ preventScroll: true }), onchoose(key)));
  });
  node.addEventListener("keydown", (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity }[event.key];
    if (!by) return;
    event.preventDefault();
    step(by);
  });

  return {
    node,
    step,
    position: () => (place() < 0 ? "" : `${figure(place() + 1)} of ${figure(rows.length)}`),
    show(newRows, key) {
      const moved = key !== current;
      [rows, current] = [newRows, key];
      draw();
      const top = place() * ROW_PX;
      if (moved && top >= 0) node.scrollTop = Math.min(top, Math.max(top + ROW_PX - node.clientHeight, node.scrollTop));
    },
  };
}
