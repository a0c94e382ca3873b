"""The results section that the metrics and study reports share, and the files that go with it."""

import math
import re
from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from corotrace import __version__
from corotrace.formats.sheet_writer import frame_csv, workbook_bytes
from corotrace.metrics import Evaluation
from corotrace.metrics.classes import AVERAGES
from corotrace.metrics.comparisons import COLUMNS, Result
from corotrace.report import metrics_tables as tables
from corotrace.report.html import count, render
from corotrace.report.metrics_figures import CURVES, confusion_figure, curve_figure, forest_figure
from corotrace.report.metrics_tables import Table
from corotrace.report.style import Picture, styled

# Each design has figures of its own; a study has at most four.
MAX_DRAWN_DESIGNS = 6
MAX_FOREST_ROWS = 60
# Longer tables show their top, and the whole is folded away below.
OPEN_PAIRS, OPEN_MODELS = 10, 3


@dataclass(frozen=True, eq=False)
class Section:
    html: Markup
    nav: list[tuple[str, str]]
    """The id and title of each part."""
    pictures: list[Picture]
    tables: dict[str, Table]
    methods: str


def ranked(evaluation: Evaluation) -> dict[str, Result]:
    """The results by their names in a report: design by design, and in each the best first."""
    results = list(evaluation.results)
    designs = list(dict.fromkeys(result.design for result in results))
    keys = list(tables.summary_titles(results))[:1]

    def rank(result: Result) -> tuple[int, float]:
        value = tables.value_of(result, keys[0]) if keys else math.nan
        return designs.index(result.design), math.inf if math.isnan(value) else -value

    results.sort(key=rank)
    return {f"{each.model} ({each.design})" if len(designs) > 1 else each.model: each for each in results}


def metrics_section(evaluation: Evaluation, prefix: str = "") -> Section:
    """Tables, figures and comparisons. `prefix` keeps the ids and files of two sections in one report apart."""
    named = ranked(evaluation)
    titles = tables.summary_titles(list(named.values()))
    groups = {
        "By class": tables.MAIN,
        "Errors and likelihood ratios": tables.FURTHER,
        "Scores and calibration": tables.OF_SCORES,
    }
    by_class = {
        title: table for title, metrics in groups.items() if (table := tables.class_table(evaluation, named, metrics))
    }
    summary = tables.summary_table(evaluation, named)
    pairs = {
        titles[key]: table
        for key in list(titles)[:3]
        if (table := tables.comparison_table(evaluation, named, key)).rows
    }
    forest, matrices, curves = _draw(evaluation, named, dict(list(titles.items())[:3]), prefix)
    parts = {
        "performance": "Performance",
        "confusion": matrices and "Confusion",
        "curves": curves and "Curves",
        "comparisons": pairs and "Comparisons",
    }
    html = render(
        "metrics_section.html",
        prefix=prefix,
        evaluation=evaluation,
        several=len(named) > 1,
        summary=summary,
        by_class=by_class,
        averages=AVERAGES,
        blanks=tables.blank_reasons(evaluation, named),
        forest=forest,
        matrices=matrices,
        curves=curves,
        pairs=pairs,
        open_pairs=OPEN_PAIRS,
        open_models=OPEN_MODELS,
    )
    return Section(
        html=Markup(html),
        nav=[(prefix + anchor, title) for anchor, title in parts.items() if title],
        pictures=[*forest, *matrices, *curves],
        tables={"Summary": summary, **by_class, **{f"Pairs, {title}": table for title, table in pairs.items()}},
        methods=_methods(evaluation),
    )


