"""These need the extra `deep`. Weights are drawn at random into a folder, so they need no model hub."""

import shutil

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

pytest.importorskip("timm")

import timm
import torch
from safetensors.torch import load, save_file

import corotrace
from corotrace.errors import UsageError
from corotrace.models import image_backbones
from corotrace.models.catalogue import CATALOGUE
from corotrace.models.classifier import ModelOptions, Shape
from corotrace.models.fitting import fit
from corotrace.models.image_backbones import Backbone, pooled, pretrained
from corotrace.models.image_networks import NETWORKS, Network
from corotrace.models.saved import load_model
from corotrace.models.storage import pack, unpack
from corotrace.reading import read

TINY = Network("tiny", "A tiny ResNet", "test_resnet.r160_in1k", 64, "layer2", "layer3", rate=3e-3)


def drawn(hub_name):
    torch.manual_seed(0)
    return timm.create_model(hub_name).eval()


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """The folder of its weights."""
    monkeypatch.setitem(NETWORKS, TINY.name, TINY)
    save_file(drawn(TINY.hub_name).state_dict(), tmp_path / "tiny.safetensors")
    return tmp_path


def bars(count, seed):
    """Pictures with a dark bar on the left, on the right, on both sides or on neither; and which."""
    rng = np.random.default_rng(seed)
    truth = np.array([[1, 0], [0, 1], [1, 1], [0, 0]] * (count // 4), bool)
    pictures = rng.integers(215, 256, (count, 64, 64, 1), np.uint8)
    pictures[truth[:, 0], 16:48, 6:12] = pictures[truth[:, 1], 16:48, 52:58] = 0
    return pictures, truth


def tuned(folder, pictures, truth, multilabel, watch=None):
    shape = Shape(len(pictures), 64, 64, 0, ModelOptions(fine_tune=True, epochs=5, weights=folder))
    return TINY.fine_tune(shape, (pictures, truth), multilabel, watch)


@pytest.mark.parametrize("network", NETWORKS.values(), ids=NETWORKS)
def test_each_backbone_gives_what_timm_gives(network):
    whole, picture = drawn(network.hub_name), np.random.default_rng(0).integers(0, 256, (1, 96, 96, 3), np.uint8)
    config, seen = whole.pretrained_cfg, []
    whole.get_submodule(network.frozen_layer).register_forward_hook(lambda *call: seen.append(call[2].clone()))
    with torch.no_grad():
        scaled = torch.tensor((picture / 255 - config["mean"]) / config["std"]).float()
        last = whole.forward_features(scaled.permute(0, 3, 1, 2))
        for layer, expected in ((network.frozen_layer, seen[0]), (network.last_layer, last)):
            found = Backbone(network.hub_name, layer, whole.state_dict())(picture).cpu()
            assert (found - expected).abs().max() <= 0.01 * expected.abs().max()
    assert config["input_size"][1] == network.side_px
    assert 9 <= seen[0].shape[-1] <= 96 / 8


def test_pooling_is_the_mean_in_each_cell():
    maps = torch.arange(2 * 3 * 35 * 35.0).reshape(2, 3, 35, 35).sin()
    assert torch.allclose(pooled(maps), torch.nn.functional.adaptive_avg_pool2d(maps, 4).flatten(1), atol=1e-6)


def test_absent_foreign_partial_or_damaged_weights_stop_with_the_cause(tiny):
    def refused(message):
        with pytest.raises(UsageError, match=message):
            pretrained(TINY.name, TINY.hub_name, TINY.last_layer, tiny)

    file, weights = tiny / "tiny.safetensors", drawn(TINY.hub_name).state_dict()
    save_file({name: tensor for name, tensor in weights.items() if name != "bn1.bias"}, file)
    refused("does not hold the weights of test_resnet.*bn1.bias")
    save_file(weights | {"bn1.bias": torch.zeros(1)}, file)
    refused("size mismatch")
    file.write_bytes(file.read_bytes()[:999])
    refused("tiny.safetensors cannot be read")
    file.unlink()
    refused("no weights for tiny here.*save it as tiny.safetensors")


def test_without_the_hub_nothing_falls_back_to_random_weights(monkeypatch):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr(image_backbones, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(image_backbones, "hf_hub_download", offline)
    for fine_tune in (False, True):
        with pytest.raises(UsageError, match=r"vgg16 needs its ImageNet weights.*--weights"):
            CATALOGUE["vgg16"].represent(ModelOptions(fine_tune=fine_tune))


@pytest.mark.parametrize("multilabel", [False, True])
def test_fine_tuning_learns_changes_every_layer_and_survives_saving(multilabel, tiny):
    (pictures, truth), (unseen, answers) = bars(48, 0), bars(16, 1)
    if not multilabel:
        truth, answers = (np.eye(4, dtype=bool)[each @ [1, 2]] for each in (truth, answers))
    model = tuned(tiny, pictures, truth, multilabel, (unseen, answers))
    found, history = model.predict(unseen), model.preparation.history_
    assert roc_auc_score(answers, found) > 0.95
    assert {len(series) for series in history.values()} == {5}
    assert history["validation loss"][-1] < history["validation loss"][0]
    before = pretrained(TINY.name, TINY.hub_name, TINY.last_layer, tiny).weights()
    assert torch.equal(before["bn1.bias"], drawn(TINY.hub_name).bn1.bias)  # The next fold starts afresh.
    assert not any(np.allclose(array, before[name], atol=1e-3) for name, array in model.preparation.weights.items())
    assert np.array_equal(unpack(pack(model, (64, 64, 1)), (64, 64, 1)).predict(unseen), found)


@pytest.mark.skipif(image_backbones.device().type != "cpu", reason="sums on a GPU vary from run to run")
def test_watching_the_held_out_fold_changes_nothing(tiny):
    (pictures, truth), watch = bars(16, 0), bars(8, 1)
    watched, unwatched = (tuned(tiny, pictures, truth, True, seen).predict(watch[0]) for seen in (watch, None))
    assert np.array_equal(watched, unwatched)


def test_grad_cam_points_at_what_made_the_class(tiny):
    pictures, truth = bars(48, 0)
    backbone = pretrained(TINY.name, TINY.hub_name, TINY.frozen_layer, tiny)
    rows = backbone.embed(pictures)
    shape = Shape(*rows.shape, rows.shape[1], 0)
    model = fit(CATALOGUE["logistic"], shape, rows, truth, np.arange(48), multilabel=True)
    for side, head in enumerate(model.heads):
        heat = backbone.grad_cam(pictures[2], head.estimator.coef_[0] / model.preparation.scale_)
        assert np.split(heat, 2, axis=1)[side].sum() > 0.8 * heat.sum()


def test_a_frozen_study_saves_a_model_that_needs_neither_the_hub_nor_the_weights_folder(tmp_path, write_ecgs):
    cohort = write_ecgs(tmp_path / "cohort", *(f"{('NOR', 'LAD', 'LCX', 'RCA')[n % 4]}/{n}.csv" for n in range(8)))
    (weights := tmp_path / "weights").mkdir()
    torch.save(drawn("densenet121").state_dict(), weights / "densenet121.pth")
    options = {"patient": "none", "folds": 2, "models": "densenet121", "image": "raw", "jobs": 1}
    study = corotrace.run_study(cohort, tmp_path / "out", weights=weights, **options)
    assert study.report.read_text(encoding="utf-8").count("(Grad-CAM)") == 4
    shutil.rmtree(weights)
    folder = shutil.move(study.model, tmp_path / "moved")
    model = load_model(folder)
    assert model.decide(model.predict(model.represent(read(cohort / "LAD" / "1.csv")[0])[None])) == ["LAD"]
    assert str(tmp_path) not in (folder / "model.json").read_text(encoding="utf-8")

    file = folder / "densenet121.safetensors"
    save_file({name: tensor + 1 for name, tensor in load(file.read_bytes()).items()}, file)
    with pytest.raises(UsageError, match="cannot be used"):
        load_model(folder)
