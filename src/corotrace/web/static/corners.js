// The dialog in which a picture is turned and its corners are dragged. It says how the page would read meanwhile.
import { post, url } from "./api.js";
import { button, dialog, fill, html, sentence, spinner, svg } from "./ui.js";

const WHOLE = [[0, 0], [1, 0], [1, 1], [0, 1]];
const NAMES = ["Top left", "Top right", "Bottom right", "Bottom left"];
const WAYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP = { plain: 0.005, shift: 0.04 };
// How long the hand must rest before the page is tried.
const REST_MS = 300;

// `turn` is a first number of clockwise quarter turns. `onapply` is given what is then stated of the page.
export async function askForCorners(row, editing, turn, onapply) {
  const picture = Object.assign(new Image(), { src: url(`api/files/${row.entry.id}/photograph.jpg`) });
  await picture.decode();
  const { naturalWidth: width, naturalHeight: height } = picture;
  const margin = 0.035 * Math.max(width, height);
  let turns = editing.stated.quarter_turns ?? editing.page?.quarter_turns ?? 0;
  let corners = editing.stated.corners ?? WHOLE;
  const size = () => (turns % 2 ? [height, width] : [width, height]);
  const stated = () => ({ ...editing.stated, quarter_turns: turns, corners: String(corners) === String(WHOLE) ? null : corners });

  const trial = html("p", { class: "trial", role: "status" }, "Set the page upright. If the paper is hard to find, drag the corners on to it.");
  let [timer, trying] = [null, false];
  async function tryOut() {
    if (trying || !node.open) return;
    trying = true;
    const tried = JSON.stringify(stated());
    const found = await post(`files/${row.key}/rehearse`, stated()).catch(({ message }) => ({ status: "failed", reason: message }));
    trying = false;
    if (tried !== JSON.stringify(stated())) return tryOut();
    const said = [found.layout && `Reads as ${found.layout}.`, found.reason && sentence(found.reason)];
    fill(trial, corotrace.badge(found.status), html("span", {}, said.filter(Boolean).join(" ")));
  }

  function changed() {
    draw();
    fill(trial, spinner(), "Trying it");
    clearTimeout(timer);
    timer = setTimeout(tryOut, REST_MS);
  }

  function move(i, point) {
    corners = corners.with(i, point.map((share) => Math.min(Math.max(share, 0), 1)));
    changed();
  }

  function rotate(by) {
    for (let done = 0; done < by; done++) corners = [corners[3], ...corners.slice(0, 3)].map(([x, y]) => [1 - y, x]);
    turns = (turns + by) % 4;
    changed();
  }

  const handles = NAMES.map((name, i) => svg("circle", {
    class: "handle", r: 0.55 * margin, tabindex: 0, role: "button", "aria-label": `${name} corner. The arrow keys move it.`,
    onpointerdown: (event) => event.target.setPointerCapture(event.pointerId),
    onpointermove: (event) => {
      if (!event.target.hasPointerCapture(event.pointerId)) return;
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(canvas.getScreenCTM().inverse());
      move(i, [x / size()[0], y / size()[1]]);
    },
    onkeydown: (event) => {
      if (!(event.key in WAYS)) return;
      event.preventDefault();
      move(i, corners[i].map((share, axis) => share + WAYS[event.key][axis] * KEY_STEP[event.shiftKey ? "shift" : "plain"]));
    },
  }));
  const image = svg("image", { href: picture.src, x: -width / 2, y: -height / 2, width, height });
  const [shade, outline] = [svg("path", { class: "shade" }), svg("polygon", { class: "outline" })];
  const canvas = svg("svg", { class: "corners", role: "group", "aria-label": "The picture and its corners" }, image, shade, outline, handles);

  function draw() {
    const [across, down] = size();
    const points = corners.map(([x, y]) => [x * across, y * down]);
    canvas.setAttribute("viewBox", `${-margin} ${-margin} ${across + 2 * margin} ${down + 2 * margin}`);
    image.setAttribute("transform", `translate(${across / 2} ${down / 2}) rotate(${90 * turns})`);
    shade.setAttribute("d", `M0 0H${across}V${down}H0zM${points.join("L")}z`);
    outline.setAttribute("points", points.join(" "));
    handles.forEach((handle, i) => ["cx", "cy"].forEach((name, axis) => handle.setAttribute(name, points[i][axis])));
  }

  const node = dialog("Turn the page, and mark its corners", (close) => [
    canvas,
    trial,
    html("footer", {},
      html("div", { class: "actions" },
        button("Turn left", () => rotate(3), { icon: "left" }),
        button("Turn right", () => rotate(1), { icon: "right", key: "R" }),
        button("Whole picture", () => ((corners = WHOLE), changed()), { icon: "corners" })),
      button("Cancel", close),
      button("Apply", () => (close(), onapply(stated())), { kind: "primary", autofocus: true })),
  ], "wide");
  node.addEventListener("keydown", (event) => event.key === "r" && !event.ctrlKey && !event.metaKey && rotate(1));
  if (turn) rotate(turn);
  else draw();
}
