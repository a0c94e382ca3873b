import re
from pathlib import Path

from corotrace.batch import OutputFolder
from corotrace.study.options import StudyOptions
from corotrace.study.plan import plan_study
from corotrace.workflows.demo import write_cohort

PAGE = (Path(__file__).parents[2] / "docs" / "walkthrough.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.S)[1]


def test_the_walkthroughs_plan_leaves_out_what_the_page_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_cohort(OutputFolder("demo", "demo"))
    exec(block("python"), {})
    Path("plan.toml").write_text(block("toml"), encoding="utf-8")
    cohort = plan_study(StudyOptions.gather("plan.toml")).cohort
    assert [len(step.labels) for step in cohort.dropped] == [3, 4]
    assert "3 ECGs have no angiography, and 4 were taken" in PAGE
    assert cohort.classes == ("NOR", "LAD", "LCX", "RCA")
