"""What the territory model learns from: folds 1 to 8 of PTB-XL, and copies of some records with an injury added."""

from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from corotrace.beats import Beats, features
from corotrace.models.territory_input import network_input
from corotrace.models.territory_networks import CLASSES, FLAGS
from training.ptbxl import TEST_FOLD, VIEWS, beat_store, labels
from training.territory_injury import PATTERNS, injured

STATEMENT_OF_FLAG = {"pacing": "PACE", "left bundle branch block": "CLBBB"}
RAREST_STATEMENT = 40
INJURED_COPIES = 600


@dataclass(frozen=True, eq=False)
class Examples:
    """The first axis of the first four is `VIEWS`, and the next is the examples."""

    beats: np.ndarray
    rhythm: np.ndarray
    features: np.ndarray
    waves_s: np.ndarray
    """QRS onset, QRS offset, T peak and T offset."""
    targets: np.ndarray
    """`CLASSES`, `FLAGS`, and then whatever else is known of each record."""
    folds: np.ndarray
    recorded: np.ndarray
    """False for an injured copy, which shares its original's fold."""


def load_examples() -> Examples:
    stores = [beat_store(view) for view in VIEWS]
    sheet = labels()[(labels()["fold"] != TEST_FOLD) & np.all([store.found for store in stores], axis=0)]
    sheet = pd.concat([sheet.assign(injury=""), _injured_copies(sheet)])
    views = []
    for store in stores:
        each = [
            _inputs(injured(store[row], vessel, seed=row) if vessel else store[row])
            for row, vessel in zip(sheet.index, sheet["injury"], strict=True)
        ]
        views.append([np.array(part, np.float32) for part in zip(*each, strict=True)])
    inputs = (np.stack(part) for part in zip(*views, strict=True))
    return Examples(*inputs, _targets(sheet), sheet["fold"].to_numpy(), (sheet["injury"] == "").to_numpy())


def _injured_copies(sheet: pd.DataFrame) -> pd.DataFrame:
    readable = ~sheet["statements"].str.contains("|".join(STATEMENT_OF_FLAG.values()))
    copies = sheet[readable & (sheet["acute"] == "no")].sample(INJURED_COPIES, random_state=0)
    vessels = np.resize(list(PATTERNS), len(copies))
    return copies.assign(
        injury=vessels,
        acute="yes",
        label=copies["label"].str.replace("NOR", "") + "+" + vessels,
        statements=copies["statements"].str.replace("NORM ", ""),
    )


def _inputs(beats: Beats) -> tuple[np.ndarray, ...]:
    return *network_input(beats), features(beats), np.array(astuple(beats.waves)[1:])


def _targets(sheet: pd.DataFrame) -> np.ndarray:
    stated = sheet["statements"].str.get_dummies(" ")
    classes = sheet["label"].str.get_dummies("+")[list(CLASSES)]
    # The swaps are made, and marked, batch by batch.
    flags = [stated.pop(STATEMENT_OF_FLAG[flag]) if flag in STATEMENT_OF_FLAG else 0 * sheet.index for flag in FLAGS]
    person = sheet["acute"] == "yes", sheet["sex"] == "F", (sheet["age"].clip(20, 90) - 20) / 70
    common = stated.loc[:, stated.sum() >= RAREST_STATEMENT]
    return np.column_stack([classes, *flags, *person, common]).astype(np.float32)
