// The report's list of ECGs. Only the rows in sight exist, and an ECG's data is parsed or fetched when it is opened.
(() => {
  "use strict";
  const { html, drawEcg, badge, percent, answerNames } = corotrace;
  const ROW_PX = 38;
  const SPARE_ROWS = 12;
  const MOST_CLASS_COLUMNS = 5;
  const byId = (id) => document.getElementById(id);
  const { model, folder } = JSON.parse(byId("settings").textContent);
  const rows = JSON.parse(byId("rows").textContent).map(([file, status, reason, predicted, probabilities, part], id) =>
    ({ id, file, status, reason, predicted, probabilities, part }));
  const [scroller, list, detail, search] = ["scroller", "list", "ecg", "search"].map(byId);
  const classes = model.classes.length <= MOST_CLASS_COLUMNS ? model.classes : [];
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const columns = [
    ["File", (a, b) => compare(a.file, b.file)],
    ["Status", (a, b) => a.id - b.id],
    ["Result", (a, b) => compare(a.predicted, b.predicted)],
    ...classes.map((name, i) => [name, (a, b) => (b.probabilities[i] ?? -1) - (a.probabilities[i] ?? -1)]),
  ];
  const filters = {};
  let order = { column: 1, sign: 1 };
  let shown = rows;
  let current = null;

  // A page opened from disk may not fetch, but it may load a script. Only the latest part is kept.
  let received = new Map();
  corotrace.receive = (id, view) => received.set(id, view);
  async function viewOf({ id, part }) {
    if (part === null) return {};
    if (part === 0) return JSON.parse(byId(`view-${id}`).textContent);
    if (!received.has(id)) {
      received = new Map();
      const script = html("script", { src: `${folder}/${part}.js` });
      await new Promise((onload, onerror) => document.head.append(Object.assign(script, { onload, onerror })));
      script.remove();
    }
    return received.get(id);
  }

  async function open(row) {
    current = row;
    const top = shown.indexOf(row) * ROW_PX;
    const lowest = top + ROW_PX + list.tHead.offsetHeight - scroller.clientHeight;
    scroller.scrollTop = Math.min(top, Math.max(lowest, scroller.scrollTop));
    drawRows();
    const view = await viewOf(row).catch(() => null);
    if (row !== current) return;
    const drawn = await drawEcg({ ...row, ...view }, model);
    if (!view) drawn.append(html("p", { class: "callout info" }, `To see this ECG, keep the folder ${folder} beside this report.`));
    if (row === current) detail.replaceChildren(drawn);
  }

  function choose(row) {
    location.replace(`#${encodeURIComponent(row.file)}`);
    return open(row);
  }

  function drawRow(row) {
    const cells = classes.map((name, i) => {
      const value = row.probabilities[i];
      const kind = answerNames(row, model).includes(name) ? "num chosen" : "num";
      return html("td", { class: kind }, value == null ? "" : percent(value).replace("%", ""));
    });
    return html(
      "tr",
      { "aria-current": row === current && "true", title: [row.file, row.reason].filter(Boolean).join("\n"), onclick: () => choose(row) },
      html("td", { class: "file" }, html("bdi", {}, row.file)),
      html("td", {}, badge(row.status)),
      row.predicted
        ? [html("td", { class: "result" }, row.predicted), cells]
        : html("td", { class: "muted", colspan: 1 + cells.length }, row.reason),
    );
  }

  function drawRows() {
    const first = Math.max(0, Math.floor(scroller.scrollTop / ROW_PX) - SPARE_ROWS);
    const last = Math.min(shown.length, first + Math.ceil(innerHeight / ROW_PX) + 2 * SPARE_ROWS);
    const spacer = (count) => html("tr", { class: "spacer", "aria-hidden": "true", style: `height: ${count * ROW_PX}px` });
    list.tBodies[0].replaceChildren(spacer(first), ...shown.slice(first, last).map(drawRow), spacer(shown.length - last));
  }

  function arrange() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const passes = (row) =>
      (!filters.status || row.status === filters.status) &&
      (!filters.predicted || answerNames(row, model).includes(filters.predicted)) &&
      words.every((word) => `${row.file} ${row.reason}`.toLowerCase().includes(word));
    shown = rows.filter(passes).sort((a, b) => order.sign * columns[order.column][1](a, b));
    [...list.tHead.rows[0].cells].forEach((cell, i) => {
      const rising = order.sign > 0 === i < 3;
      cell.setAttribute("aria-sort", i !== order.column ? "none" : rising ? "ascending" : "descending");
    });
    const all = rows.length.toLocaleString("en");
    byId("shown").textContent = shown.length < rows.length ? `${shown.length.toLocaleString("en")} of ${all}` : `${all} in all`;
    scroller.scrollTop = 0;
    drawRows();
  }

  function rearrange() {
    arrange();
    if (shown.length) choose(shown[0]);
  }

  function openAddressed() {
    const row = rows.find(({ file }) => `#${encodeURIComponent(file)}` === location.hash) ?? current ?? rows[0];
    if (row !== current) open(row);
  }

  list.style.setProperty("--row", `${ROW_PX}px`);
  list.tHead.append(html("tr", {}, columns.map(([name], column) => {
    const onclick = () => {
      order = { column, sign: order.column === column ? -order.sign : 1 };
      rearrange();
    };
    return html("th", { scope: "col", class: column > 2 && "num", title: column > 2 && `Probability of ${name}, %` }, html("button", { type: "button", onclick }, name));
  })));
  const tallies = document.querySelectorAll(".tally");
  for (const tally of tallies) {
    tally.addEventListener("click", () => {
      if (filters[tally.dataset.field] === tally.value) delete filters[tally.dataset.field];
      else filters[tally.dataset.field] = tally.value;
      tallies.forEach((other) => other.setAttribute("aria-pressed", filters[other.dataset.field] === other.value));
      rearrange();
    });
  }
  search.addEventListener("input", rearrange);
  scroller.addEventListener("scroll", drawRows, { passive: true });
  addEventListener("hashchange", openAddressed);
  addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, ...(event.target !== search && { j: 1, k: -1 }) }[event.key];
    if (!step || rows.length === 1 || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    const next = shown[shown.indexOf(current) + step];
    if (next) choose(next);
  });
  arrange();
  openAddressed();
})();
