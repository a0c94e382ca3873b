"""Train the shipped territory model on folds 1 to 8 of PTB-XL: python -m training.territory

Each network leaves out one fold. Calibration and thresholds are fitted on the folds left out. Fold 9 is never read.
Finished networks are kept in training/work; delete them to train afresh.
"""

import argparse
import json
from dataclasses import asdict

import numpy as np
import torch
import xgboost
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve

from corotrace.beats import FEATURE_NAMES, features
from corotrace.ecg import LEADS
from corotrace.metrics import auc
from corotrace.models.territory_input import network_input
from corotrace.models.territory_networks import CLASSES, FLAGS, FOLDER, Settings
from training.ptbxl import TEST_FOLD, WORK, beat_store, labels, truth
from training.territory_augment import SWAPS
from training.territory_export import export_network, export_trees
from training.territory_network import Examples, Network, fit

EPOCHS = 30
TREE_SHARE, TREE_ROUNDS = 0.25, 300
TREE_SETTINGS = {
    "objective": "binary:logistic",
    "base_score": 0.5,
    "max_depth": 5,
    "eta": 0.06,
    "colsample_bytree": 0.15,
    "subsample": 0.7,
    "max_bin": 48,
    "min_child_weight": 6,
    "reg_lambda": 10,
    "nthread": 1,
    "seed": 0,
}
STATEMENT_OF_FLAG = {"pacing": "PACE", "left bundle branch block": "CLBBB"}
RAREST_STATEMENT = 40
# Swaps are made far more often in training than they happen, so that even odds would raise false alarms.
SWAP_THRESHOLD = 0.7


def _targets(rows: np.ndarray) -> np.ndarray:
    """The classes, the flags, and then whatever else is known of each record."""
    sheet = labels().iloc[rows]
    stated = sheet["statements"].str.get_dummies(" ")
    flags = [stated.pop(STATEMENT_OF_FLAG[flag]) if flag in STATEMENT_OF_FLAG else 0 * rows for flag in FLAGS]
    person = sheet["acute"] == "yes", sheet["sex"] == "F", (sheet["age"].clip(20, 90) - 20) / 70
    common = stated.loc[:, stated.sum() >= RAREST_STATEMENT]
    return np.column_stack([truth(CLASSES)[rows], *flags, *person, common]).astype(np.float32)


def _inputs(rows: np.ndarray) -> list[np.ndarray]:
    """Beats, rhythms, features and wave times, each as (whole or printed, rows, ...)."""
    views = []
    for store in (beat_store("whole"), beat_store("printed")):
        each = [
            (*network_input(beats), features(beats), list(asdict(beats.waves).values())[1:])
            for beats in map(store.__getitem__, rows)
        ]
        views.append([np.array(part, np.float32) for part in zip(*each, strict=True)])
    return [np.stack(part) for part in zip(*views, strict=True)]


def _network(examples: Examples, training: np.ndarray, epochs: int, fold: int) -> Network:
    path = WORK / f"territory-{epochs}-epochs-without-fold-{fold}.pt"
    if not path.exists():
        torch.save(fit(examples, torch.tensor(np.flatnonzero(training)), epochs, seed=fold).state_dict(), path)
    network = Network(examples.targets.shape[1])
    network.load_state_dict(torch.load(path))
    return network.eval()


def _trees(tables: np.ndarray, targets: np.ndarray) -> xgboost.Booster:
    """Trees on a third of printed and two thirds of whole ECGs. One in five loses a lead, so that they learn to."""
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
    for column, name in enumerate((*CLASSES, *STATEMENT_OF_FLAG)):
        actual, score = targets[:, column], log_odds[:, column]
        if name in CLASSES:
            line = LogisticRegression(C=1e6).fit(score[:, None], actual)
            slopes.append(round(float(line.coef_[0, 0]), 4))
            intercepts.append(round(float(line.intercept_[0]), 4))
            score = line.decision_function(score[:, None])
        thresholds[name] = _best_f1_threshold(actual, 1 / (1 + np.exp(-score)))
    return slopes, intercepts, thresholds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    parser.add_argument("--folds", type=int, nargs="+", default=range(1, TEST_FOLD), help="one network for each")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)

    rows = np.flatnonzero((labels()["fold"] != TEST_FOLD) & beat_store("whole").found & beat_store("printed").found)
    folds, targets, classes = labels()["fold"].to_numpy()[rows], _targets(rows), len(CLASSES)
    beats, rhythm, tables, waves_s = _inputs(rows)
    examples = Examples(*map(torch.from_numpy, (beats, rhythm, targets)))

    networks, held_out = {}, np.zeros((2, *targets.shape), np.float32)
    for fold in options.folds:
        test = folds == fold
        network = networks[f"network-{fold}"] = _network(examples, ~test, options.epochs, fold)
        booster = _trees(tables[:, ~test], targets[~test, :classes])
        for view, name in enumerate(("whole", "printed")):
            with torch.no_grad():
                log_odds = network(examples.beats[view, test], examples.rhythm[view, test])[0].numpy()
            alone, trees = (
                log_odds[:, :classes].copy(),
                booster.inplace_predict(tables[view, test], predict_type="margin"),
            )
            log_odds[:, :classes] = TREE_SHARE * trees + (1 - TREE_SHARE) * alone
            held_out[view, test] = log_odds
            areas = [auc(targets[test, :classes], each).mean() for each in (alone, trees, log_odds[:, :classes])]
            print("fold {}, {}: network {:.4f}, trees {:.4f}, blend {:.4f}".format(fold, name, *areas), flush=True)

    judged, normal = np.isin(folds, options.folds), targets[:, 0] == 1
    settings = Settings(
        list(networks),
        TREE_SHARE,
        *_calibration(np.tile(targets[judged], (2, 1)), np.concatenate(held_out[:, judged])),
        beats[0, normal].mean(axis=0, dtype=float).round(3).tolist(),
        waves_s[0, normal].mean(axis=0, dtype=float).round(3).tolist(),
    )
    booster = _trees(tables, targets[:, :classes])
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, network in networks.items():
        export_network(network, FOLDER / f"{name}.onnx")
    export_trees(booster, classes, FOLDER / "trees.onnx")
    (FOLDER / "settings.json").write_text(json.dumps(asdict(settings)) + "\n", encoding="utf-8")
    print(settings.slopes, settings.intercepts, settings.thresholds)


if __name__ == "__main__":
    main()
