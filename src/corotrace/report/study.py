"""The report of a study."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from corotrace.formats.sheet_writer import csv_text
from corotrace.reading import Reading
from corotrace.report import study_figures as figures
from corotrace.report import study_tables as tables
from corotrace.report import study_text as text
from corotrace.report.html import count, data_uri, number, render
from corotrace.report.metrics import metrics_files, metrics_section
from corotrace.report.style import Picture
from corotrace.report.tripod import checklist
from corotrace.study.breakdowns import Breakdowns
from corotrace.study.cohort import Cohort, Finding
from corotrace.study.contenders import AGE_SEX, AGE_SEX_ECG
from corotrace.study.designs import DRAWS
from corotrace.study.examples import Explained, Mistake
from corotrace.study.final import Final
from corotrace.study.insight import Insight
from corotrace.study.results import TEST, Results

# audit.csv has the rest.
FINDINGS_SHOWN = 40
PICTURE_WIDTH_PX = 1600
FOOTER_MM = 9


@dataclass(frozen=True)
class Check:
    """One line of the audit, with what it found."""

    title: str
    verdict: str
    status: str
    findings: Sequence[Finding]


def study_files(
    results: Results,
    breakdowns: Breakdowns,
    insight: Insight,
    final: Final,
    mistakes: Sequence[Mistake],
    explained: Sequence[Explained],
) -> dict[str, bytes | str]:
    """The report, the metrics' tables and every figure, by file name."""
    setup, best = results.setup, results.best
    cohort, options = setup.cohort, setup.plan.options
    section = metrics_section(results.evaluation)
    pictures = _pictures(results, breakdowns, insight)
    contrasts, verdicts = tables.contrasts(results)
    items = checklist(results, final)
    shown = {
        "Baseline": tables.baseline(results, breakdowns),
        **{f"Models, {design}": tables.ranking(results, breakdowns, design) for design in options.design},
        "Age and sex": tables.added_value(results),
        **(
            {"Designs": tables.designs(results), "Draws": tables.draws(results, breakdowns)}
            if len(breakdowns.draws)
            else {}
        ),
        "Contrasts": contrasts,
        "Subgroups": tables.subsets(results, breakdowns),
        "Predictive values": tables.predictive_values(breakdowns),
        "Settings": tables.settings(results),
    }
    page = render(
        "study.html",
        name=cohort.described.name,
        cohort=cohort,
        options=options,
        stats=_stats(results, breakdowns),
        summary=text.results_paragraph(results),
        cautions=[*text.cautions(results), *final.notes],
        checks=audit_checks(cohort),
        findings_shown=FINDINGS_SHOWN,
        pictures=pictures,
        tables=shown,
        verdicts=verdicts,
        metrics=section,
        best=best.name,
        mistakes=[(mistake, _trace(mistake.reading)) for mistake in mistakes],
        explained=[(example, _embedded(example.picture)) for example in explained],
        methods=text.methods(results, section.methods),
        checklist=items,
        final=final,
    )
    drawn = {name: content for some in pictures.values() for picture in some for name, content in picture.files.items()}
    tripod = csv_text(["item", "topic", "answer"], ((item.number, item.topic, item.answer) for item in items))
    return {
        **metrics_files(results.evaluation, replace(section, tables=shown | section.tables)),
        **drawn,
        "tripod_ai.csv": tripod,
        "report.html": page,
    }


