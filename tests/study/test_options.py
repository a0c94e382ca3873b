from pathlib import Path

import pytest

from corotrace.errors import UsageError
from corotrace.study.options import StudyOptions


def test_the_written_file_gives_the_same_options_from_another_folder(tmp_path):
    options = StudyOptions.gather(
        tmp_path / "data" / "my cohort.xlsx", stenosis={"LAD": "lad %"}, design="acute, random", tune=True, window=7
    )
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "study.toml").write_text(options.to_toml(tmp_path / "out"), encoding="utf-8")
    again = StudyOptions.gather(tmp_path / "out" / "study.toml")
    assert again.cohort.resolve() == options.cohort.resolve()
    assert vars(again) | {"cohort": None} == vars(options) | {"cohort": None}
    assert (again.design, again.stenosis) == (("random", "acute"), "LAD=lad %")


def test_an_option_given_beside_the_file_wins(tmp_path):
    (tmp_path / "s.toml").write_text('cohort = "c.csv"\nfolds = 5\nfine-tune = true')
    options = StudyOptions.gather(tmp_path / "s.toml", folds=3, fine_tune=None)
    assert (options.cohort, options.folds, options.fine_tune) == (tmp_path / "c.csv", 3, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('cohort = "c.csv"\nmodel = "knn"', 'Did you mean "models"'),
        ('cohort = "c.csv"\nfolds = "ten"', "folds must be a whole number"),
        ('cohort = "c.csv"\ndesign = ["chronic"]', "Choose from all, random"),
        ('cohort = "c.csv"\nformat-version = 9', "format version 9"),
        ("folds = 5", "names no cohort"),
        ("cohort = c.csv", "line 1"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        StudyOptions.gather(tmp_path / "s.toml")


def test_a_file_of_the_first_format_still_opens():
    samples = Path(__file__).parent / "samples"
    options = StudyOptions.gather(samples / "version-1.toml")
    assert (options.angiography, options.ecg_date) == (samples / "../cath.csv", "ECG date")
    assert (options.design, options.window, options.by) == (("all", "random"), 30, ("sex",))
