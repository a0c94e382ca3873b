// Choosing, erasing and redrawing a trace on the page, by pointer or by keyboard. Lengths are in mm.
import { svg } from "./ui.js";

// A trace has one height at each time, so even an upright stroke advances this much with each point.
const LEAST_ADVANCE_MM = 0.02;
// A shorter drag is a click.
const LEAST_STROKE_MM = 0.3;
const NEARBY_MM = 3;
const KEY_STEP_MM = { plain: 1, shift: 5, alt: 0.2 };
const WAYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function advancing(points) {
  const ordered = points.at(-1).x < points[0].x ? [...points].reverse() : points;
  let x = -Infinity;
  return ordered.map((point) => ({ x: (x = Math.max(point.x, x + LEAST_ADVANCE_MM)), y: point.y }));
}

// `hand` is {tool, trace, cursor}, which outlasts the figure. The callbacks are onchoose(), onrename() and onstroke(action).
export async function attachPen(figure, sheet, hand, { onchoose, onrename, onstroke }) {
  const curves = await corotrace.unpack(sheet);
  const [paths, names] = [".recovered .pen", ".recovered .lead-name"].map((selector) => [...figure.querySelectorAll(selector)]);
  const [band, line, cross] = [svg("rect", { class: "eraser" }), svg("polyline", { class: "stroke" }), svg("path", { class: "cross" })];
  const at = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(figure.getScreenCTM().inverse());
  const on = (type, listener) => figure.addEventListener(type, listener, { capture: true });
  let [points, dragging] = [[], false];
  figure.append(band, line, cross);

  // In a gap, or past its end, a trace is taken to run along its baseline.
  function distance(point, i) {
    const { x_mm: left, zero_mm: zero } = sheet.traces[i];
    const [index, reach] = [Math.round((point.x - left) / sheet.step_mm), Math.round(NEARBY_MM / sheet.step_mm)];
    let least = Math.hypot(Math.max(0, -index, index - curves[i].length) * sheet.step_mm, point.y - zero) + NEARBY_MM;
    for (let k = index - reach; k <= index + reach; k++) {
      least = Math.min(least, Math.hypot((k - index) * sheet.step_mm, point.y - curves[i][k]) || least);
    }
    return least;
  }
  const nearest = (point) => curves.map((_, i) => [distance(point, i), i]).sort(([a], [b]) => a - b)[0][1];

  function draw() {
    const marked = [...points, ...(points.length && hand.cursor ? [hand.cursor] : [])];
    const [from, to] = [marked[0]?.x ?? 0, marked.at(-1)?.x ?? 0];
    const box = { x: Math.min(from, to), width: hand.tool === "erase" ? Math.abs(to - from) : 0, y: (sheet.traces[hand.trace]?.zero_mm ?? 0) - 13, height: 26 };
    Object.entries(box).forEach(([name, value]) => band.setAttribute(name, value));
    line.setAttribute("points", hand.tool === "draw" && marked.length ? advancing(marked).map(({ x, y }) => `${x},${y}`).join(" ") : "");
    cross.setAttribute("d", hand.cursor && hand.tool !== "move" ? `M${hand.cursor.x - 2.5} ${hand.cursor.y}h5m-2.5 -2.5v5` : "");
    figure.dataset.tool = hand.tool;
    paths.forEach((path, i) => [path, names[i]].forEach((node) => node.classList.toggle("held", i === hand.trace)));
  }

  function choose(trace) {
    hand.trace = trace;
    onchoose();
  }

  function finish() {
    const stroke = hand.tool === "draw" ? advancing(points) : [points[0], points.at(-1)];
    points = [];
    if (Math.abs(stroke.at(-1).x - stroke[0].x) < LEAST_STROKE_MM) return draw();
    onstroke({ do: "redraw", trace: hand.trace, x_mm: stroke.map(({ x }) => x), y_mm: hand.tool === "draw" ? stroke.map(({ y }) => y) : null }).then(draw);
  }

  on("pointerdown", (event) => {
    const named = hand.tool === "move" ? names.indexOf(event.target) : -1;
    if (event.button || event.shiftKey) return;
    [hand.cursor, points] = [null, []];
    choose(named < 0 ? nearest(at(event)) : named);
    if (hand.tool === "move" && named < 0) return;
    event.stopImmediatePropagation();
    if (named >= 0) return event.preventDefault(), onrename();
    figure.setPointerCapture(event.pointerId);
    [points, dragging] = [[at(event)], true];
  });
  on("pointermove", (event) => dragging && (points.push(at(event)), draw()));
  on("pointerup", () => dragging && ((dragging = false), finish()));
  on("pointercancel", () => (([points, dragging] = [[], false]), draw()));
  on("keydown", (event) => {
    if (hand.tool === "move" || !(event.key in WAYS || [" ", "Enter"].includes(event.key))) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (hand.trace == null) choose(0);
    const { x, y } = hand.cursor ?? { x: sheet.traces[hand.trace].x_mm, y: sheet.traces[hand.trace].zero_mm };
    const [right, down] = (WAYS[event.key] ?? [0, 0]).map((way) => way * KEY_STEP_MM[event.shiftKey ? "shift" : event.altKey ? "alt" : "plain"]);
    hand.cursor = { x: Math.min(Math.max(x + right, 0), sheet.width_mm), y: Math.min(Math.max(y + down, 0), sheet.height_mm) };
    if (event.key === " " || (event.key === "Enter" && points.length)) points.push(hand.cursor);
    if (event.key === "Enter" && points.length) finish();
    else draw();
  });

  // Call this when the hand has changed.
  return () => ((points = []), draw());
}
