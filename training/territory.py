"""Train the shipped territory model on folds 1 to 8 of PTB-XL: python -m training.territory

Each network leaves out one fold. Calibration and thresholds are fitted on the folds left out. Fold 9 is never read.
Finished networks are kept in training/work; delete them to train afresh.
"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
import xgboost
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve

from corotrace.beats import FEATURE_NAMES
from corotrace.ecg import LEADS
from corotrace.metrics import auc
from corotrace.models.territory_networks import CLASSES, FLAGS, FOLDER, Settings
from training.ptbxl import VIEWS, WORK
from training.territory_augment import SWAPS
from training.territory_data import STATEMENT_OF_FLAG, Examples, load_examples
from training.territory_export import export_network, export_trees
from training.territory_network import Network, fit

EPOCHS, FOLDS = 24, (4, 5, 6, 7, 8)
TREE_SHARE, TREE_ROUNDS = 0.25, 220
TREE_SETTINGS = {
    "objective": "binary:logistic",
    "base_score": 0.5,
    "max_depth": 5,
    "eta": 0.08,
    "colsample_bytree": 0.15,
    "subsample": 0.7,
    "max_bin": 32,
    "min_child_weight": 6,
    "reg_lambda": 10,
    "nthread": 1,
    "seed": 0,
}
# A missed flag costs more than a needless one. Pacing and LBBB may each be raised in this share of ECGs with neither.
FALSE_FLAGS = 0.005
# Under one held-out record in 1,000 passes this.
SWAP_THRESHOLD = 0.3


def _network(examples: Examples, fold: int, epochs: int) -> Network:
    """The network that leaves out this fold."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    path = WORK / f"territory-{epochs}-epochs-without-fold-{fold}.pt"
    if not path.exists():
        torch.save(fit(examples, np.flatnonzero(examples.folds != fold), epochs, seed=fold).state_dict(), path)
    network = Network(examples.targets.shape[1])
    network.load_state_dict(torch.load(path))
    return network.eval()


def _trees(examples: Examples, rows: np.ndarray) -> xgboost.Booster:
    """Trees on a third of printed and two thirds of whole ECGs. One in five loses a lead, so that they learn to."""
    tables, targets = examples.features[:, rows], examples.targets[rows, : len(CLASSES)]
    rng, count = np.random.default_rng(0), len(targets)
    table = np.where(rng.random((count, 1)) < 1 / 3, tables[1], tables[0])
    lost = rng.choice([*LEADS, *[""] * 48], count)
    table[lost[:, None] == np.array([name.split()[0] for name in FEATURE_NAMES])] = np.nan
    matrix = xgboost.QuantileDMatrix(table, targets, max_bin=TREE_SETTINGS["max_bin"])
    return xgboost.train(TREE_SETTINGS, matrix, TREE_ROUNDS)


def _best_f1_threshold(actual: np.ndarray, chances: np.ndarray) -> float:
    """The middle of the thresholds whose F1 is within 1% of the best, which is steadier than the best itself."""
    precision, recall, thresholds = precision_recall_curve(actual, chances)
    f1 = (2 * precision * recall / (precision + recall + 1e-12))[:-1]
    return round(float(np.median(thresholds[f1 >= 0.99 * f1.max()])), 2)


def _calibration(targets: np.ndarray, log_odds: np.ndarray) -> tuple[list[float], list[float], dict[str, float]]:
    """Slopes, intercepts and thresholds, from held-out log odds."""
    slopes, intercepts, thresholds = [], [], dict.fromkeys(SWAPS, SWAP_THRESHOLD)
    for name, actual, score in zip(CLASSES, targets.T, log_odds.T, strict=False):
        line = LogisticRegression(C=1e6).fit(score[:, None], actual)
        slopes.append(round(float(line.coef_[0, 0]), 4))
        intercepts.append(round(float(line.intercept_[0]), 4))
        thresholds[name] = _best_f1_threshold(actual, line.predict_proba(score[:, None])[:, 1])
    columns = [len(CLASSES) + FLAGS.index(name) for name in STATEMENT_OF_FLAG]
    readable = ~targets[:, columns].any(axis=1)
    for name, score in zip(STATEMENT_OF_FLAG, log_odds[readable][:, columns].T, strict=True):
        thresholds[name] = round(float(expit(np.quantile(score, 1 - FALSE_FLAGS))), 2)
    return slopes, intercepts, thresholds


def _without_fold(examples: Examples, fold: int, epochs: int) -> tuple[Network, np.ndarray, np.ndarray]:
    """A network that leaves out this fold, with the fold's targets and its blended log odds in every view."""
    network, booster = _network(examples, fold, epochs), _trees(examples, examples.folds != fold)
    test, classes = (examples.folds == fold) & examples.recorded, len(CLASSES)
    targets, blends = examples.targets[test], []
    for view, name in enumerate(VIEWS):
        with torch.no_grad():
            alone = network(torch.tensor(examples.beats[view, test]), torch.tensor(examples.rhythm[view, test]))[0]
        trees = booster.inplace_predict(examples.features[view, test], predict_type="margin")
        blend = alone.numpy().copy()
        blend[:, :classes] = TREE_SHARE * trees + (1 - TREE_SHARE) * blend[:, :classes]
        blends.append(blend)
        areas = [auc(targets[:, :classes], each[:, :classes]).mean() for each in (alone.numpy(), trees, blend)]
        print("fold {}, {}: network {:.4f}, trees {:.4f}, blend {:.4f}".format(fold, name, *areas), flush=True)
    return network, np.tile(targets, (len(VIEWS), 1)), np.concatenate(blends)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    parser.add_argument("--folds", type=int, nargs="+", default=FOLDS, help="one network leaves out each")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--output", type=Path, default=FOLDER)
    options = parser.parse_args()

    examples = load_examples()
    jobs = (delayed(_without_fold)(examples, fold, options.epochs) for fold in options.folds)
    networks, targets, log_odds = zip(*Parallel(options.jobs, mmap_mode="c")(jobs), strict=True)
    normal = examples.targets[:, 0] == 1
    settings = Settings(
        [f"network-{fold}" for fold in options.folds],
        TREE_SHARE,
        *_calibration(np.concatenate(targets), np.concatenate(log_odds)),
        examples.beats[0, normal].mean(axis=0, dtype=float).round(3).tolist(),
        examples.waves_s[0, normal].mean(axis=0, dtype=float).round(3).tolist(),
    )
    booster = _trees(examples, np.arange(len(examples.targets)))

    options.output.mkdir(parents=True, exist_ok=True)
    for earlier in options.output.glob("network-*.onnx"):
        earlier.unlink()
    for name, network in zip(settings.networks, networks, strict=True):
        export_network(network, options.output / f"{name}.onnx")
    export_trees(booster, len(CLASSES), options.output / "trees.onnx")
    (options.output / "settings.json").write_text(json.dumps(asdict(settings)) + "\n", encoding="utf-8")
    print(settings.slopes, settings.intercepts, settings.thresholds)


if __name__ == "__main__":
    main()