def audit_checks(cohort: Cohort) -> list[Check]:
    """Every check that was made, also those that found nothing."""
    noun, ecgs = cohort.noun, cohort.has_ecgs
    unnamed = f"Each {noun} counts as another patient."
    several = not cohort.cases["patient"].is_unique

    def check(name: str, title: str, none: str | None, some: str, status: str = "check") -> list[Check]:
        found = [finding for finding in cohort.findings if finding.check == name]
        if not found:
            return [Check(title, none, "ok", ())] if none else []
        return [Check(title, some.format(len(found)), status, found)]

    looks = [finding for finding in cohort.findings if finding.check == "shortcut"]
    worst = [finding for finding in looks if finding.serious][-1:] or looks[-1:]
    unread = [Finding("", f"{problem.sheet}, row {problem.row}", problem.cause) for problem in cohort.problems]
    left_out = sum(len(step.labels) for step in cohort.dropped)
    return [
        Check(
            "Patients",
            f"{text.people(cohort, ~cohort.test)}. " + ("No patient is in two folds." if several else unnamed),
            "ok",
            (),
        ),
        *check(
            "duplicate", f"Repeated {noun}s", "None found.", "{:,} found. Each is kept in the fold of its original."
        ),
        *check(
            "label_conflict",
            "Conflicting labels",
            "None found.",
            "{:,} found among the repeats. Check them in the sheet.",
        ),
        *check(
            "leak",
            "Leaks",
            "None found." if cohort.columns or cohort.test.any() else None,
            "{:,} found. See what was done about each.",
        ),
        *(
            Check("Shortcuts", found.detail, "check" if found.serious else "ok", looks * (len(looks) > 1))
            for found in worst
        ),
        *(
            [Check("Unreadable cells", f"{len(unread):,} found. Their rows are left out.", "check", unread)]
            if unread
            else []
        ),
        *check("new_category", "New categories", None, "{:,} cells of the test set hold one that the cohort lacks."),
        *check("excluded", "Left out", "Nothing.", f"{count(left_out, noun)}; see the flow diagram.", "info"),
        *check(
            "check",
            "Doubtful ECGs",
            "None." if ecgs else None,
            "{:,} marked check. They stay in; Subgroups gives the figures without them.",
            "info",
        ),
        *check("corrected", "Corrections", None, "{:,} read with a saved correction.", "info"),
        *check("not_a_feature", "Columns not used", None, "{:,}, being ids, dates or free text.", "info"),
        *check("skipped", "Files skipped", None, "{:,} in the folder are no cases.", "info"),
    ]


def _stats(results: Results, breakdowns: Breakdowns) -> list[tuple[str, str, str]]:
    cohort, best = results.setup.cohort, results.best
    own, measure = ~cohort.test, text.auc_name(cohort)
    figure = results.evaluation.figure(best.design, best.name, "macro", "auc")
    row = breakdowns.models.set_index(["design", "model"]).loc[best.design, best.name]
    stats = [
        (
            "Best model" if best.candidates > 1 else "Model",
            best.name,
            f"of {best.candidates}, on {'all cases' if best.design == 'all' else f'{best.design} draws'}",
        ),
        (f"Pooled {measure}", number(figure[0]), text.interval(figure)),
        ("Mean of the folds", number(row["fold_mean"]), f"SD {number(row['fold_sd'])}"),
    ]
    if best.candidates > 1:
        stats.append(("Corrected", number(figure[0] - best.optimism), "for having been picked"))
    if len(sound := breakdowns.without_doubts):
        sound = breakdowns.without_doubts.query("design == @best.design and `class` == 'macro' and metric == 'auc'")
        stats += [
            ("Without doubtful ECGs", number(each.value), text.interval((each.value, each.low, each.high)))
            for each in sound.itertuples()
        ]
    if test := results.evaluation.other_splits.get(TEST):
        figure = test.figure(best.design, best.name, "macro", "auc")
        stats.append(("Test set", number(figure[0]), text.interval(figure)))
    patients = count(cohort.cases["patient"][own].nunique(), "patient")
    return [
        *stats,
        (
            f"{cohort.noun[0].upper()}{cohort.noun[1:]}s",
            f"{own.sum():,}",
            f"{patients}, {count(len(cohort.classes), 'class', 'classes')}",
        ),
    ]


def _flow(results: Results) -> list[figures.Box]:
    setup = results.setup
    cohort, own = setup.cohort, ~setup.cohort.test
    total = len(cohort) + sum(len(step.labels) for step in cohort.dropped)
    sources = [
        setup.plan.options.cohort.absolute().name,
        *([setup.plan.options.test.name] if setup.plan.options.test else []),
    ]
    boxes = [figures.Box(f"{count(total, cohort.noun)} listed", " and ".join(sources))]
    boxes += [
        figures.Box(f"{len(step.labels):,} left out: {step.reason}", text.by_label(step.labels), True)
        for step in cohort.dropped
    ]
    if cohort.test.any():
        boxes.append(
            figures.Box(
                f"Test set: {text.people(cohort, cohort.test)}", text.by_label(cohort.labels[cohort.test]), True
            )
        )
    boxes.append(
        figures.Box(
            f"{setup.plan.options.folds}-fold cross-validation: {text.people(cohort, own)}",
            text.by_label(cohort.labels[own]),
        )
    )
    if drawn := [design for design in setup.plan.options.design if design != "all"]:
        size = setup.draws[-1].chosen.sum()
        detail = f"{size // len(cohort.classes):,} in each class; {DRAWS} draws for each of: {', '.join(drawn)}"
        boxes.append(figures.Box(f"Down-sampled to {count(size, cohort.noun)}", detail))
    return boxes