def metrics_files(evaluation: Evaluation, section: Section) -> dict[str, bytes | str]:
    """Every file of the results but the page itself, by its path below the output folder."""
    frames = {"metrics": evaluation.metrics, "comparisons": evaluation.comparisons[COLUMNS]}
    if len(evaluation.by_draw):
        frames["metrics_by_draw"] = evaluation.by_draw
    if evaluation.other_splits:
        splits = {evaluation.split: evaluation, **evaluation.other_splits}
        by_split = pd.concat({name: each.metrics for name, each in splits.items()}, names=["split"])
        frames["metrics_by_split"] = by_split.reset_index(level="split")
    tabs = {title: table.frame() for title, table in section.tables.items()} | _confusion_tab(evaluation)
    tabs |= {"All metrics, unrounded": evaluation.metrics, "All comparisons, unrounded": evaluation.comparisons}
    files: dict[str, bytes | str] = {f"{name}.csv": frame_csv(frame) for name, frame in frames.items()}
    files["tables.xlsx"] = workbook_bytes({title: frame for title, frame in tabs.items() if len(frame)})
    return files | {name: content for picture in section.pictures for name, content in picture.files.items()}


def metrics_page(evaluation: Evaluation, section: Section, source: str, notes: tuple[str, ...], rule: str) -> str:
    """The report of the metrics command. `rule` says where the labels came from."""
    named = ranked(evaluation)
    best = next(iter(named.values()))
    run = next(iter(best.draws.values()))
    headline = {
        title: tables.figure_cell(evaluation, best, *key) for key, title in tables.summary_titles([best]).items()
    }
    return render(
        "metrics.html",
        source=source,
        evaluation=evaluation,
        section=section,
        cases=len(run),
        best=next(iter(named)) if len(named) > 1 else "",
        models=len({result.model for result in named.values()}),
        headline=list(headline.items())[:4],
        notes=notes,
        rule=rule,
    )


@styled()
def _draw(
    evaluation: Evaluation, named: dict[str, Result], titles: dict[tuple[str, str], str], prefix: str
) -> tuple[list[Picture], list[Picture], list[Picture]]:
    forest = [forest_figure(evaluation, named, titles, prefix)] if titles and 1 < len(named) <= MAX_FOREST_ROWS else []
    designs = list(dict.fromkeys(result.design for result in named.values()))
    matrices, curves = [], []
    for place, design in enumerate(designs[:MAX_DRAWN_DESIGNS], 1):
        results = [result for result in named.values() if result.design == design]
        stem, remark = prefix, ""
        if len(designs) > 1:
            stem += f"{place}-{re.sub('[^a-z0-9]+', '-', design.lower())[:30]}-"
            remark = f" Design: {design}."
        matrices.append(confusion_figure(evaluation, results, stem, remark))
        curves += [curve_figure(curve, evaluation, results, stem, remark) for curve in CURVES]
    return forest, list(filter(None, matrices)), list(filter(None, curves))


def _confusion_tab(evaluation: Evaluation) -> dict[str, pd.DataFrame]:
    rows = [
        [result.design, result.model, draw, name, *cases.tolist()]
        for result in evaluation.results
        for draw, run in result.draws.items()
        if run.confusion is not None
        for name, cases in zip(run.classes, run.confusion, strict=True)
    ]
    columns = ["Design", "Model", "Draw", "Actual", *(f"Predicted {name}" for name in evaluation.classes)]
    frame = pd.DataFrame(rows, columns=columns)
    return {"Confusion": frame if frame["Draw"].any() else frame.drop(columns="Draw")}


def _methods(evaluation: Evaluation) -> str:
    options, methods = evaluation.options, set(evaluation.comparisons["method"])
    unit = "cases" if evaluation.patients is None else "patients"
    sentences = {
        "Each class was judged against the rest, with macro, micro and support-weighted averages (Sokolova and "
        "Lapalme 2009); in averages, the precision of a class that was never predicted counted as zero.": True,
        "Figures are means over the draws.": len(evaluation.by_draw),
        f"The 95% intervals are percentiles of {count(options.resamples, 'resample')} of {unit} (Bayesian bootstrap "
        f"with a Jeffreys-type prior; seed {options.seed}).": options.resamples,
        "AUCs of models with one row for each patient were compared by DeLong's paired test.": "DeLong" in methods,
        f"{'Other differences' if 'DeLong' in methods else 'Differences'} were tested against their standard error in "
        f"the paired bootstrap of {unit}.": methods - {"DeLong"},
        "Two-sided p-values were adjusted by Holm's method over all pairs compared on one figure.": methods,
        f"Metrics were computed with corotrace {__version__}.": True,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)
