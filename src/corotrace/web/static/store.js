// What the server has listed, kept up to date. A row is one ECG, or a file that is still to be read.
import { get } from "./api.js";
import { pause } from "./ui.js";

// While thousands of files are being read, news is gathered for this long.
const GATHER_MS = 80;
const DOUBTFUL_FIRST = ["check", "failed", "ok", "waiting"];
const files = new Map();
const listeners = [];
let refusals = 0;
let rows = null;

export const store = {
  opening: true,
  canUndo: false,
  canRedo: false,
  get rows() {
    return (rows ??= [...files.values()].flatMap((file) => file.rows));
  },
};
export const onNews = (listener) => listeners.push(listener);
export const rowOf = (key) => files.get(parseInt(key))?.rows.find((row) => row.key === key);

function enter(entry) {
  const known = files.get(entry.id);
  if (known?.entry.revision >= entry.revision) return;
  const waiting = { file: entry.name, status: "waiting", reason: "", predicted: "" };
  const own = (entry.gone ? [] : entry.ecgs.length ? entry.ecgs : [waiting]).map((ecg, i) => {
    // A row keeps its place in the queue when a correction changes its status.
    const before = known?.rows[i];
    const rank = before && before.status !== "waiting" ? before.rank : DOUBTFUL_FIRST.indexOf(ecg.status);
    return { ...ecg, key: `${entry.id}/${i + 1}`, entry, rank };
  });
  files.set(entry.id, { entry, rows: own });
}

export function takeIn(entries, history) {
  entries.forEach(enter);
  if (history) Object.assign(store, { canUndo: history.can_undo, canRedo: history.can_redo });
  rows = null;
  listeners.forEach((listener) => listener());
}

// A file that the server did not take has a row here only.
export function refuse(name, reason) {
  const ecgs = [{ file: name, status: "failed", reason, predicted: "" }];
  takeIn([{ id: --refusals, name, dropped: true, refused: true, revision: 0, ecgs }]);
}

export function forgetRefusals() {
  for (const id of files.keys()) if (id < 0) files.delete(id);
  takeIn([]);
}

// Ends, by throwing, only when the server does.
export async function follow() {
  for (let since = -1; ; await pause(GATHER_MS)) {
    const news = await get(`news?since=${since}`);
    if (news.revision === since) continue;
    [since, store.opening] = [news.revision, news.opening];
    takeIn(news.entries, news);
  }
}