def _pictures(results: Results, breakdowns: Breakdowns, insight: Insight) -> dict[str, list[Picture]]:
    cohort, best = results.setup.cohort, results.best
    designs = results.setup.plan.options.design
    order = breakdowns.models.sort_values("auc", ascending=False)["model"].drop_duplicates()
    rank = {name: at for at, name in enumerate(order) if name not in (AGE_SEX, AGE_SEX_ECG)}
    folds = breakdowns.folds.assign(rank=breakdowns.folds["model"].map(rank)).dropna(subset="rank")
    pictures: dict[str, list[Picture]] = {
        "flow": [figures.flow(_flow(results), "The flow of cases through the study.")],
        "folds": [],
        "learning": [],
        "reliance": [],
        "subgroups": [],
    }
    for design in designs:
        scores = folds[folds["design"] == design].sort_values("rank", kind="stable")
        caption = (
            f"Training and validation AUC of each model in each fold, {design} design"
            + ", mean over the draws" * (design != "all")
        )
        pictures["folds"].append(
            figures.folds(
                scores,
                f"folds-{design}",
                f"{caption}. A wide gap means that a model learns its training cases by heart.",
            )
        )
    for run in (run for run in results.runs if run.draw is best.runs[0].draw):
        histories = [answer.history for answer in run.answers]
        for measure in dict.fromkeys(series.partition(" ")[2] for series in histories[0]):
            name = "".join(
                letter if letter.isalnum() else "-" for letter in f"epochs {run.contender.name} {measure}".lower()
            )
            caption = f"{run.contender.name}: training and validation {measure} after each epoch."
            pictures["folds"].append(figures.epochs(histories, measure, name, caption))
    if len(insight.learning) > 1:
        caption = f"{best.name} on a growing share of the patients. While validation rises, more cases would help."
        pictures["learning"].append(figures.learning(insight.learning, cohort.noun, caption))
    if len(insight.reliance):
        lost = insight.reliance if text.auc_name(cohort) != "AUC" else insight.reliance.iloc[:, -1:]
        caption = (
            f"The AUC that {insight.relying} loses on held-out cases when an input is shuffled among them. Inputs that "
            f"can stand in for each other{', as the limb leads can,' * cohort.has_ecgs} each seem to matter little."
        )
        pictures["reliance"].append(figures.reliance(lost, caption))
    if len(breakdowns.subgroups):
        rows = breakdowns.subgroups.query("`class` == 'macro' and metric == 'auc'")
        points = rows.assign(row=rows["by"] + ": " + rows["subgroup"], series=rows["design"])
        pictures["subgroups"].append(
            figures.forest(points, "Macro AUC", "subgroups", "The best model within each subgroup, with 95% intervals.")
        )
    return pictures


def _trace(reading: Reading | None) -> str | None:
    """The trace area of a page, which has no header, or a signal printed as one."""
    if reading is None:
        return None
    if reading.page:
        return _embedded(reading.page.picture)
    from corotrace.synth.printer import print_ecg
    from corotrace.synth.style import Style

    # The printer fills its margins with made-up text, which must not pass for this patient's.
    style = Style(header_mm=0, settings_printed=False)
    return _embedded(print_ecg(reading.ecg, style=style).picture[: -round(FOOTER_MM * style.px_per_mm)])


def _embedded(picture: np.ndarray) -> str:
    image, stream = Image.fromarray(picture), io.BytesIO()
    image.thumbnail((PICTURE_WIDTH_PX, PICTURE_WIDTH_PX))
    image.save(stream, "JPEG")
    return data_uri(stream.getvalue(), "image/jpeg")
