// The frame: which page is shown, and where keys and dropped files go.
import { analysisPage } from "./analysis.js";
import { post, setting } from "./api.js";
import { droppedFiles } from "./files.js";
import { readPage } from "./read.js";
import { reviewPage } from "./review.js";
import { follow, onNews, store } from "./store.js";
import { confirm, count, fill, html, icon, reported } from "./ui.js";

const main = document.querySelector("main");
const pages = {
  read: readPage((key) => (go("review"), pages.review.open(key))),
  review: reviewPage(),
  study: analysisPage("study"),
  metrics: analysisPage("metrics"),
};
let page;

function show() {
  const name = Object.keys(pages).find((each) => `#${each}` === location.hash) ?? (setting.opened ? "review" : "read");
  page = pages[name];
  for (const each of Object.values(pages)) each.node.hidden = each !== page;
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
    if (tab.ariaCurrent) document.title = `${tab.textContent} · corotrace`;
  }
  page.update();
}

function go(name) {
  location.hash = name;
  show();
}

// Letters are shortcuts even in a menu of choices, where they would pick one unseen.
function press(event) {
  const { target, key } = event;
  const chord = event.ctrlKey || event.metaKey;
  const act = page.keys?.[`${chord ? "Control+" : ""}${key.length === 1 && !event.shiftKey ? key.toLowerCase() : key}`];
  const taken = target.closest("input, dialog") || (target.closest("select") && key.length > 1);
  if (!act || taken || event.defaultPrevented || event.altKey) return;
  event.preventDefault();
  // A key that is held down must not accept one page after another.
  if (!event.repeat || /^(Arrow.*|[jkn])$/.test(key)) reported(act)();
}

function watchForDrops() {
  const veil = html("div", { class: "veil", hidden: true, ondragleave: () => (veil.hidden = true) });
  const target = () => (page.drop ? page : pages.read);
  document.body.append(veil);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (veil.hidden) fill(veil, html("p", {}, icon("download"), target().dropHint));
    veil.hidden = false;
  });
  addEventListener("drop", reported(async (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    veil.hidden = true;
    if (target() !== page) go("read");
    await page.drop(await droppedFiles(event.dataTransfer));
  }));
}

function askToQuit() {
  const unsaved = store.rows.filter(({ entry }) => entry.unsaved).length;
  const loss = unsaved ? `${count(unsaved, "dropped ECG")} and any corrections of them have not been saved, and will be deleted. ` : "";
  confirm("Quit corotrace?", `${loss}Any job that is running is stopped. Your originals are not touched.`, "Quit", () => post("quit"));
}

function ended() {
  document.querySelectorAll("nav, #quit, dialog").forEach((node) => node.remove());
  page = {};
  fill(main, html("div", { class: "welcome" }, html("section", { class: "card empty", role: "alert" },
    html("h1", {}, "corotrace has stopped"),
    html("p", {}, "Uploads that were not saved have been deleted. You can close this tab."))));
}

fill(main, Object.values(pages).map(({ node }) => node));
addEventListener("hashchange", show);
addEventListener("keydown", press);
document.getElementById("quit").addEventListener("click", askToQuit);
// However fast news comes, the page is drawn once for each frame.
let frame;
onNews(() => (frame ??= requestAnimationFrame(() => ((frame = null), page.update?.()))));
watchForDrops();
show();
follow().catch(ended);
