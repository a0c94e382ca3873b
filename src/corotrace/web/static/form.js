// What the Study and Metrics pages ask, and the options of the command that the answers make.
import { ARTERIES, ROLES } from "./columns.js";
import { button, html, select } from "./ui.js";

const DESIGN_TITLES = { all: "All cases", random: "Random", acute: "Acute", "non-acute": "Non-acute" };
const GROUP_TITLES = { vessel: "Each vessel", "single-vessel": "Which single vessel", any: "Any disease", count: "Number of vessels", severity: "Severity" };
// No heading begins with a tab.
const ONE_EACH = "\tnone";
const BY_FOLDER = "\tfolder";

export class Form {
  // `redraw()` is called when the form's shape changes, and `recheck()` when only a value does.
  constructor(command, { redraw, recheck }) {
    Object.assign(this, { command, redraw, recheck, isStudy: command === "study", sheets: {}, values: {}, byStenosis: false, whose: "", moreOpen: false });
    this.first = this.isStudy ? "cohort" : "predictions";
  }

  // The sheet that holds the labels, and the one that holds the stenoses.
  get main() { return this.sheets.labels ?? this.sheets[this.first]; }
  get arteries() { return this.sheets.angiography ?? this.main; }
  get canDerive() { return this.isStudy || "labels" in this.sheets; }
  get derives() { return this.byStenosis && this.canDerive; }

  offered(sheet) {
    const own = [...(this.derives ? [] : ["label"]), ...(this.canDerive ? ["file"] : []), "patient", ...(this.isStudy ? ["acute", "features", "ignore"] : [])];
    return [
      ...(sheet === this.main ? [...own, ...(this.derives ? ["ecg_date"] : [])] : []),
      ...(sheet === this.arteries && this.derives ? [...ARTERIES, "angio_date"] : []),
    ];
  }

  order() {
    const used = Object.entries(this.sheets).filter(([role]) => role !== "angiography" || this.derives);
    const options = Object.assign({}, ...used.map(([, sheet]) => sheet.options(this.offered(sheet))));
    const { found, roles } = this.main;
    // The command would find this column by its heading, whatever the form says.
    if (this.isStudy && found.file && !this.main.having("file").length && !roles.get(found.file)) options.ignore = [...(options.ignore ?? []), found.file];
    if (!this.main.having("patient").length && this.whose) Object.assign(options, this.whose === ONE_EACH ? { patient: "none" } : { patient_from: "folder" });
    const derived = ["threshold", "lm_threshold", "groups", "window", "per_patient", "date_order"];
    for (const [name, value] of Object.entries(this.values)) if (value !== "" && (this.derives || !derived.includes(name))) options[name] = value;
    return { sheets: Object.fromEntries(used.map(([role, sheet]) => [role, sheet.id])), options };
  }

  // What must still be chosen before there is anything to check.
  missing() {
    if (this.derives && !ARTERIES.some((artery) => this.arteries.having(artery).length)) return "Choose the columns of stenosis.";
    if (!this.derives && !this.main.having("label").length) return "Choose the column of labels.";
    if ([this.values.design, this.values.models].some((names) => names && !names.length)) return "Choose at least one design and one model.";
    const unowned = this.isStudy && this.main.having("file").length && !this.main.having("patient").length && !this.whose && !this.values.patient_from;
    return unowned ? "Say whose ECG each one is. A patient’s ECGs must stay in one fold, or the figures come out too high." : "";
  }

  // The option's name stands beside the label, since the server's messages go by it.
  field(title, name, control, note) {
    control.id = `${this.command}-${name}`;
    const flag = ARTERIES.includes(name) ? "" : `--${name.replace("_", "-")}`;
    return html("div", { class: "field" }, html("span", {}, html("label", { for: control.id }, title), flag && html("code", {}, flag)), control, note && html("small", {}, note));
  }

  column(role, sheet = this.main, blank = "Choose…") {
    const others = role === "patient" && this.isStudy ? [[ONE_EACH, "Each row is another person"], [BY_FOLDER, "The folder of each file"]] : [];
    const choose = (value) => {
      if (role === "patient") this.whose = value.startsWith("\t") ? value : "";
      sheet.assign(value.startsWith("\t") ? "" : value, role);
      this.redraw();
      sheet.node.querySelectorAll("thead th")[sheet.columns.indexOf(value) + 1]?.scrollIntoView({ block: "nearest", inline: "nearest" });
    };
    const chosen = sheet.having(role)[0] ?? (role === "patient" ? this.whose : "");
    return this.field(ROLES[role], role, select([["", blank], ...sheet.columns.map((name) => [name, name]), ...others], chosen, choose));
  }

  typed(title, name, placeholder, { note, ...attributes } = {}) {
    const oninput = ({ target }) => {
      this.values[name] = target.type === "number" && target.value ? Number(target.value) : target.value.trim();
      this.recheck();
    };
    return this.field(title, name, html("input", { value: this.values[name], placeholder, oninput, spellcheck: "false", ...attributes }), note);
  }

  number = (title, name, usual, attributes) => this.typed(title, name, usual, { type: "number", min: 0, ...attributes });
  chosen = (title, name, options) => this.field(title, name, select(options, this.values[name], (value) => ((this.values[name] = value), this.recheck())));

