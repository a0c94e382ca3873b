import numpy as np
import pandas as pd
import pytest

from corotrace.batch import Runner, Store
from corotrace.study import insight
from corotrace.study.options import StudyOptions
from corotrace.study.plan import plan_study, set_up
from corotrace.study.trials import Trials
from corotrace.study.validation import cross_validate


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Of 120 columns, only the last says anything."""
    folder, ill = tmp_path_factory.mktemp("insight"), np.arange(200) % 2
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 120)).round(2)).add_prefix("x")
    frame.assign(x119=frame["x119"] + 2 * ill, label=ill).to_csv(folder / "t.csv", index=False)
    plan = plan_study(StudyOptions.gather(folder / "t.csv", models="logistic", folds=3))
    setup = set_up(plan, plan.cohort, None)
    trials = Trials(setup.bench, Runner(jobs=1), Store(folder / "fits"))
    (run,), _ = cross_validate(plan.contenders, setup.draws, setup.fold_of, trials)
    return run, setup, trials


def test_a_model_relies_on_the_one_column_that_tells_however_wide_the_table(study):
    run, setup, trials = study
    lost = insight.reliance(run, setup.cohort, setup.fold_of, trials).loc["column", "1"]
    assert len(lost) == insight.MOST_COLUMNS
    assert lost["x119"] > 0.2 > 0.05 > lost.drop("x119").max()


def test_the_learning_curve_rises_to_the_cross_validated_figure(study):
    run, setup, trials = study
    curve = insight.learning_curve(run, setup.fold_of, trials)
    assert curve["cases"].is_monotonic_increasing
    assert curve["validation"].iloc[0] + 0.1 < curve["validation"].iloc[-1]
    assert curve["validation"].iloc[-1] == pytest.approx(run.validation_auc.mean(), abs=0.02)
