// A sheet's first rows, with the part that each column plays to be chosen above it.
import { count, html, select } from "./ui.js";

export const ARTERIES = ["LAD", "LCX", "RCA", "LM"];
export const ROLES = {
  label: "Label", file: "ECG file", patient: "Patient", acute: "Acute", features: "Feature", ignore: "Ignore",
  ...Object.fromEntries(ARTERIES.map((artery) => [artery, `${artery} stenosis`])),
  ecg_date: "ECG date", angio_date: "Angiography date",
};
const SHARED_BY_MANY = ["features", "ignore"];

// One sheet in the form: what the server has shown of it, and the role that each of its columns has been given.
export class Columns {
  constructor(id, preview) {
    Object.assign(this, preview, { id, roles: new Map(), scrolled: 0 });
    for (const [role, column] of Object.entries(this.found)) if (column) this.roles.set(column, role);
  }

  having = (role) => this.columns.filter((column) => this.roles.get(column) === role);

  assign(column, role) {
    if (!SHARED_BY_MANY.includes(role)) this.having(role).forEach((other) => this.roles.delete(other));
    if (column) this.roles.set(column, role);
  }

  // The options that these roles stand for. A column that is called by its role needs none.
  options(offered) {
    const stenosis = ARTERIES.filter((artery) => offered.includes(artery)).flatMap((artery) => this.having(artery).map((column) => `${artery}=${column}`));
    const stated = offered.filter((role) => !ARTERIES.includes(role) && this.having(role).length && this.having(role)[0] !== role);
    return Object.fromEntries([
      ...stated.map((role) => [role, SHARED_BY_MANY.includes(role) ? this.having(role) : this.having(role)[0]]),
      ...(stenosis.length ? [["stenosis", stenosis.join(",")]] : []),
    ]);
  }

  draw(offered, onchange) {
    const roleOf = (column) => (offered.includes(this.roles.get(column)) ? this.roles.get(column) : "");
    const choices = [["", "–"], ...offered.map((role) => [role, ROLES[role]])];
    const marks = (column) => ({ class: roleOf(column) && (roleOf(column) === "ignore" ? "ignored" : "used") });
    const head = this.columns.map((column, i) => html("th", { scope: "col", ...marks(column) },
      offered.length > 0 && select(choices, roleOf(column), (role) => (this.assign(column, role), onchange()), { id: `${this.id}-${i}`, "aria-label": `Role of ${column}` }),
      html("span", { title: column }, column)));
    const body = this.rows.map(([number, ...cells]) =>
      html("tr", {}, html("th", { scope: "row" }, number), cells.map((cell, i) => html("td", { title: cell, ...marks(this.columns[i]) }, cell))));
    this.node = html("div", { class: "preview", tabindex: 0, role: "group", "aria-label": "The sheet’s first rows", onscroll: ({ target }) => (this.scrolled = target.scrollLeft) },
      html("table", {}, html("thead", {}, html("tr", {}, html("th", { scope: "col" }, "Row"), head)), html("tbody", {}, body)));
    return [this.node, html("p", { class: "caption" }, `${this.id.replace(/^\w+\//, "")}: ${count(this.count, "row")}, ${count(this.columns.length, "column")}.`)];
  }
}