  // Boxes for some of the choices of one option. `about` is by name.
  ticks(legend, name, about, usual, titles = {}) {
    const onchange = ({ target }) => {
      const ticked = new Set(this.values[name] || usual);
      ticked[target.checked ? "add" : "delete"](target.value);
      this.values[name] = ticked.size === usual.length && usual.every((each) => ticked.has(each)) ? "" : [...ticked];
      this.recheck();
    };
    return html("fieldset", { class: "ticks" }, html("legend", {}, legend), about.map(([each, text]) =>
      html("label", { title: text },
        html("input", { type: "checkbox", id: `${name}-${each}`, value: each, checked: (this.values[name] || usual).includes(each), onchange }),
        html("b", {}, titles[each] ?? each), html("small", {}, text.replace(/^(?!k )./, (first) => first.toUpperCase())))));
  }

  drawColumns({ groups }) {
    const source = (byStenosis, text) => html("button", {
      type: "button", id: `${this.command}-source-${byStenosis}`, "aria-pressed": String(this.derives === byStenosis),
      onclick: () => ((this.byStenosis = byStenosis), this.redraw()),
    }, text);
    const shown = new Set([this.sheets[this.first], this.main, ...(this.derives ? [this.arteries] : [])]);
    return [
      this.canDerive && html("div", { class: "segments", role: "group", "aria-label": "Where the labels come from" }, source(false, "Labels are in a column"), source(true, "Derive them from angiography")),
      html("div", { class: "fields" },
        this.derives ? ARTERIES.map((artery) => this.column(artery, this.arteries, "None")) : this.column("label"),
        this.canDerive && this.column("file", this.main, this.isStudy ? "None: clinical columns only" : "Choose…"),
        this.column("patient", this.main, this.isStudy && this.main.having("file").length ? "Choose…" : "None"),
        this.isStudy && this.column("acute", this.main, "None"),
        this.derives && [
          this.chosen("Question", "groups", groups.map((name, i) => [i ? name : "", GROUP_TITLES[name] ?? name])),
          this.number("Obstructive from, %", "threshold", 70),
          this.number("Left main from, %", "lm_threshold", 50),
          this.column("ecg_date", this.main, "None"),
          this.column("angio_date", this.arteries, "None"),
          this.arteries.having("angio_date").length > 0 && [
            this.number("Days before", "window", 30),
            this.chosen("ECGs of a patient", "per_patient", [["", "All"], ["nearest", "The nearest"]]),
            this.chosen("03/04 is", "date_order", [["", "As the column shows"], ["dmy", "3 April"], ["mdy", "March 4"]]),
          ],
        ]),
      [...shown].map((sheet) => sheet.draw(this.offered(sheet), this.redraw)),
      html("p", { class: "caption" }, this.isStudy
        ? "With ECGs, a clinical column is used only if its role is Feature (--features). Without them, all are, except those set to Ignore (--ignore)."
        : "Predictions are found by their headings: predicted, and p_CLASS for each class."),
    ];
  }

  drawSettings({ designs, models, default_models: usual }) {
    if (!this.isStudy) {
      return html("div", { class: "fields" },
        this.typed("Translate labels", "map", "normal=NOR, …"),
        this.number("Specificity", "specificity", 0.9, { max: 1, step: 0.01 }),
        this.number("Resamples", "resamples", 2000, { step: 100 }),
        this.number("Seed", "seed", 0));
    }
    const columns = [["", "None"], ...this.main.columns.map((name) => [name, name])];
    const having = (isUsual) => Object.entries(models).filter(([name]) => usual.includes(name) === isUsual);
    const preset = (text, names) => button(text, () => ((this.values.models = names), this.redraw()), { id: `models-${text}`, kind: "plain", "aria-label": `${text} of the models` });
    const tune = select([["", "No: the usual settings"], ["yes", "Yes, within each fold"]], this.values.tune && "yes", (value) => ((this.values.tune = value && true), this.recheck()));
    return [
      this.ticks(["Designs", html("code", {}, "--design")], "design", Object.entries(designs), ["all"], DESIGN_TITLES),
      this.ticks(["Models", html("code", {}, "--models"), preset("All", ""), preset("None", [])], "models", having(true), usual),
      html("div", { class: "fields" }, this.number("Folds", "folds", 10, { min: 2 }), this.number("Seed", "seed", 0), this.field("Tune", "tune", tune), this.chosen("Subgroups", "by", columns)),
      html("details", { open: this.moreOpen, ontoggle: ({ target }) => (this.moreOpen = target.open) }, html("summary", {}, "More models and options"),
        this.ticks(["Further models", html("small", {}, "Image networks need the deep extra, and download their weights once.")], "models", having(false), usual),
        html("div", { class: "fields" },
          this.typed("Classes", "classes", "All", { note: "Keep only these, with commas between" }),
          this.typed("Normal class", "normal", "NOR"),
          this.typed("Hold out", "test_by", "None", { note: "A site, as in site=B, or a column of dates" }),
          this.typed("Patient in path", "patient_from", "None", { note: "A pattern such as {patient}_*" }),
          this.typed("Prevalence", "prevalence", "As in the cohort", { note: "Such as LAD=0.2" }))),
    ];
  }
}
