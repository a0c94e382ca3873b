// The Review page: a queue with the doubtful ECGs first, to accept, reject or correct from the keyboard.
import { post, setting } from "./api.js";
import { downloadButton } from "./downloads.js";
import { pageEditor } from "./editor.js";
import { jobCard } from "./job.js";
import { ecgList, verdictMark } from "./list.js";
import { rowOf, store } from "./store.js";
import { button, dialog, figure, fill, html, icon, link, meter, reported, select, spinner, toast } from "./ui.js";
import { ecgViewer } from "./viewer.js";

const FILTERS = {
  all: ["All", () => true],
  open: ["To review", (row) => !row.verdict],
  doubtful: ["Doubtful", (row) => row.rank < 2],
  accepted: ["Accepted", (row) => row.verdict === "accepted"],
  rejected: ["Rejected", (row) => row.verdict === "rejected"],
  edited: ["Corrected", (row) => row.edited],
};
const SHORTCUTS = [
  ["A", "Accept, and go on"], ["X", "Reject, and go on"], ["J N ↓", "Next"], ["K ↑", "Previous"], ["U", "Withdraw the verdict"],
  ["Z", "Undo"], ["Y", "Redo"], ["R", "Turn the picture"], ["C", "Mark its corners"], ["L", "Choose the next lead"],
  ["M", "Rename that lead"], ["E", "Erase a stretch"], ["D", "Redraw a stretch"], ["V Esc", "Move the page"], ["+ − 0", "Zoom, on the page"],
  ["/", "Find a file"],
];
const MOST_CLASSES_IN_THE_BAR = 5;

