import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corotrace.errors import UsageError
from corotrace.models.folds import assign_folds
from corotrace.study.designs import draw_designs
from corotrace.study.selection import optimism

LABELS = np.repeat(np.array(["NOR", "LAD", "LCX"], object), [90, 70, 40])
ACUTE = np.concatenate([np.zeros(90), np.arange(70) < 30, np.arange(40) < 15])


@given(st.integers(0, 999))
def test_designs_run_together_draw_one_class_size_from_their_own_pools(seed):
    fold_of = assign_folds(np.unique(LABELS, return_inverse=True)[1] * 2 + ACUTE, np.arange(200), 5, seed)
    draws = draw_designs(["random", "acute", "non-acute"], LABELS, ACUTE, "NOR", fold_of, seed)
    assert len({draw.chosen.tobytes() for draw in draws}) == 9
    for draw in draws:
        assert [(LABELS[draw.chosen] == label).sum() for label in ("NOR", "LAD", "LCX")] == [15, 15, 15]
        assert list(np.bincount(fold_of[draw.chosen])) == [9] * 5
        if draw.design != "random":
            assert set(ACUTE[draw.chosen & (LABELS != "NOR")]) == {draw.design == "acute"}


def test_the_test_set_is_never_drawn():
    fold_of = np.arange(200) % 4 - 1
    assert not any(
        draw.chosen[fold_of < 0].any() for draw in draw_designs(["all", "random"], LABELS, ACUTE, "NOR", fold_of, 0)
    )


def test_a_normal_class_under_another_name_gets_a_hint():
    with pytest.raises(UsageError, match=r'0 cases of class "NOR".*--normal'):
        draw_designs(["acute"], LABELS, ACUTE, None, np.arange(200) % 5, 0)


def test_the_best_of_many_useless_models_is_corrected_back_to_chance():
    from sklearn.metrics import roc_auc_score

    truth = (np.arange(100) % 2 == 0)[:, None]
    naive, corrected = [], []
    for seed in range(25):
        scores = np.random.default_rng(seed).random((12, 1, 100, 1))
        aucs = [roc_auc_score(truth[:, 0], model[0, :, 0]) for model in scores]
        naive.append(max(aucs))
        corrected.append(
            max(aucs) - optimism(truth, scores, [np.ones(100, bool)], np.arange(100), np.argmax(aucs), seed)
        )
    assert np.mean(naive) > 0.58
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.03)
