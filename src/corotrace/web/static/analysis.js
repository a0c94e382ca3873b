// The Study page and the Metrics page: choose sheets, pick columns, check, run, and open the report.
import { get, post, put, setting } from "./api.js";
import { Columns } from "./columns.js";
import { chooser } from "./files.js";
import { drawCommand, drawProblems, drawVerdict } from "./findings.js";
import { Form } from "./form.js";
import { jobCard } from "./job.js";
import { store } from "./store.js";
import { button, confirm, count, figure, fill, html, icon, keepingFocus, meter, reported, select, spinner } from "./ui.js";

// How long typing must rest before the form is checked.
const REST_MS = 250;
const WORDS = {
  study: {
    title: "Run a study", run: "Run the study", job: "Study", settings: "Designs and models",
    about: "Compare classifiers on your own cohort, with folds by patient, and get a report that is ready for a paper.",
    sheets: { cohort: ["Cohort sheet", "A row for each ECG or patient. CSV or Excel."], test: ["Outside test set", "Optional. Laid out as the cohort is."] },
  },
  metrics: {
    title: "Evaluate predictions", run: "Work out the metrics", job: "Metrics", settings: "Settings",
    about: "Turn any model’s table of predictions into the tables, intervals and figures of a paper.",
    sheets: { predictions: ["Predictions", "A label, and predicted or p_CLASS columns."], labels: ["True labels", "Optional. A cohort sheet, matched by file."] },
  },
};
const ANGIOGRAPHY = ["Angiographies", "Optional, if they have a sheet of their own."];

