import numpy as np
import pandas as pd

from corotrace.study.audit import shortcuts

ROWS = np.arange(120)
ILL = ROWS % 2 == 0


def flagged(looks):
    findings = shortcuts(pd.DataFrame(looks), np.column_stack([~ILL, ILL]), ROWS // 12)
    return {found.subject: found.serious for found in findings}


def test_a_class_from_another_scanner_is_flagged_by_what_gives_it_away():
    rng = np.random.default_rng(0)
    looks = {"file type": rng.choice([".png", ".jpg"], 120), "paper colour:r": rng.normal(240 + 10 * ILL, 2)}
    assert flagged(looks) == {"file type": False, "paper colour": True, "all": True}


def test_pages_that_are_alike_or_differ_at_random_are_not_flagged():
    assert flagged({"file type": [".png"] * 120}) == {"all": False}
    assert flagged({"size:bytes": np.random.default_rng(0).normal(size=120)}) == {"size": False}
