// The ECG that is open, drawn as in the report. One request is under way at a time, and the latest choice is next.
import { get, setting, url } from "./api.js";
import { rowOf, takeIn } from "./store.js";
import { fill, html, keepingFocus, spinner } from "./ui.js";

// `dress(drawn, row, view)` may add to a drawing, and return what is to be done as it is shown. `onshown()` follows.
export function ecgViewer({ dress = () => {}, onshown = () => {} } = {}) {
  const node = html("article", { class: "card viewer", "aria-busy": "false" });
  const viewer = { node, shown: null, open, take, isCurrent: () => viewer.shown?.row.key === wanted };
  let [wanted, busy] = [null, 0];

  async function draw(row, view) {
    if (row.key !== wanted) return;
    const drawn = await corotrace.drawEcg({ ...row, ...view }, setting.model);
    if (!view.sheet && view.editing?.has_picture) {
      drawn.append(html("img", { class: "photograph", src: url(`api/files/${row.entry.id}/photograph.jpg`), alt: "The picture as it was taken" }));
    }
    if (row.key !== wanted) return;
    const finish = await dress(drawn, row, view);
    if (row.key !== wanted) return;
    if (!viewer.isCurrent()) node.parentElement.scrollTop = 0;
    keepingFocus(() => (finish?.(), fill(node, drawn)));
    viewer.shown = { row, view };
    node.ariaBusy = "false";
    onshown();
  }

  // Takes any answer of the server's that shows an ECG.
  async function take(answer) {
    busy++;
    takeIn([answer.entry], answer);
    const row = rowOf(`${answer.entry.id}/${answer.number}`);
    if (row?.entry.revision === answer.entry.revision) await draw(row, answer.view);
    busy--;
    catchUp();
  }

  async function catchUp() {
    const row = wanted && rowOf(wanted);
    if (busy || !row || (viewer.isCurrent() && viewer.shown.row.entry.revision >= row.entry.revision)) return;
    busy++;
    try {
      await (row.entry.refused ? draw(row, {}) : take(await get(`files/${row.key}`)));
    } catch (error) {
      await draw({ ...row, status: "failed", predicted: "", reason: error.message }, {});
    }
    busy--;
    catchUp();
  }

  function open(key) {
    if (key !== wanted) {
      [wanted, viewer.shown] = [key, null];
      node.ariaBusy = "true";
      node.querySelector(".loading")?.remove();
      if (key) node.append(html("p", { class: "loading" }, spinner(), html("span", {}, `Reading ${rowOf(key)?.file ?? ""}`)));
      else fill(node);
    }
    catchUp();
  }

  return viewer;
}
