// The card of a long job: its progress and Cancel while it runs, and then its result.
import { get, post, url } from "./api.js";
import { button, figure, fill, html, link, meter, pause, table } from "./ui.js";

const POLL_MS = 250;
const NOTES_IN_SIGHT = 3;
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

// `title` names the job, and `onstate` is told whenever it starts or ends.
export function jobCard(name, title, onstate = () => {}) {
  const node = html("section", { class: "card job", hidden: true, tabindex: -1, "aria-label": title });
  const progress = html("div", { class: "progress" });
  const head = (badge, text, ...actions) =>
    html("header", {}, html("h2", { role: "status" }, html("span", { class: `badge ${badge}` }, text), title), html("div", { class: "actions" }, actions));
  const where = ({ output }) => html("p", { class: "caption" }, "Saved in ", html("code", {}, output));

  function result(job) {
    const files = job.files.map((file) => file === "report.html"
      ? link("Open the report", url(`results/${name}/${file}`), { icon: "open", kind: "primary", target: "_blank" })
      : link(file, url(`results/${name}/${file}`), { icon: "download", download: file }));
    const notes = html("ul", {}, job.notes.map((note) => html("li", {}, note)));
    return [
      head("ok", "Finished", files.reverse()),
      html("p", { class: "headline" }, job.headline),
      job.table.length > 0 && html("div", { class: "scroll" }, table(job.table[0], job.table.slice(1))),
      job.notes.length > 0 && html("details", { open: job.notes.length <= NOTES_IN_SIGHT }, html("summary", {}, `Worth knowing (${job.notes.length})`), notes),
      where(job),
    ];
  }

  const drawings = {
    idle: () => [],
    running: () => [head("info", "Running", button("Cancel", () => post(`jobs/${name}/cancel`))), progress],
    done: result,
    cancelled: () => [head("check", "Cancelled"), html("p", {}, "What was finished is kept. Run it again into the same folder to carry on from there.")],
    failed: (job) => [head("failed", "Failed"), html("p", { class: "callout failed lines" }, job.error)],
  };

  async function watch() {
    for (let before; ; await pause(POLL_MS)) {
      const job = await get(`jobs/${name}`);
      const counted = job.total > 1;
      const stage = `${job.stage ?? "Starting"}${counted ? `: ${figure(job.done)} of ${figure(job.total)}` : ""}`;
      if (job.state === "running" && (counted || progress.firstChild?.firstChild.textContent !== stage)) {
        fill(progress, html("p", {}, html("span", {}, stage), html("time")), meter(counted ? job.done / job.total : null, stage));
      }
      if (job.state === "running") progress.querySelector("time").textContent = clock(job.elapsed_s);
      if (job.state !== before) {
        const hadFocus = node.contains(document.activeElement);
        fill(node, drawings[job.state](job));
        node.hidden = job.state === "idle";
        if (hadFocus) node.focus({ preventScroll: true });
        onstate((before = job.state));
      }
      if (job.state !== "running") return;
    }
  }

  return { node, watch };
}
