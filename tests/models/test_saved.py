import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import skops.io
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures

from corotrace.errors import UsageError
from corotrace.models import territory
from corotrace.models.catalogue import CATALOGUE, from_estimator
from corotrace.models.classifier import ModelOptions, Shape
from corotrace.models.fitting import fit
from corotrace.models.saved import Column, Manifest, load_model, model_files
from corotrace.reading import Reading
from corotrace.synth.simulate import simulate

# As users have them on their disks. Never write these again: a new format gets new samples.
SAMPLES = Path(__file__).parent / "samples"
ROWS = np.random.default_rng(0).normal(size=(60, 2)).astype(np.float32)
MANIFEST = Manifest(
    name="decision-tree",
    description="",
    members=("decision-tree",),
    classes=("low", "high"),
    prevalence=(0.5, 0.5),
    multilabel=False,
    neither=None,
    columns=(Column("a"), Column("b")),
    reads_as=None,
    representation=None,
    row_shape=(2,),
    image="cropped",
    fine_tune=False,
    keeps_training_rows=False,
    versions={},
)


@pytest.fixture
def tree():
    truth = np.column_stack([ROWS[:, 0] <= 0, ROWS[:, 0] > 0])
    return fit(CATALOGUE["decision-tree"], Shape(60, 2, 0, 0), ROWS, truth, np.arange(60))


def saved(folder, fitted, manifest=MANIFEST):
    for name, content in model_files(manifest, [skops.io.dumps(fitted)]).items():
        (folder / name).write_bytes(content)
    return folder


def test_a_saved_model_answers_as_it_was_taught(tmp_path, tree):
    model = load_model(saved(tmp_path, tree))
    assert model.decide(model.predict(clinical=np.array([[-2, 0], [2, np.nan]]))) == ["low", "high"]


def test_a_table_model_of_the_first_format_gives_the_figures_that_it_gave_then():
    found = load_model(SAMPLES / "version-1-table").predict(clinical=np.array([[-1, 0], [0, 1], [np.nan, 0]]))
    assert found[:, 1] == pytest.approx([0.0991, 0.8071, 0.1633], abs=1e-3)


def test_an_ecg_model_of_the_first_format_still_reads_ecgs():
    model = load_model(SAMPLES / "version-1-ecg")
    rows = [model.represent(Reading(simulate(label, seed))) for seed, label in enumerate(model.classes, 201)]
    assert model.decide(model.predict(np.array(rows))) == ["NOR", "LAD", "RCA"]


def test_a_transfer_model_brings_its_networks_and_so_outlives_the_shipped_ones(tmp_path, tree, monkeypatch):
    view, reading = CATALOGUE["transfer"].represent(ModelOptions()), Reading(simulate("LAD", 0))
    expected = view.compute(reading)
    for name, content in view.files().items():
        (tmp_path / name).write_bytes(content)
    saved(tmp_path, tree, replace(MANIFEST, reads_as="transfer", representation=view.key))
    monkeypatch.setattr(territory, "shipped_networks", lambda: [b"another release"])
    assert np.array_equal(load_model(tmp_path).represent(reading), expected)
    (tmp_path / "network-01.onnx").unlink()
    with pytest.raises(UsageError, match="a file of its network has changed"):
        load_model(tmp_path)


def test_a_model_that_would_call_a_function_is_refused(tmp_path, tree):
    with pytest.raises(UsageError, match=r"builtins\.print, which cannot be loaded safely"):
        load_model(saved(tmp_path, replace(tree, preparation=FunctionTransformer(print))))


@pytest.mark.parametrize(
    ("field", "value"), [("left_child", 10**6), ("right_child", 0), ("feature", 2), ("feature", -5)]
)
def test_a_tree_that_points_outside_itself_is_refused(tmp_path, tree, field, value):
    nodes = tree.heads[0].estimator.tree_.__getstate__()["nodes"]
    nodes[field][0] = value
    with pytest.raises(UsageError, match="points outside itself"):
        load_model(saved(tmp_path, tree))


def test_support_vectors_that_do_not_fit_together_are_refused(tmp_path):
    svm = fit(CATALOGUE["svm"], Shape(60, 2, 0, 0), ROWS, np.eye(2, dtype=bool)[np.arange(60) % 2], np.arange(60))
    machine = svm.heads[0].estimator.estimators_[0]
    machine._dual_coef_ = machine._dual_coef_[:, :1]
    with pytest.raises(UsageError, match="do not fit together"):
        load_model(saved(tmp_path, svm))


def test_a_pipeline_that_ends_in_a_forest_can_be_saved(tmp_path):
    mine = from_estimator("mine", make_pipeline(PolynomialFeatures(), RandomForestClassifier(3)))
    forest = fit(mine, Shape(60, 2, 0, 0), ROWS, np.eye(2, dtype=bool)[np.arange(60) % 2], np.arange(60))
    assert load_model(saved(tmp_path, forest)).predict(clinical=ROWS) == pytest.approx(forest.predict(ROWS))


def test_a_newer_format_is_named(tmp_path, tree):
    manifest = saved(tmp_path, tree) / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 2}))
    with pytest.raises(UsageError, match="format version 2"):
        load_model(tmp_path)


@pytest.mark.parametrize("name", ["model.json", "classifier-1.skops"])
def test_a_truncated_file_gets_a_message(tmp_path, tree, name):
    file = saved(tmp_path, tree) / name
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(UsageError, match=r"damaged|not the file that was saved"):
        load_model(tmp_path)


def test_a_model_of_other_ecg_features_is_refused(tmp_path, tree):
    with pytest.raises(UsageError, match="other ECG features"):
        load_model(saved(tmp_path, tree, replace(MANIFEST, reads_as="logistic", representation="features-0")))
