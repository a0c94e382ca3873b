// The Read page: drop files, and see each result as it is ready.
import { Gone, get, post, put, setting, url } from "./api.js";
import { downloadButton } from "./downloads.js";
import { chooser } from "./files.js";
import { jobCard } from "./job.js";
import { ecgList } from "./list.js";
import { forgetRefusals, refuse, rowOf, store, takeIn } from "./store.js";
import { button, confirm, count, dialog, figure, fill, html, icon, link, meter, spinner, toast } from "./ui.js";
import { ecgViewer } from "./viewer.js";

const LIMIT = `Up to ${setting.max_file_bytes / 1e6} MB a file.`;
const STEPS = [
  ["pulse", "See what was read", "The recovered trace lies over the page, beside median beats, measurements and the territory that looks affected."],
  ["draw", "Correct it", "Turn a page, set its layout or scale, rename a lead or redraw a stretch. The prediction follows."],
  ["save", "Keep what you choose", "Nothing leaves this computer, and files that you do not save are deleted when corotrace ends."],
];

export function readPage(review) {
  let [chosen, printing, skipped, sending] = [null, false, [], false];
  // The files that are still to be sent, and the place in the list at which the latest drop begins.
  let [unsent, fresh] = [[], 0];
  const dropped = () => store.rows.filter(({ entry }) => entry.dropped);

  // A second "scan.jpg" may be another patient's, so it goes in a folder of its own.
  function freePrefix(pairs) {
    const topOf = (name) => name.split("/")[0].toLowerCase();
    const taken = new Set([...dropped().filter(({ entry }) => !entry.refused).map(({ entry }) => entry.name), ...unsent.map(({ name }) => name)].map(topOf));
    let prefix = "";
    for (let copy = 2; pairs.some(([name]) => taken.has(topOf(prefix + name))); copy++) prefix = `drop ${copy}/`;
    return prefix;
  }

  function add(pairs) {
    const [prefix, names] = [freePrefix(pairs), new Set(pairs.map(([name]) => name.toLowerCase()))];
    const isCompanion = (name) =>
      name.endsWith(setting.correction_suffix) || (/\.(dat|mat)$/i.test(name) && names.has(name.toLowerCase().replace(/...$/, "hea")));
    const uploads = pairs.map(([name, file]) => ({ name: prefix + name, file, read: !isCompanion(name) }));
    if (!uploads.some(({ read }) => read)) return toast("There is no ECG among these files.", "failed");
    [chosen, fresh, unsent] = [null, dropped().length, unsent.concat(uploads.sort((a, b) => a.read - b.read))];
    update();
    if (!sending) send();
  }

  async function send() {
    for (sending = true; unsent.length; takeIn([])) {
      const upload = unsent[0];
      try {
        const answer = await put("dropped", upload.file, { name: upload.name, read: upload.read });
        if (answer.skipped) skipped.push(upload.name);
        if (answer.entry) takeIn([answer.entry]);
      } catch (error) {
        refuse(upload.name, error instanceof Gone ? "the file could not be sent" : error.message);
      }
      if (unsent[0] === upload) unsent.shift();
    }
    sending = false;
  }

  async function addDemo() {
    printing = true;
    update();
    await post("dropped/demo").finally(() => ((printing = false), update()));
  }

  async function clear() {
    [unsent, skipped, fresh] = [[], [], 0];
    await post("dropped/clear");
    saving.node.hidden = true;
    forgetRefusals();
  }

  async function save() {
    const name = html("input", { id: "save-name", value: await get("free-name/ecgs"), required: true, spellcheck: "false" });
    const problem = html("div", { role: "alert" });
    dialog("Save these ECGs", (close) => html("form", {
      onsubmit: (event) => {
        event.preventDefault();
        post("jobs/save", { name: name.value }).then(() => (close(), saving.watch()), ({ message }) => fill(problem, html("p", { class: "callout failed" }, message)));
      },
    },
    html("p", {}, "The files and their corrections are kept in a new folder, with the tables and a report. To open it again: ", html("code", {}, "corotrace serve FOLDER")),
    html("label", { class: "field" }, html("span", {}, "Folder"), name, html("small", {}, `In ${setting.home}`)),
    problem,
    html("footer", {}, button("Cancel", close), html("button", { class: "button primary" }, "Save"))));
  }

  const list = ecgList("read", "Dropped files", (key) => ((chosen = key), update()));
  const viewer = ecgViewer({ onshown: update });
  const saving = jobCard("save", "Saving the ECGs");
  const [fileInput, folderInput] = [chooser("read-files", add, { multiple: true }), chooser("read-folder", add, { webkitdirectory: true })];
  const [status, keeping, actions] = [html("div", { class: "status" }), html("p", { class: "keeping" }), html("div", { class: "actions" })];
  const position = html("span", { class: "position" });
  const whenRead = [downloadButton("dropped"), button("Save", save, { icon: "save" })];
  const askToClear = () => confirm("Clear the list?", "Files and corrections that were not saved are deleted. Your originals are not touched.", "Clear", clear);

  const welcome = html("div", { class: "welcome" },
    html("section", { class: "dropzone" },
      html("span", { class: "emblem" }, icon("pulse")),
      html("h1", {}, "Drop ECGs here"),
      html("p", {}, "Photos, scans, PDFs or device exports, one at a time or a whole folder."),
      html("div", { class: "actions" },
        button("Choose files", () => fileInput.click(), { icon: "file", kind: "primary large" }),
        button("Choose a folder", () => folderInput.click(), { icon: "folder", kind: "large" })),
      html("p", { class: "demo" }, "Nothing to hand? ", button("Load the demo pages", addDemo, { kind: "plain" })),
      html("p", { class: "caption" }, `JPEG, PNG, HEIC, TIFF, PDF, DICOM, XML, SCP, EDF, WFDB and CSV. ${LIMIT}`)),
    html("ul", { class: "steps" }, STEPS.map(([name, title, text]) => html("li", {}, icon(name), html("h2", {}, title), html("p", {}, text)))));
  const workbench = html("div", { class: "workbench" },
    html("aside", { "aria-label": "Dropped files" },
      html("header", {}, html("h1", {}, "Your files"),
        button("Files", () => fileInput.click(), { icon: "add", "aria-label": "Add files", title: LIMIT }),
        button("Folder", () => folderInput.click(), { icon: "add", "aria-label": "Add a folder", title: LIMIT })),
      status, list.node,
      html("footer", {}, keeping, html("div", { class: "actions" }, whenRead, button("Clear", askToClear, { kind: "plain" })))),
    html("section", { class: "stage" }, html("div", { class: "stage-bar" }, position, actions), html("div", { class: "stage-body" }, saving.node, viewer.node)));
  const node = html("div", { class: "tab" }, fileInput, folderInput, welcome, workbench);

  function showSkipped() {
    dialog("Not read, since they are no ECGs", (close) => [html("pre", { tabindex: 0 }, skipped.join("\n")), html("footer", {}, button("Close", close))]);
  }

  let actionsFor;
  function drawActions() {
    const row = viewer.isCurrent() && !viewer.shown.row.entry.refused ? viewer.shown.row : null;
    if (row === actionsFor) return;
    actionsFor = row;
    fill(actions, row && [
      (row.edited || row.verdict) && link("Correction", url(`api/files/${row.entry.id}/correction`), { icon: "download", download: "", title: "Put it beside the original, and later runs use it" }),
      row.status !== "failed" && link("Signal", url(`api/files/${row.key}/signal`), { icon: "download", download: "" }),
      button("Review and correct", () => review(row.key), { icon: "draw", kind: "primary" }),
    ]);
  }

  function update() {
    if (node.hidden) return;
    const rows = dropped();
    const having = (wanted) => rows.filter((row) => row.status === wanted).length;
    const left = having("waiting") + unsent.length;
    const all = rows.length + unsent.length;
    welcome.hidden = all > 0 || printing || skipped.length > 0;
    workbench.hidden = !welcome.hidden;
    const latest = rows.slice(unsent.length || fresh < rows.length ? fresh : 0);
    const current = ((chosen && rowOf(chosen)) || (latest.find((row) => row.status !== "failed") ?? latest[0]))?.key ?? null;
    list.show(rows, current);
    viewer.open(current);
    position.textContent = list.position();
    drawActions();
    const tallies = ["ok", "check", "failed"].filter(having).map((each) => html("span", { class: `badge ${each}` }, `${figure(having(each))} ${each}`));
    fill(status,
      printing ? html("p", {}, spinner(), "Printing the demo pages") : left ? html("p", {}, spinner(), `${figure(all - left)} of ${figure(all)} read`) : html("p", {}, count(rows.length, "ECG"), html("span", { class: "tallies" }, tallies)),
      left > 0 && meter(1 - left / all, "Files read"),
      skipped.length > 0 && button(`${count(skipped.length, "other file")} skipped`, showSkipped, { kind: "plain" }));
    const unsaved = rows.filter(({ entry }) => entry.unsaved).length;
    keeping.textContent = unsaved ? `${figure(unsaved)} not saved, and deleted when corotrace ends.` : rows.some(({ entry }) => !entry.refused) ? "All saved, and so is each further correction." : "";
    for (const each of whenRead) each.disabled = left > 0 || printing || rows.every(({ entry }) => entry.refused);
  }

  saving.watch();
  return { node, update, drop: add, dropHint: "Drop to read", keys: { j: () => list.step(1), k: () => list.step(-1) } };
}
