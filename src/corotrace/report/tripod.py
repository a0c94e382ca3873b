"""The TRIPOD+AI checklist (Collins et al., BMJ 2024;385:e078378), with the answers that a run knows."""

import re
from dataclasses import dataclass

from corotrace.metrics.classes import listed
from corotrace.report import study_text as text
from corotrace.study.final import Final
from corotrace.study.results import Results

# The topics are in our own words; the numbers are the checklist's.
TOPICS = {
    "1": "Title", "2": "Abstract", "3": "Background, intended use and known inequalities",
    "4": "Objectives",
    "5": "Source and dates of the data", "6a": "Setting and centres", "6b": "Eligibility",
    "6c": "Treatments received",
    "7": "Data preparation and checks", "8a": "Definition of the outcome",
    "8b, c": "Who judged the outcome, and blinding",
    "9a, b": "Predictors", "9c": "Who judged the predictors", "10": "Sample size", "11": "Missing data",
    "12a": "How the data were divided", "12b": "Handling of predictors",
    "12c": "Models and their building",
    "12d": "Differences between centres", "12e": "Measures of performance", "12f": "Model updating",
    "12g": "How predictions were calculated", "13": "Class imbalance", "14": "Fairness",
    "15": "Model output and thresholds",
    "16": "Development against evaluation data", "17": "Ethical approval",
    "18a–e": "Funding, interests, protocol, registration, data sharing", "18f": "Code",
    "19": "Patient and public involvement", "20a": "Flow of participants", "20b, c": "Characteristics of participants",
    "21": "Participants and events in each analysis", "22": "The full model", "23a": "Performance with intervals",
    "23b": "Performance across centres", "24": "Results of updating", "25": "Interpretation", "26": "Limitations",
    "27": "Use in practice, and next steps",
}  # fmt: skip
_CENTRE = re.compile("site|cent(re|er)|hospital|clinic|country", re.I)


@dataclass(frozen=True)
class Item:
    number: str
    topic: str
    answer: str
    """Empty where only the authors know."""


def checklist(results: Results, final: Final) -> list[Item]:
    cohort, options = results.setup.cohort, results.setup.plan.options
    own, tested = ~cohort.test, cohort.test.any()
    dropped = "; ".join(f"{step.reason} ({len(step.labels):,})" for step in cohort.dropped)
    subgroups = f"Figures within {listed(options.by)} are under Subgroups." if options.by else ""
    centres = (
        f"Figures by {listed(sites)} are under Subgroups." if (sites := [*filter(_CENTRE.search, options.by)]) else ""
    )
    held_out = [found.detail for found in cohort.findings if found.check == "test"]
    smallest = cohort.truth[own].sum(axis=0).min()
    answers = {
        "6b": f"The run excluded: {dropped}. Add the criteria by which the cohort was gathered." if dropped else "",
        "7": f"Each {cohort.noun} was checked for repeats and conflicting labels, and the inputs for leaks. See Audit.",
        "8a": cohort.rule,
        "9a, b": text.predictors(results),
        "9c": "The ECG's features were computed by the program, without the outcome." if cohort.has_ecgs else "",
        "10": f"{text.people(cohort, own)}; the smallest class has {smallest:,}. Say how this size was arrived at.",
        "11": text.missing_values(cohort),
        "12a": " ".join([*held_out, text.validation(results)]),
        "12b": "Measurements were standardised and limited to 4 SD, never grouped. Categories became indicators.",
        "12c": f"See Methods. {text.selection(results)}",
        "12d": centres,
        "12e": "AUC, average precision, figures from the 2x2 tables, calibration and net benefit, with 95% intervals.",
        "12f": "No model was updated or recalibrated on the cases that it was scored on.",
        "12g": "Each prediction, in predictions.csv, is from a model that had not seen that patient.",
        "13": text.designs(results),
        "14": f"{subgroups} No model was adjusted for fairness." if subgroups else "",
        "15": text.output(cohort),
        "16": "The baseline table sets the test set beside the cohort." if tested else "There was no outside test set.",
        "18f": f"study.toml repeats the analysis. {text.software(results)}",
        "20a": "See the flow diagram under Cohort.",
        "20b, c": "See the baseline table under Cohort.",
        "21": f"{text.people(cohort, own)}: {text.by_label(cohort.labels[own])}."
        + (
            f" Test set, {text.people(cohort, cohort.test)}: {text.by_label(cohort.labels[cohort.test])}."
            if tested
            else ""
        ),
        "22": f"The folder model holds {final.manifest.name}; corotrace predict --model applies it."
        if final.manifest
        else "",
        "23a": text.headline(results),
        "23b": centres,
        "24": "None.",
    }
    return [Item(number, topic, answers.get(number, "")) for number, topic in TOPICS.items()]
