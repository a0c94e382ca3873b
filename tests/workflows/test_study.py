import json
from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import corotrace
from corotrace.batch import Runner, Store
from corotrace.cli import main
from corotrace.ecg import Ecg
from corotrace.formats.writers import signal_csv
from corotrace.study.options import StudyOptions
from corotrace.study.plan import plan_study, set_up
from corotrace.study.trials import Trials
from corotrace.study.validation import cross_validate
from corotrace.synth.simulate import simulate

CLASSES = ["NOR", "LAD", "RCA"]
QUICK = {"models": ["logistic", "knn"], "folds": 3}


def table(rows=90, seed=0):
    rng = np.random.default_rng(seed)
    ill = np.arange(rows) % 3 == 0
    return pd.DataFrame(
        {
            "patient": [f"P{seed}-{row:03}" for row in range(rows)],
            "label": np.where(ill, "=<b>ill", "well"),
            "age": rng.integers(40, 80, rows),
            "sex": rng.choice(["F", "M"], rows),
            "troponin": (rng.normal(size=rows) + 1.5 * ill).round(2),
        }
    )


@pytest.fixture(scope="module")
def ecg_study(tmp_path_factory):
    """48 ECGs of 24 patients; a rescaled repeat under another id and label; one empty file; one without V5."""
    folder = tmp_path_factory.mktemp("cohort")
    ecgs = {f"{row}.csv": simulate(CLASSES[row // 2 % 3], row, duration_s=5) for row in range(48)}
    ecgs["copy.csv"] = Ecg(ecgs["0.csv"].signals * 1.3)
    ecgs["short.csv"] = Ecg(np.where(np.arange(12)[:, None] == 10, np.nan, ecgs["9.csv"].signals))
    for name, ecg in ecgs.items():
        (folder / name).write_bytes(signal_csv(ecg))
    (folder / "empty.csv").touch()
    rows = np.arange(51)
    sheet = {"file": [*ecgs, "empty.csv"], "subject": [f"MRN{n:04}" for n in rows // 2], "age": 40 + rows % 31}
    sheet |= {"label": [CLASSES[n % 3] for n in rows[:48] // 2] + ["LAD", "LAD", "RCA"], "sex": ["F", "M", "M"] * 17}
    pd.DataFrame(sheet | {"acute": np.where(rows % 2, "yes", "no")}).to_csv(folder / "cohort.csv", index=False)
    designs = ["all", "acute", "non-acute"]
    return corotrace.run_study(folder / "cohort.csv", folder / "out", design=designs, by="sex", jobs=1, **QUICK)


def test_the_headline_is_the_auc_of_the_written_predictions(ecg_study):
    rows = pd.read_csv(ecg_study.folder / "predictions.csv").query("design == 'all' and model == @ecg_study.best")
    expected = np.mean([roc_auc_score(rows["label"] == name, rows[f"p_{name}"]) for name in CLASSES])
    metrics = pd.read_csv(ecg_study.folder / "metrics.csv").set_index(["design", "model", "class", "metric"])
    assert metrics.index.is_unique
    assert metrics.loc[("all", ecg_study.best, "macro", "auc"), "value"] == pytest.approx(expected)
    assert expected > 0.75
    assert f"{expected:.3f}" in ecg_study.headline


def test_a_patient_and_a_repeat_stay_in_one_fold(ecg_study):
    folds = ecg_study.predictions.groupby("case")["fold"].first()
    assert ecg_study.predictions.groupby("patient")["fold"].nunique().max() == 1
    assert folds["copy.csv"] == folds["0.csv"] == folds["1.csv"]


def test_the_audit_names_repeats_conflicts_and_what_was_left_out(ecg_study):
    found = ecg_study.audit.set_index(["check", "subject"])["detail"]
    assert "0.csv" in found["duplicate", "copy.csv"]
    assert "0.csv is NOR; copy.csv is LAD" in found["label_conflict", "0.csv"]
    assert found["excluded", "short.csv"] == "incomplete, class LAD: no lead V5"
    assert found["excluded", "empty.csv"].startswith("failed, class RCA")
    assert ecg_study.failed == 2


def test_each_design_is_scored_on_its_own_cases_and_on_whole_folds(ecg_study):
    sizes = ecg_study.predictions.query("model == @ecg_study.best").groupby(["design", "split", "draw"]).size()
    assert list(sizes["acute", "cv"]) == list(sizes["non-acute", "cv"]) == [24, 24, 24]
    assert list(sizes["acute", "common"]) == [49, 49, 49]
    assert list(pd.read_csv(ecg_study.folder / "draws.csv")["acute_share"][1:]) == [1, 1, 1, 0, 0, 0]


def test_reviewers_get_comparators_subgroups_and_patients(ecg_study):
    def read(name):
        return pd.read_csv(ecg_study.folder / name).query("design == 'all'")

    assert {"age-sex", "age-sex+ecg"} < set(ecg_study.metrics["model"])
    assert set(read("metrics_by_subgroup.csv")["subgroup"]) == {"F", "M"}
    assert list(read("metrics_by_patient.csv").query("metric == 'support' and `class` == 'NOR'")["value"]) == [8]
    assert list(read("predictive_values.csv")["prevalence"]) == pytest.approx([16 / 49, 17 / 49, 16 / 49])


def test_the_baseline_table_counts_each_patient_once(ecg_study):
    table = pd.read_csv(ecg_study.folder / "baseline.csv", index_col=0)["NOR"]
    first = np.arange(0, 48, 6)
    assert (table["ECGs"], table["Patients"], table["sex: F"]) == ("16", "8", "8 (100%)")
    assert table["age"].startswith(f"{np.median(40 + first % 31):.0f} (")


def test_the_saved_model_reads_new_ecgs_and_names_no_patient(ecg_study, tmp_path):
    for seed in range(100, 109):
        (tmp_path / f"{seed}.csv").write_bytes(signal_csv(simulate(CLASSES[seed % 3], seed)))
    found = corotrace.predict(sorted(tmp_path.glob("*.csv")), tmp_path / "out", model=ecg_study.model, jobs=1)
    assert sum(row.predicted == CLASSES[int(row.file[:3]) % 3] for row in found.rows) >= 6
    manifest = (ecg_study.model / "model.json").read_text(encoding="utf-8")
    assert json.loads(manifest)["format_version"] == 1
    assert "MRN" not in manifest and ".csv" not in manifest


def test_a_cancelled_study_resumes_to_the_same_figures_whatever_the_jobs(tmp_path):
    table().to_csv(tmp_path / "t.csv", index=False)
    table(30, seed=1).to_csv(tmp_path / "test.csv", index=False)
    options = QUICK | {"test": tmp_path / "test.csv", "prevalence": "=<b>ill=5%"}
    cancel = Event()
    with pytest.raises(corotrace.Cancelled):
        stop = lambda label, done, total: done == 4 and cancel.set()  # noqa: E731
        corotrace.run_study(tmp_path / "t.csv", tmp_path / "a", jobs=2, progress=stop, cancel=cancel, **options)
    finished = {file: file.stat().st_mtime_ns for file in (tmp_path / "a" / ".corotrace" / "fits").iterdir()}
    assert len(finished) >= 4 and not (tmp_path / "a" / "metrics.csv").exists()
    resumed = corotrace.run_study(tmp_path / "t.csv", tmp_path / "a", jobs=2, **options)
    assert finished == {file: file.stat().st_mtime_ns for file in finished}

    with pytest.raises(SystemExit, match="0"):
        main(["study", str(tmp_path / "a" / "study.toml"), "-o", str(tmp_path / "b"), "--jobs", "1"])
    for name in ("metrics.csv", "predictions.csv", "models.csv"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    edited = tmp_path / "b" / "study.toml"
    edited.write_text(text := edited.read_text(encoding="utf-8").replace('"knn",', ""), encoding="utf-8")
    assert "knn" not in set(corotrace.run_study(edited, tmp_path / "b").metrics["model"])
    assert edited.read_text(encoding="utf-8") == text
    assert "<b>ill" not in resumed.report.read_text(encoding="utf-8")
    assert ",'=<b>ill," in (tmp_path / "a" / "predictions.csv").read_text(encoding="utf-8")
    assert len(resumed.predictions.query("split == 'test' and model == 'knn'")) == 30

    recall, specificity = (
        resumed.evaluation.figure("all", resumed.best, "=<b>ill", name)[0] for name in ("recall", "specificity")
    )
    stated = pd.read_csv(tmp_path / "a" / "predictive_values.csv").query("source == 'stated'")
    assert stated["ppv"].item() == pytest.approx(0.05 * recall / (0.05 * recall + 0.95 * (1 - specificity)))


def test_any_estimator_takes_part_and_a_saved_table_model_takes_a_sheet(tmp_path):
    table().drop(columns="sex").to_csv(tmp_path / "t.csv", index=False)
    broken = HistGradientBoostingClassifier(max_iter=3, categorical_features=[7])
    study = corotrace.run_study(
        tmp_path / "t.csv",
        tmp_path / "out",
        models={"lda": LinearDiscriminantAnalysis(), "bad": broken},
        folds=3,
        jobs=1,
    )
    assert (study.best, study.failed) == ("lda", 1)
    assert any("bad could not be fitted" in note for note in study.notes)
    (tmp_path / "new.csv").write_text("Troponin;AGE\n4,5;60\n-2,0;\nhigh;70\n")
    rows = corotrace.predict(tmp_path / "new.csv", tmp_path / "applied", model=study.model).rows
    assert [(row.status, row.predicted) for row in rows] == [("ok", "=<b>ill"), ("ok", "well"), ("failed", "")]


def test_a_new_category_needs_checking_and_an_empty_row_fails(tmp_path):
    model = Path(__file__).parents[1] / "models" / "samples" / "version-1-table"
    (tmp_path / "new.csv").write_text("id,troponin,smoker\na,1.5,Y\nb,1.5,former\nc,,\n")
    rows = corotrace.predict(tmp_path / "new.csv", tmp_path / "out", model=model).rows
    assert [(row.status, row.predicted) for row in rows] == [("ok", "high"), ("check", "high"), ("failed", "")]
    assert '"former" is new to the model' in rows[1].reason


def test_random_labels_score_at_chance_unless_a_patients_rows_are_split(tmp_path):
    def auc(seed, patient):
        rng = np.random.default_rng(seed)
        who = np.repeat(np.arange(80), 4)
        frame = pd.DataFrame(rng.normal(size=(80, 12))[who] + rng.normal(0, 0.1, (320, 12))).add_prefix("x")
        frame.assign(patient=who, label=rng.integers(0, 2, 80)[who]).to_csv(tmp_path / "t.csv", index=False)
        plan = plan_study(StudyOptions.gather(tmp_path / "t.csv", models="knn", patient=patient, seed=seed, folds=5))
        setup = set_up(plan, plan.cohort, None)
        trials = Trials(setup.bench, Runner(jobs=1), Store(tmp_path / "fits"))
        (run,), _ = cross_validate(plan.contenders, setup.draws, setup.fold_of, trials)
        return roc_auc_score(setup.cohort.truth[:, 1], run.balanced[:, 1])

    assert np.mean([auc(seed, None) for seed in range(20)]) == pytest.approx(0.5, abs=0.04)
    assert np.mean([auc(seed, "none") for seed in range(3)]) > 0.65
