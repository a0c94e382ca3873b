// The tools above a page in review: its turn, corners, layout and scale, and its traces.
import { setting } from "./api.js";
import { askForCorners } from "./corners.js";
import { attachPen } from "./pen.js";
import { button, dialog, fill, html, keepingFocus, select, toast } from "./ui.js";

const SPEEDS = [12.5, 25, 50];
const GAINS = [2.5, 5, 10, 20];
const TOOLS = [["move", "Move", "V"], ["erase", "Erase", "E"], ["draw", "Redraw", "D"]];
const BY_KEYS = "By keyboard: L chooses the lead, arrows move the cross, Space sets a point and Enter ends.";
const HINTS = {
  move: "Double-click to zoom, and drag to move. Click a lead’s name to rename it.",
  erase: `Drag along the stretch to erase. Shift-drag moves the page. ${BY_KEYS}`,
  draw: `Start on the trace, and draw where it should run. Shift-drag moves the page. ${BY_KEYS}`,
};

// `change(action)` sends a correction of the ECG that is open.
export function pageEditor(change) {
  const hand = { tool: "move", trace: null, cursor: null };
  const bar = html("div", { class: "editor", role: "group", "aria-label": "Corrections" });
  const hint = html("p", { class: "caption" });
  let open = null;

  const traceName = (i) => `${open.view.sheet.traces[i].lead}${open.view.editing.page.rhythm[i] ? " rhythm" : ""}`;
  const restate = (page) => change({ do: "restate", page });
  const turn = (by) => open?.view.editing.has_picture && askForCorners(open.row, open.view.editing, by, restate);

  function take(changes) {
    if (!open?.redraw) return;
    Object.assign(hand, changes);
    draw();
    if (changes.tool && changes.tool !== "move") open.figure.focus({ preventScroll: true });
  }

  function rename() {
    if (!open?.redraw) return;
    if (hand.trace == null) return toast("First choose a trace: click it, or press L.");
    const { trace } = hand;
    const { lead } = open.view.sheet.traces[trace];
    dialog(`Which lead is the trace that is now ${traceName(trace)}?`, (close) => [
      html("div", { class: "leads" }, setting.leads.map((label) =>
        button(label, () => (close(), label !== lead && change({ do: "rename", trace, label })), { kind: label === lead ? "primary" : "", autofocus: label === lead }))),
      html("p", { class: "caption" }, "A trace that has that name already takes this one’s."),
      html("footer", {}, button("Cancel", close)),
    ]);
  }

  function statement(label, name, values, unit) {
    const { stated, page } = open.view.editing;
    const found = stated[name] == null && page ? `${page[name]}${unit} (auto)` : "Automatic";
    const options = [["", found], ...[...new Set([...values, stated[name] ?? values[0]])].map((value) => [value, `${value}${unit}`])];
    const state = (text) => restate({ ...stated, [name]: text === "" ? null : unit ? Number(text) : text });
    return html("label", {}, html("span", {}, label), select(options, stated[name], state, { id: `state-${name}`, "aria-label": label, class: stated[name] != null && "stated" }));
  }

  const group = (label, ...controls) => html("div", { class: "tool-group", role: "group", "aria-label": label }, html("span", {}, label), html("div", { class: "joined" }, controls));

  function draw() {
    const { row, view, redraw } = open;
    const traces = redraw ? view.sheet.traces.map((_, i) => [i, traceName(i)]) : [];
    keepingFocus(() => fill(bar,
      view.editing.has_picture && group("Picture",
        button("Turn", () => turn(1), { id: "turn", icon: "right", key: "R" }),
        button("Corners", () => turn(0), { id: "corners", icon: "corners", key: "C" })),
      statement("Layout", "layout", setting.layouts, ""),
      statement("Speed", "mm_per_s", SPEEDS, " mm/s"),
      statement("Gain", "mm_per_mv", GAINS, " mm/mV"),
      redraw && [
        group("Lead",
          select([["", "–"], ...traces], hand.trace, (text) => take({ trace: text ? Number(text) : null, cursor: null }), { id: "trace", "aria-label": "Chosen lead" }),
          button("Rename", rename, { id: "rename", icon: "rename", key: "M" })),
        group("Trace", TOOLS.map(([tool, text, key]) =>
          button(text, () => take({ tool }), { id: `tool-${tool}`, icon: tool, key, "aria-pressed": String(hand.tool === tool) }))),
      ]));
    const discard = row.edited && button("Discard the corrections", () => change({ do: "discard" }), { kind: "plain" });
    fill(hint, html("span", {}, redraw && HINTS[hand.tool]), discard);
    redraw?.();
  }

  // Fits a newly drawn ECG with the tools. The zoom and the hand stay as they were, if it is the same ECG.
  async function dress(drawn, row, view) {
    const before = open?.row.key === row.key ? open : null;
    if (!before) Object.assign(hand, { tool: "move", trace: null, cursor: null });
    const figure = view.editing?.page && drawn.querySelector(".ecg-sheet svg.ecg-paper");
    open = view.editing?.is_page ? { row, view, figure } : null;
    if (!open) return;
    if (figure) {
      figure.id = "page";
      if (hand.trace >= view.sheet.traces.length) hand.trace = null;
      if (before?.figure && before.view.sheet.width_mm === view.sheet.width_mm && before.view.sheet.height_mm === view.sheet.height_mm) {
        for (const side of ["x", "y", "width", "height"]) figure.viewBox.baseVal[side] = before.figure.viewBox.baseVal[side];
        figure.classList.toggle("zoomed", before.figure.classList.contains("zoomed"));
      }
      open.redraw = await attachPen(figure, view.sheet, hand, { onchoose: draw, onrename: rename, onstroke: change });
    }
    draw();
    return () => {
      (drawn.querySelector(".ecg-sheet, .photograph") ?? drawn.appendChild(html("div"))).before(bar);
      if (figure) figure.parentElement.querySelector(":scope > .caption")?.replaceWith(hint);
      else bar.after(hint);
    };
  }

  const stepLead = (by) => {
    const all = open?.redraw && open.view.sheet.traces.length;
    take({ trace: hand.trace == null ? (by > 0 ? 0 : all - 1) : (hand.trace + by + all) % all, cursor: null });
  };
  const keys = { r: () => turn(1), c: () => turn(0), m: rename, l: () => stepLead(1), L: () => stepLead(-1), Escape: () => take({ tool: "move" }) };
  for (const [tool, , key] of TOOLS) keys[key.toLowerCase()] = () => take({ tool });
  return { dress, keys };
}
