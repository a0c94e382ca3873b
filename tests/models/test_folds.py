import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from corotrace.models.folds import assign_folds


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 25)), min_size=1, max_size=120), st.integers(2, 10))
def test_a_patient_is_never_in_two_folds(rows, folds):
    strata, groups = np.array(rows).T
    fold_of = assign_folds(strata, groups, folds, seed=0)
    assert all(len(set(fold_of[groups == group])) == 1 for group in groups)


@given(st.lists(st.integers(1, 60), min_size=2, max_size=5), st.integers(2, 10), st.integers(0, 99))
def test_single_rows_of_each_class_are_dealt_evenly(sizes, folds, seed):
    strata = np.repeat(np.arange(len(sizes)), sizes)
    fold_of = assign_folds(strata, np.arange(len(strata)), folds, seed)
    for stratum in range(len(sizes)):
        assert np.ptp(np.bincount(fold_of[strata == stratum], minlength=folds)) <= 1


def test_the_seed_decides_the_folds():
    strata, groups = np.arange(100) % 2, np.arange(100)
    first, again, other = (assign_folds(strata, groups, 5, seed) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()
