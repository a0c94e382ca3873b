// What the server found when it checked a form: the cases, the problems by row, and the command line.
import { button, count, figure, html, sentence, spinner, table, toast } from "./ui.js";

const CLASSES_SHOWN = 8;

export function drawVerdict(check) {
  const line = (kind, text) => html("p", { class: "verdict-line" }, kind ? html("span", { class: `badge ${kind}` }, text) : [spinner(), text]);
  if (!check) return line("", "Checking the sheet");
  if (check.missing) return html("p", { class: "callout info" }, check.missing);
  if (check.error) return [line("failed", "Cannot run yet"), html("p", { class: "callout failed lines" }, sentence(check.error))];
  const problems = check.problem_count > 0 && count(check.problem_count, "problem");
  if (!check.ready) return [line("failed", `${problems} to mend`), html("p", { class: "muted" }, "They are listed by row. Mend the sheet or add the missing files, then choose the sheet again.")];
  const most = Math.max(...check.classes.map(([, amount]) => amount ?? 0));
  const classes = check.classes.slice(0, CLASSES_SHOWN).map(([name, amount]) => amount == null
    ? html("span", { class: "badge" }, name)
    : html("div", {}, html("b", { title: name }, name), html("span", { class: "bar", style: `--value: ${amount / most}` }), html("span", {}, figure(amount))));
  return [
    line(problems ? "check" : "ok", problems ? `Ready, with ${problems}` : "Ready to run"),
    html("p", { class: "counts" }, Object.entries(check.counts).map(([noun, amount]) => count(amount, noun)).join(" · ")),
    html("div", { class: most ? "classes" : "actions" }, classes),
    check.classes.length > CLASSES_SHOWN && html("p", { class: "caption" }, `And ${count(check.classes.length - CLASSES_SHOWN, "more label")}.`),
    check.notes.length > 0 && html("ul", { class: "notes", tabindex: 0 }, check.notes.map((note) => html("li", {}, note))),
  ];
}

export function drawProblems({ problems, problem_count: all, ready }) {
  const several = new Set(problems.map(({ sheet }) => sheet)).size > 1;
  const rows = problems.map(({ sheet, row, cause }) => [several ? `${sheet}, ${row}` : row, cause]);
  return [
    html("h2", {}, html("span", { class: `badge ${ready ? "check" : "failed"}` }, figure(all)), ready ? "Cells that cannot be used" : "Rows to mend"),
    html("div", { class: "problems", tabindex: 0, role: "group", "aria-label": "Problems by row" }, table(["Row", "Problem"], rows)),
    all > problems.length && html("p", { class: "caption" }, `These are the first ${figure(problems.length)}.`),
  ];
}

export const drawCommand = (command) => [
  html("h3", {}, "The same in a terminal", button("Copy", () => navigator.clipboard.writeText(command).then(() => toast("Copied.")), { icon: "copy", quiet: true })),
  html("pre", {}, command.split(/( )/).map((word) => (word === " " ? word : html("span", {}, word)))),
];
