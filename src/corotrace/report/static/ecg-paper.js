// ECG paper in SVG, where one unit is one millimetre: a sheet that zooms and pans, and median beats.
// The data is what report/ecg_view.py makes. Text always goes in as text, never as markup.
globalThis.corotrace ??= {};
(() => {
  "use strict";
  const MM_PER_S = 25;
  const MM_PER_MV = 10;
  const GAP = -32768;
  const MAX_ZOOM = 12;
  const BEAT_SHOWN_S = [-0.32, 0.58];
  const BEAT_CELL_MM = 25;
  let patterns = 0;

  function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
      if (typeof value === "function") node.addEventListener(name.slice(2), value);
      else if (name === "style") node.style.cssText = value;
      else if (value !== false && value != null) node.setAttribute(name, value);
    }
    node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
    return node;
  }
  const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
  const svg = (tag, attributes = {}, ...children) =>
    fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

  // The curves of a sheet or of the beats, in mm, with NaN in their gaps.
  async function unpack({ packed, lengths, unit_mm }) {
    const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
    const inflated = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
    const steps = new Int16Array(await new Response(inflated).arrayBuffer());
    for (let i = 1; i < steps.length; i++) steps[i] += steps[i - 1];
    const all = Float32Array.from(steps, (step) => (step === GAP ? NaN : step * unit_mm));
    let end = 0;
    return lengths.map((length) => all.subarray(end, (end += length)));
  }

  function pathOf(heights, left, step) {
    let path = "";
    heights.forEach((y, i) => {
      if (Number.isNaN(y)) return;
      path += `${i && !Number.isNaN(heights[i - 1]) ? "L" : "M"}${(left + i * step).toFixed(2)} ${y.toFixed(2)}`;
    });
    return path;
  }

  function paper(width, height, label) {
    const id = `ecg-grid-${patterns++}`;
    const fine = [1, 2, 3, 4].map((mm) => `M${mm} 0v5M0 ${mm}h5`).join("");
    return svg(
      "svg",
      { class: "ecg-paper", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
      svg(
        "pattern",
        { id, width: 5, height: 5, patternUnits: "userSpaceOnUse" },
        svg("path", { class: "grid-fine", d: fine }),
        svg("path", { class: "grid-bold", d: "M0 0h5v5h-5z" }),
      ),
      svg("rect", { class: "grid", width, height, fill: `url(#${id})` }),
    );
  }

  const pulse = (x, zero) => svg("path", { class: "pen", d: `M${x} ${zero}h1v-${MM_PER_MV}h5v${MM_PER_MV}h1` });

  const leadName = (lead, x, y, marked) => [
    marked && svg("rect", { class: "tag", x: x - 1, y: y - 3.6, width: 2 + lead.length * (lead.startsWith("I") ? 1.1 : 2.3), height: 4.7, rx: 1 }),
    svg("text", { class: marked ? "lead-name stressed" : "lead-name", x, y }, lead),
  ];

  // The page with the recovered trace over it, or a signal on plain paper.
  async function drawSheet(sheet, markedLeads = []) {
    const { width_mm: width, height_mm: height, picture, traces } = sheet;
    const curves = await unpack(sheet);
    const figure = paper(width, height, picture ? "The page, with the recovered trace over it" : "The twelve leads");
    if (picture) figure.append(svg("image", { href: picture, width, height, preserveAspectRatio: "none" }));
    const drawn = traces.map(({ lead, x_mm: x, zero_mm: zero }, i) => [
      svg("path", { class: "pen", d: pathOf(curves[i], x, sheet.step_mm) }),
      leadName(lead, x + 1.5, Math.max(4, zero - 11), markedLeads.includes(lead)),
      !picture && (x === traces[0].x_mm ? pulse(x - 8, zero) : svg("path", { class: "pen", d: `M${x} ${zero - 5}v3m0 4v3` })),
    ]);
    figure.append(svg("g", { class: picture ? "recovered" : "printed" }, drawn));
    return figure;
  }

  // Drag to pan; Ctrl with the wheel, a pinch, a double click or + and - to zoom. Returns zoom(factor).
  function zoomable(figure) {
    const box = figure.viewBox.baseVal;
    const [width, height] = [box.width, box.height];
    const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
    const at = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(figure.getScreenCTM().inverse());
    const move = (x, y) => {
      box.x = clamp(x, 0, width - box.width);
      box.y = clamp(y, 0, height - box.height);
    };
    const zoom = (factor, centre = { x: box.x + box.width / 2, y: box.y + box.height / 2 }) => {
      const scale = clamp(box.width / factor, width / MAX_ZOOM, width) / box.width;
      box.width *= scale;
      box.height *= scale;
      move(centre.x - (centre.x - box.x) * scale, centre.y - (centre.y - box.y) * scale);
      figure.classList.toggle("zoomed", box.width < width * 0.999);
    };
    let grip = null;
    figure.tabIndex = 0;
    figure.addEventListener("dblclick", (event) => zoom(figure.classList.contains("zoomed") ? 0 : 3, at(event)));
    figure.addEventListener("pointerdown", (event) => {
      grip = at(event);
      figure.setPointerCapture(event.pointerId);
    });
    figure.addEventListener("pointermove", (event) => {
      if (grip) move(box.x + grip.x - at(event).x, box.y + grip.y - at(event).y);
    });
    figure.addEventListener("lostpointercapture", () => (grip = null));
    figure.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      zoom(Math.exp(-clamp(event.deltaY, -30, 30) / 100), at(event));
    }, { passive: false });
    figure.addEventListener("keydown", (event) => {
      const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5, 0: 0 }[event.key];
      const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      if (event.ctrlKey || event.metaKey) return;
      if (factor !== undefined) zoom(factor);
      else if (way && figure.classList.contains("zoomed")) move(box.x + (way[0] * box.width) / 8, box.y + (way[1] * box.height) / 8);
      else return;
      event.preventDefault();
      event.stopPropagation();
    });
    return zoom;
  }

  // Limb leads above and chest leads below, each row as tall as its complexes need, with the evidence marked.
  // notes(lead) gives up to four short texts that stand below a lead's beat.
  async function drawBeats(beats, evidence, notes) {
    const index = (time) => Math.round((time - beats.start_s) / beats.step_s);
    const curves = (await unpack(beats)).map((curve) => curve.subarray(...BEAT_SHOWN_S.map(index)));
    const upToGrid = (mm) => 5 * Math.ceil(mm / 5);
    const step = beats.step_s * MM_PER_S;
    const drawn = [];
    let top = 0;
    for (const first of [0, 6]) {
      const known = curves.slice(first, first + 6).flatMap((curve) => [...curve].filter(Number.isFinite));
      const zero = top + upToGrid(Math.max(MM_PER_MV, ...known) + 3);
      const bottom = zero + upToGrid(Math.max(3, -Math.min(0, ...known)) + 4);
      drawn.push(pulse(1.5, zero));
      for (let column = 0; column < 6; column++) {
        const lead = beats.leads[first + column];
        const heights = curves[first + column].map((mm) => zero - mm);
        const left = 10 + column * BEAT_CELL_MM;
        const x = (time) => left + (time - BEAT_SHOWN_S[0]) * MM_PER_S;
        const marks = evidence.filter((part) => part.lead === lead);
        const recorded = heights.some(Number.isFinite);
        for (const part of marks) {
          const [start, end] = [part.start_s, part.end_s].map((time) => Math.min(Math.max(time, BEAT_SHOWN_S[0]), BEAT_SHOWN_S[1]));
          const band = { class: "band", x: x(start), y: top + 1, width: x(end) - x(start), height: bottom - top - 4.5, rx: 0.5 };
          drawn.push(svg("rect", { ...band, "fill-opacity": 0.09 + 0.17 * part.weight }, svg("title", {}, `${part.part} in ${lead}, for ${part.target}`)));
        }
        const ticks = ["p_onset_s", "qrs_onset_s", "qrs_offset_s", "t_offset_s"].filter((name) => name in beats.waves);
        drawn.push(
          recorded && svg("path", { class: "wave-mark", d: ticks.map((name) => `M${x(beats.waves[name])} ${zero + 1}v2`).join("") }),
          svg("path", { class: "pen", d: pathOf(heights, left, step) }),
          marks.map((part) => {
            const [from, to] = [part.start_s, part.end_s].map((time) => Math.max(0, index(time) - index(BEAT_SHOWN_S[0])));
            return svg("path", { class: "pen stressed", d: pathOf(heights.subarray(from, to + 1), left + from * step, step) });
          }),
          svg("text", { class: marks.length ? "lead-name stressed" : "lead-name", x: left + 0.8, y: top + 3.8 }, lead),
          [0, 2].map((from) => svg("text", { class: "note", x: left + 0.8, y: bottom - 1.2 - 1.25 * from }, notes(lead).slice(from, from + 2).join(", "))),
          !recorded && svg("text", { class: "absent", x: left + 3, y: zero }, "not recorded"),
        );
      }
      top = bottom;
    }
    return fill(paper(10 + 6 * BEAT_CELL_MM, top, "The median beat of each lead"), { class: "ecg-paper beats" }, drawn);
  }

  Object.assign(corotrace, { html, svg, unpack, drawSheet, drawBeats, zoomable });
})();
