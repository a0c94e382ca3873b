import shutil

import pandas as pd

import corotrace
from corotrace.workflows.demo import EXAMPLES


def test_each_example_page_is_read_as_what_was_simulated(demo):
    table = demo.predictions.predictions.set_index("file")
    for example in EXAMPLES:
        assert set(example.territory.split("+")) <= set(table.predicted[example.name].split("+")), example.name


def test_the_demos_model_is_applied_alike_to_a_folder_and_to_a_sheet(demo, tmp_path):
    model, cohort = demo.folder / "study/model", pd.read_csv(demo.folder / "cohort/cohort.csv").head(8)
    (tmp_path / "ecg").mkdir()
    for file in cohort.file:
        shutil.copyfile(demo.folder / "cohort" / file, tmp_path / file)
    files = [*(file.replace("/", "\\") for file in cohort.file[::-1]), "ecg/absent.csv"]
    pd.DataFrame({"File": files}).to_csv(tmp_path / "new.csv", index=False)

    by_folder = corotrace.predict(tmp_path / "ecg", tmp_path / "out", model=model)
    by_sheet = corotrace.predict(tmp_path / "new.csv", tmp_path / "out", model=model)
    assert (by_folder.predictions.predicted == cohort.label).sum() >= 7
    assert [row.probabilities for row in by_sheet.rows[:-1]] == [row.probabilities for row in by_folder.rows[::-1]]
    assert by_sheet.rows[-1].status == "failed"
    assert corotrace.predict(tmp_path / "ecg", tmp_path / "out").resumed == 0