export function analysisPage(command) {
  const words = WORDS[command];
  const ask = (path, body) => post(`analyses/${command}/${path}`, body);
  const form = new Form(command, { redraw: () => (draw(), recheck()), recheck });
  let [choices, check, activity, running, listed, checking, timer] = [null, null, null, false, null, null, null];
  const isSheet = (name) => setting.sheet_suffixes.some((suffix) => name.toLowerCase().endsWith(suffix));

  // Shows `text` while `work` goes on, then takes stock of the sheets and ECGs that there are.
  const busy = reported(async (text, work = async () => {}) => {
    try {
      tell(text);
      await work();
    } finally {
      choices = await get(`analyses/${command}`).catch(() => choices);
      tell(null);
      form.redraw();
    }
  });

  function tell(text, share) {
    activity = text;
    fill(activityLine, text && [html("p", {}, spinner(), text), share != null && meter(share, text)]);
    drawSummary();
  }

  // A sheet that is chosen again after mending keeps the roles of its columns.
  async function use(role, id) {
    const before = form.sheets[role];
    if (!id) return delete form.sheets[role];
    const sheet = new Columns(id, await ask("preview", { sheet: id }));
    if (before && String(before.columns) === String(sheet.columns)) sheet.roles = before.roles;
    else if (role === form.first) Object.assign(form, { whose: "", values: { ...form.values, by: "" } });
    form.sheets[role] = sheet;
  }

  async function upload(place, name, file) {
    await put(`analyses/${command}/${place}`, file, { name }).catch(({ message }) => Promise.reject(new Error(`${name}: ${message}`)));
  }

  const addSheet = (role, [name, file]) => busy(`Reading ${name}`, async () => (await upload("sheets", name, file), use(role, `sheets/${name}`)));

  const addEcgs = (pairs) => busy("Copying", async () => {
    const failures = [];
    for (const [done, [name, file]] of pairs.entries()) {
      tell(`Copying ${figure(done + 1)} of ${count(pairs.length, "file")}`, done / pairs.length);
      await upload("ecgs", name, file).catch((error) => failures.push(error));
    }
    const found = (await get(`analyses/${command}`)).sheets.filter((id) => id.startsWith("ecgs/"));
    if (found.length === 1 && !form.sheets[form.first]) await use(form.first, found[0]);
    if (failures.length) throw failures[0];
  });

  async function drop(pairs) {
    if (running || !pairs.length) return;
    const alone = pairs.filter(([name]) => isSheet(name) && !name.includes("/"));
    const sheet = alone.length === 1 || !form.isStudy ? alone[0] : undefined;
    if (sheet) await addSheet(form.first, sheet);
    if (form.isStudy && pairs.some((pair) => pair !== sheet)) await addEcgs(pairs.filter((pair) => pair !== sheet));
  }

  const addDemo = () => busy("Simulating a cohort", async () => use(form.first, await ask("demo")));
  const startOver = () => busy("Clearing", async () => {
    await ask("clear");
    Object.assign(form, { sheets: {}, values: {}, byStenosis: false, whose: "" });
    output.value = await get(`free-name/${command}`);
  });
  const order = () => ({ ...form.order(), output: output.value.trim() });

  function recheck() {
    const missing = form.sheets[form.first] ? form.missing() : `Choose the ${words.sheets[form.first][0].toLowerCase()} to begin.`;
    check = missing ? { missing } : null;
    drawSummary();
    clearTimeout(timer);
    timer = missing ? null : setTimeout(async function checkNow() {
      const mine = timer;
      await checking;
      if (mine !== timer) return;
      const answer = await (checking = ask("check", order()).catch(({ message }) => ({ error: message })));
      if (mine === timer) (check = answer), drawSummary();
    }, REST_MS);
  }

  async function run(replace) {
    if ((await ask(`run?replace=${replace}`, order())).started) return job.watch();
    confirm("Replace the results?", `${order().output} holds the results of an earlier run. To keep them, name another folder.`, "Replace", () => run(true));
  }

  const job = jobCard(command, words.job, (state) => {
    running = fields.disabled = output.disabled = state === "running";
    if (running) job.node.focus({ preventScroll: true });
    if (running) node.scrollTop = 0;
    if (!running && !choices) busy("Getting ready");
    drawSummary();
  });
  const inputs = Object.fromEntries([...Object.keys(words.sheets), "angiography"].map((role) =>
    [role, chooser(`${command}-${role}-file`, ([pair]) => pair && addSheet(role, pair), { accept: setting.sheet_suffixes.join() })]));
  const folderInput = chooser(`${command}-folder`, addEcgs, { webkitdirectory: true });
  const [activityLine, problems] = [html("div", { class: "status activity", role: "status" }), html("section", { class: "card", hidden: true })];
  const [data, columns, settings] = [0, 1, 2].map(() => html("section", { class: "card step" }));
  const fields = html("fieldset", { class: "form" }, data, columns, problems, settings);
  const [verdict, commandLine] = [html("div", { role: "status" }), html("div", { class: "command" })];
  const output = html("input", { id: `${command}-output`, oninput: recheck, spellcheck: "false" });
  const runButton = button(words.run, () => run(false), { icon: "play", kind: "primary large" });
  const node = html("div", { class: "tab scrolling" }, Object.values(inputs), folderInput,
    html("div", { class: "page" },
      html("header", { class: "masthead" }, html("h1", {}, words.title), html("p", { class: "subtitle" }, words.about)),
      job.node,
      html("div", { class: "analysis" }, fields,
        html("aside", { class: "card summary", "aria-label": "Summary" }, html("h2", {}, "Summary"), verdict,
          html("div", { class: "field" }, html("label", { for: output.id }, "Save the results in"), output, html("small", {}, `A folder in ${setting.home}`)),
          runButton, commandLine))));

  const slot = (name, title, note, filled, ...controls) =>
    html("div", { class: `slot ${filled ? "filled" : ""}` }, icon(filled ? "accept" : name), html("div", {}, html("b", {}, title), html("small", {}, note)), html("div", { class: "actions" }, controls));

  function sheetSlot(role, [title, note]) {
    const [sheet, known] = [form.sheets[role], choices?.sheets ?? []];
    const options = [["", role === form.first ? "Choose…" : "None"], ...known.map((id) => [id, id.replace(/^\w+\//, "")])];
    return slot("table", title, sheet ? count(sheet.count, "row") : note, sheet,
      known.length > 0 && select(options, sheet?.id, (id) => busy("Reading the sheet", () => use(role, id)), { id: `${command}-${role}`, "aria-label": title }),
      button("Choose a file", () => inputs[role].click(), { id: `${command}-${role}-button`, kind: role === form.first && !sheet ? "primary" : "", "aria-label": `Choose a file: ${title}` }));
  }

  function ecgSlot() {
    const note = choices?.ecgs ? count(choices.ecgs, "ECG file")
      : listed ? `The ${count(listed, "ECG")} in Review, with their corrections, unless you choose others.`
      : "The folder of files that the sheet names. A table of clinical columns needs none.";
    return slot("folder", "ECGs", note, choices?.ecgs, button("Choose a folder", () => folderInput.click(), { id: "study-folder-button" }));
  }

  function draw() {
    const [[first, firstWords], [second, secondWords]] = Object.entries(words.sheets);
    const ready = Boolean(choices && form.sheets[first]);
    const head = (number, title, ...rest) => html("header", {}, html("h2", {}, html("span", { class: "number" }, number), title), rest);
    const later = html("p", { class: "muted" }, "These follow once there is a sheet.");
    keepingFocus(() => {
      fill(data,
        head(1, "Data", ready ? button("Start over", startOver, { kind: "plain" }) : form.isStudy && button("Load the demo cohort", addDemo, { kind: "plain" })),
        sheetSlot(first, firstWords), form.isStudy && ecgSlot(), (ready || !form.isStudy) && sheetSlot(second, secondWords), ready && form.derives && sheetSlot("angiography", ANGIOGRAPHY),
        activityLine,
        !ready && html("p", { class: "caption" }, `You can also drop them on this page. Up to ${setting.max_file_bytes / 1e6} MB a file. The copies are deleted when corotrace ends.`));
      fill(columns, head(2, "Columns"), ready ? form.drawColumns(choices) : later);
      fill(settings, head(3, words.settings), ready ? form.drawSettings(choices) : later.cloneNode(true));
      for (const sheet of Object.values(form.sheets)) if (sheet.node) sheet.node.scrollLeft = sheet.scrolled;
    });
  }

  function drawSummary() {
    fill(verdict, drawVerdict(running ? { missing: "The form is locked while the job runs. The other pages stay usable." } : check));
    runButton.disabled = running || Boolean(activity) || !check?.ready;
    // What was found stays in place while the next check runs, so that the page does not jump.
    if (!check) return;
    problems.hidden = !check.problem_count;
    fill(problems, check.problem_count > 0 && drawProblems(check));
    fill(commandLine, check.command && drawCommand(check.command));
  }

  const start = reported(async () => {
    form.redraw();
    output.value = await get(`free-name/${command}`);
    await job.watch();
  });

  function update() {
    if (node.hidden) return;
    const before = listed;
    listed = form.isStudy ? store.rows.filter(({ entry }) => !entry.refused).length : 0;
    if (before === null) start();
    else if (listed !== before && !running) form.redraw();
  }

  return { node, update, drop: reported(drop), dropHint: form.isStudy ? "Drop a sheet, a folder of ECGs, or both" : "Drop a sheet of predictions" };
}
