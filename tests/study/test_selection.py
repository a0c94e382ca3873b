import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from corotrace.study.selection import optimism

CASES = 150
ILL = np.arange(CASES) % 2 == 0


def best_and_corrected(scores, seed):
    aucs = [roc_auc_score(ILL, model) for model in scores]
    truth, both = np.column_stack([~ILL, ILL]), np.stack([-scores, scores], axis=-1)[:, None]
    luck = optimism(truth, both, [np.ones(CASES, bool)], np.arange(CASES), int(np.argmax(aucs)), seed)
    return max(aucs), max(aucs) - luck


def test_the_best_of_twelve_guessers_is_corrected_back_to_chance():
    found = [best_and_corrected(np.random.default_rng(seed).normal(size=(12, CASES)), seed) for seed in range(25)]
    best, corrected = np.mean(found, axis=0)
    assert best > 0.56
    assert corrected == pytest.approx(0.5, abs=0.025)


def test_a_clear_winner_keeps_its_score():
    scores = np.random.default_rng(0).normal(size=(12, CASES))
    scores[3] += 2 * ILL
    best, corrected = best_and_corrected(scores, 0)
    assert corrected == pytest.approx(best)
