// One ECG's result, for the report and the web page. Needs ecg-paper.js and ecg-view.css.
//   element.replaceChildren(await corotrace.drawEcg(result, model))
// result: {file, status, reason, predicted, probabilities: [..], ...Assessment.view}; model: ModelFacts.
(() => {
  "use strict";
  const { html, drawSheet, drawBeats, zoomable } = corotrace;
  const INTERVALS = [
    ["Rate", "heart_rate_bpm", "bpm"],
    ["PR", "pr_ms", "ms"],
    ["QRS", "qrs_ms", "ms"],
    ["QT", "qt_ms", "ms"],
    ["QTc", "qtc_ms", "ms"],
    ["Axis", "axis_deg", "°"],
  ];
  const AMPLITUDES = [["Q", "q"], ["R", "r"], ["S", "s"], ["ST at J", "st_j"], ["ST at J+60", "st_j60"], ["T", "t"]];
  const PARTS = { QRS: "QRS complex", ST: "ST segment", T: "T wave" };
  // A smaller ST shift or Q wave is not written below its beat, unless it drove the prediction.
  const NOTABLE_MV = 0.1;
  const LAYERS = [["both", "Overlay"], ["page", "Page"], ["trace", "Trace"]];
  // Kept from one ECG to the next.
  let layer = "both";
  let amplitudesOpen = false;

  const number = (value, digits = 0) =>
    value == null ? "–" : value.toFixed(digits).replace(/^-(?=[0.]+$)/, "").replace("-", "−");
  const signed = (mv) => `${mv >= 0.005 ? "+" : ""}${number(mv, 2)}`;
  // No model is ever certain.
  const percent = (value) => (value < 0.005 ? "<1%" : value >= 0.995 ? ">99%" : `${number(100 * value)}%`);
  const listed = (words) => (words.length > 1 ? `${words.slice(0, -1).join(", ")} and ${words.at(-1)}` : words[0]);
  const sentence = (text) => text.replace(/^(?!aV[RLF])./, (first) => first.toUpperCase()).replace(/[^.?]$/, "$&.");
  const badge = (status) => html("span", { class: `badge ${status}` }, status);
  const answerNames = ({ predicted }, model) => (model.classes.includes(predicted) ? [predicted] : predicted.split("+"));

  function headline({ predicted }, model) {
    if (!predicted) return "No result";
    if (!model.shipped) return predicted;
    if (predicted === "NOR" || predicted === "OTHER") return model.meanings[predicted];
    return `${listed(predicted.split("+"))} ${predicted.includes("+") ? "territories" : "territory"}`;
  }

  function probabilities(result, model) {
    const rows = model.classes.map((name, i) => {
      const [value, threshold] = [result.probabilities[i], model.shipped ? model.thresholds[name] : undefined];
      const tick = threshold != null && { class: "threshold", style: `left: ${100 * threshold}%`, title: `Threshold ${percent(threshold)}` };
      return html(
        "li",
        { class: answerNames(result, model).includes(name) && "chosen" },
        html("span", { class: "class-name" }, html("b", {}, name), html("small", {}, model.shipped ? model.meanings[name] : "")),
        html("span", { class: "track" }, html("span", { class: "level", style: `width: ${100 * value}%` }), tick && html("span", tick, html("small", {}, percent(threshold)))),
        html("span", { class: "share" }, percent(value)),
      );
    });
    const note = "Each is its own probability. A tick marks its threshold.";
    return html("section", {}, html("h3", {}, "Probabilities"), html("ul", { class: "probabilities" }, rows), model.shipped && html("p", { class: "caption" }, note));
  }

  // Such as "ST segment in V2 and V3; T wave in V4", strongest first, for each class.
  function reasons({ evidence, beats }) {
    const grouped = (parts, key) => [...new Set(parts.map((part) => part[key]))].map((value) => [value, parts.filter((part) => part[key] === value)]);
    return grouped(evidence, "target").map(([target, own]) => {
      const phrases = grouped(own, "part").map(([part, parts]) => `${PARTS[part] ?? part} in ${listed(beats.leads.filter((lead) => parts.some((p) => p.lead === lead)))}`);
      return html("li", {}, html("b", {}, `${target === "OTHER" ? "Not normal" : target}: `), phrases.join("; "));
    });
  }

  function findings(result) {
    const found = result.findings.map((text) => html("li", {}, text));
    return html(
      "section",
      {},
      html("h3", {}, "Measured findings"),
      found.length ? html("ul", { class: "findings" }, found) : html("p", { class: "muted" }, "No ST shift, Q waves or inverted T waves in neighbouring leads. Rate, intervals and axis are in the usual range."),
      result.evidence.length > 0 && [html("h3", {}, "What drove the prediction"), html("ul", { class: "findings evidence" }, reasons(result))],
    );
  }

  const intervals = ({ measurements }) =>
    html("dl", { class: "intervals" }, INTERVALS.map(([label, name, unit]) =>
      html("div", {}, html("dt", {}, label), html("dd", {}, number(measurements[name]), name in measurements && (unit === "°" ? unit : html("small", {}, ` ${unit}`))))));

  function amplitudes({ measurements, beats }) {
    const head = html("tr", {}, html("th", { scope: "col" }, "mV"), beats.leads.map((lead) => html("th", { scope: "col", class: "num" }, lead)));
    const rows = AMPLITUDES.map(([label, name]) =>
      html("tr", {}, html("th", { scope: "row" }, label), beats.leads.map((lead) => html("td", { class: "num" }, number(measurements[`${lead}_${name}_mv`], 2)))));
    return html(
      "details",
      { open: amplitudesOpen, ontoggle: (event) => (amplitudesOpen = event.target.open) },
      html("summary", {}, "Amplitudes in each lead"),
      html("div", { class: "scroll" }, html("table", {}, html("thead", {}, head), html("tbody", {}, rows))),
    );
  }

  async function sheet({ sheet, evidence = [] }) {
    const figure = await drawSheet(sheet, evidence.map((part) => part.lead));
    const zoom = zoomable(figure);
    const button = (text, onclick, label) => html("button", { type: "button", onclick, "aria-label": label }, text);
    const layers = LAYERS.map(([name, text]) => button(text, () => show(name)));
    const show = (name) => {
      layer = figure.dataset.layer = name;
      layers.forEach((choice, i) => choice.setAttribute("aria-pressed", LAYERS[i][0] === name));
    };
    if (sheet.picture) show(layer);
    const tools = html(
      "div",
      { class: "ecg-tools" },
      sheet.picture && html("div", { class: "segments", role: "group", "aria-label": "Layers" }, layers),
      html("div", { class: "segments", role: "group", "aria-label": "Zoom" }, button("−", () => zoom(1 / 1.6), "Zoom out"), button("Fit", () => zoom(0)), button("+", () => zoom(1.6), "Zoom in")),
    );
    const marked = evidence.length ? " Marked leads drove the prediction." : "";
    const title = html("h3", {}, sheet.picture ? "The page, and the trace read from it" : "The recording");
    return html("section", { class: "ecg-sheet" }, html("div", { class: "section-head" }, title, tools), figure, html("p", { class: "caption" }, `${sheet.caption}.${marked} Double-click to zoom, and drag to move.`));
  }

  // The size of each part of a lead's beat that drove the prediction, and of any notable ST shift.
  function sizes({ measurements, evidence }, lead) {
    const mv = (name) => measurements[`${lead}_${name}_mv`];
    const drove = (name) => evidence.some((part) => part.lead === lead && part.part === name);
    const shown = [
      ["Q", mv("q"), drove("QRS") && mv("q") <= -NOTABLE_MV],
      ["R", mv("r"), drove("QRS")],
      ["ST", mv("st_j"), drove("ST") || Math.abs(mv("st_j")) >= NOTABLE_MV],
      ["T", mv("t"), drove("T")],
    ];
    return shown.filter(([, value, wanted]) => wanted && value != null).map(([label, value]) => `${label} ${signed(value)}`);
  }

  async function medianBeats(result) {
    const shaded = result.evidence.length ? " Shaded parts, in a heavy line, drove the prediction." : "";
    return html(
      "section",
      {},
      html("div", { class: "section-head" }, html("h3", {}, "Median beats")),
      await drawBeats(result.beats, result.evidence, (lead) => sizes(result, lead)),
      html("p", { class: "caption" }, `25 mm/s and 10 mm/mV. Figures are in mV, with ST at the J point. Ticks: P onset, QRS onset, J point, end of T.${shaded}`),
      amplitudes(result),
    );
  }

  async function drawEcg(result, model) {
    const { status, reason, predicted, beats } = result;
    const lead = { ok: "", check: "Check this one. ", failed: "" }[status];
    return html(
      "div",
      { class: "ecg" },
      html(
        "header",
        { class: "ecg-head" },
        html("div", {}, html("p", { class: "ecg-file" }, badge(status), html("span", {}, result.file)), html("h2", {}, headline(result, model))),
        beats && intervals(result),
      ),
      reason ? html("p", { class: `callout ${status === "ok" ? "info" : status}` }, html("strong", {}, lead), sentence(reason)) : null,
      predicted ? html("div", { class: "ecg-answer" }, probabilities(result, model), beats && findings(result)) : null,
      result.sheet && (await sheet(result)),
      beats && (await medianBeats(result)),
    );
  }

  Object.assign(corotrace, { drawEcg, badge, percent, answerNames });
})();