export function reviewPage() {
  const { opened, model } = setting;
  let [rows, current, filter, working, prepared] = [[], null, "all", 0, null];
  let turn = Promise.resolve();

  // Changes go one at a time, in the order in which they were made. Resolves to whether this one was saved.
  function send(path, action, before = () => {}) {
    working++;
    update();
    turn = turn.then(async () => {
      try {
        const answer = await post(path, action);
        before(answer);
        await viewer.take(answer);
        return true;
      } catch (error) {
        toast(error.message, "failed");
        return false;
      } finally {
        working--;
        update();
      }
    });
    return turn;
  }

  const change = async (action) => viewer.isCurrent() && send(`files/${current}/change`, action);
  const step = (way) => send(`history/${way}`, {}, ({ entry, number }) => choose(`${entry.id}/${number}`));
  const nextOpen = () => {
    const at = rows.findIndex((row) => row.key === current);
    return [...rows.slice(at + 1), ...rows.slice(0, Math.max(at, 0))].find((row) => !row.verdict);
  };

  // Only what is on the screen can be judged, so a key that is pressed while a page loads does nothing.
  async function judge(verdict) {
    if (working || !viewer.isCurrent()) return;
    if (verdict === "accepted" && !viewer.shown.view.sheet) return toast("Nothing was read from this file. Correct it, or reject it.");
    const judged = current;
    await send(`files/${judged}/change`, { do: "judge", verdict }, () => {
      const next = verdict && current === judged && nextOpen();
      if (next) choose(next.key);
      else if (next === undefined) toast("Every ECG in this list has been reviewed.");
    });
  }

  // Have this page traced, for a quick correction, and the next one, for a quick step.
  function prepare() {
    const { entry } = viewer.shown.row;
    if (prepared === entry.id) return;
    prepared = entry.id;
    const next = nextOpen()?.entry.id;
    post(`files/${entry.id}/prepare`)
      .then(() => next != null && next !== entry.id && prepared === entry.id && post(`files/${next}/prepare?ahead=true`))
      .catch(() => {});
  }

  function onshown() {
    const { file, verdict, status, predicted, reason } = viewer.shown.row;
    spoken.textContent = [file, verdict ?? status, predicted, reason].filter(Boolean).join(", ");
    update();
    prepare();
  }

  function choose(key) {
    current = key;
    update();
  }

  const showShortcuts = () => dialog("Keyboard", (close) => [
    html("dl", { class: "shortcuts" }, SHORTCUTS.map(([keys, meaning]) => html("div", {}, html("dt", {}, keys.split(" ").map((key) => html("kbd", {}, key))), html("dd", {}, meaning)))),
    html("footer", {}, button("Close", close)),
  ]);

  const editor = pageEditor(change);
  const viewer = ecgViewer({ dress: editor.dress, onshown });
  const list = ecgList("review", "The queue, doubtful ECGs first", choose);
  const updating = jobCard("update", "Updating the results", (state) => (updateButton.disabled = state === "running"));
  const updateButton = button("Update the results", async () => (await post("jobs/update"), updating.watch()), { icon: "right" });
  const download = downloadButton("opened");
  const refilter = () => ((current = null), update());
  const search = html("input", { type: "search", placeholder: "Search", "aria-label": "Find a file or a reason", oninput: refilter });
  const [status, position, standing] = [html("div", { class: "status" }), html("span", { class: "position" }), html("div", { class: "standing" })];
  const [undo, redo] = [["Undo", "undo", "Z"], ["Redo", "redo", "Y"]].map(([text, way, key]) => button(text, () => step(way), { icon: way, key, quiet: true }));
  const [reject, accept] = [["Reject", "rejected", "X"], ["Accept", "accepted", "A"]].map(([text, verdict, key]) => {
    const made = button(text, () => judge(verdict), { icon: text.toLowerCase(), kind: text.toLowerCase(), key });
    made.append(html("kbd", { "aria-hidden": "true" }, key));
    return made;
  });
  const spoken = html("span", { class: "unseen", role: "status" });
  const nothing = html("p", { class: "card nothing" }, "No ECG fits this search.");

  const empty = html("div", { class: "welcome" }, html("section", { class: "card empty" },
    html("span", { class: "emblem" }, icon("accept")),
    html("h1", {}, "Nothing to review yet"),
    html("p", {}, "Files that you drop are queued here, with the doubtful ones first. To review an earlier run, start with ", html("code", {}, "corotrace serve FOLDER"), "."),
    link("Read some ECGs", "#read", { kind: "primary large" })));
  const workbench = html("div", { class: "workbench reviewing" },
    html("aside", { "aria-label": "Queue" },
      html("header", {}, html("h1", { title: opened?.folder }, opened?.name ?? "Queue"), button("Keyboard shortcuts", showShortcuts, { icon: "keys", key: "?", quiet: true })),
      status,
      html("div", { class: "finder" }, search, select(Object.entries(FILTERS).map(([name, [text]]) => [name, text]), filter, (name) => ((filter = name), refilter()), { "aria-label": "Show" })),
      list.node,
      html("footer", {},
        html("p", { class: "keeping" }, opened ? "Each correction is saved at once, and later runs use it." : ["Corrections of dropped files are kept once you ", html("a", { href: "#read" }, "save the files"), "."]),
        opened && html("div", { class: "actions" }, opened.can_update ? updateButton : !opened.command && download))),
    html("section", { class: "stage" },
      html("div", { class: "stage-bar" },
        html("div", { class: "joined" }, button("Previous", () => list.step(-1), { icon: "up", key: "K", quiet: true }), button("Next", () => list.step(1), { icon: "down", key: "J", quiet: true })),
        position, standing, spoken,
        html("div", { class: "actions" }, html("div", { class: "joined" }, undo, redo), reject, accept)),
      html("div", { class: "stage-body" }, updating.node, nothing, viewer.node)));
  const node = html("div", { class: "tab" }, empty, workbench);

  function drawStanding(row) {
    const shares = row?.predicted && model.classes.length <= MOST_CLASSES_IN_THE_BAR ? model.classes : [];
    fill(standing,
      row?.verdict && verdictMark(row.verdict),
      shares.map((name, i) => html("span", { class: `share ${corotrace.answerNames(row, model).includes(name) ? "chosen" : ""}` }, `${name} `, html("b", {}, corotrace.percent(row.probabilities[i])))),
      working > 0 && spinner());
  }

  function update() {
    if (node.hidden) return;
    const all = store.rows.filter(({ entry }) => !entry.refused);
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const fits = (row) => FILTERS[filter][1](row) && words.every((word) => `${row.file} ${row.reason}`.toLowerCase().includes(word));
    rows = all.filter((row) => row.key === current || fits(row)).sort((a, b) => a.rank - b.rank);
    if (!current || !rowOf(current)) current = store.opening ? null : (rows.find((row) => !row.verdict) ?? rows[0])?.key ?? null;
    [empty.hidden, workbench.hidden] = [all.length > 0 || store.opening, all.length === 0];
    [nothing.hidden, viewer.node.hidden] = [rows.length > 0, rows.length === 0];
    list.show(rows, current);
    viewer.open(current);

    const [reviewed, waiting] = [all.filter((row) => row.verdict).length, all.filter((row) => row.status === "waiting").length];
    const doubtful = all.filter((row) => !row.verdict && ["check", "failed"].includes(row.status)).length;
    const left = store.opening ? "Looking for corrections" : waiting ? `${figure(waiting)} to read` : doubtful ? `${figure(doubtful)} doubtful left` : "No doubts left";
    fill(status, html("p", {}, `${figure(reviewed)} of ${figure(all.length)} reviewed`, html("span", { class: "muted" }, left)), meter(reviewed / (all.length || 1), "ECGs reviewed"));
    position.textContent = list.position();
    drawStanding(current && rowOf(current));
    node.ariaBusy = String(working > 0);
    [undo.disabled, redo.disabled, download.disabled] = [!store.canUndo, !store.canRedo, waiting > 0];
    accept.ariaDisabled = String(!viewer.isCurrent() || !viewer.shown.view.sheet);
    reject.ariaDisabled = String(!viewer.isCurrent());
  }

  const onScreen = Object.fromEntries(Object.entries(editor.keys).map(([key, act]) => [key, () => viewer.isCurrent() && act()]));
  const [next, previous] = [() => list.step(1), () => list.step(-1)];
  const keys = {
    ...onScreen,
    a: () => judge("accepted"), x: () => judge("rejected"), u: () => judge(null),
    j: next, n: next, ArrowDown: next, k: previous, ArrowUp: previous,
    z: () => step("undo"), "Control+z": () => step("undo"), y: () => step("redo"), "Control+y": () => step("redo"), "Control+Z": () => step("redo"),
    "/": () => search.focus(), "?": showShortcuts,
  };
  search.addEventListener("keydown", (event) => ["Enter", "ArrowDown"].includes(event.key) && (event.preventDefault(), list.node.focus()));
  reported(updating.watch)();
  return { node, update, keys, open: choose };
}
