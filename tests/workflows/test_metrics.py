import io
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn import metrics as sk

from benchmarks.coverage import Scenario, simulate
from corotrace import UsageError, evaluate
from corotrace.cli import main
from corotrace.formats.sheet import read_sheet
from corotrace.study.label_sheet import AMBIGUOUS, UNMATCHED, match_paths

PREDICTED = """file,status,reason,predicted,p_NOR,p_LAD,p_LCX,p_RCA
a/1.jpg,ok,,NOR,0.9,0.1,0.1,0.1
a/2.jpg,ok,,LAD+RCA,0.1,0.9,0.2,0.6
b/2.jpg,check,noisy,OTHER,0.2,0.3,0.4,0.2
b/3.pdf#2,ok,,RCA,0.1,0.2,0.1,0.8
b/4.jpg,failed,no grid,,,,,
b/5.jpg,ok,,LAD,0.1,0.8,0.1,0.1
"""
COHORT = r"""File;Patient ID;Label;LAD;LCX;RCA
D:\ecg\a\1.JPG;1;normal;0;20%;Normal
ecg/a/2.jpg;2;LAD;90;0;CTO
ecg/b/2.jpg;2;LCX;30;70-90%;0
ecg/b/3.pdf#2;3;Normal;10;0;50-80
ecg/b/4.jpg;4;RCA;0;0;90
ecg/b/6.jpg;5;RCA;0;0;90
"""
STENOSIS = "LAD=LAD,LCX=LCX,RCA=RCA"


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["metrics", *map(str, arguments)])
    return stop.value.code


def value(result, name, metric):
    return result.metrics.set_index(["class", "metric"])["value"][name, metric]


@pytest.fixture
def sheets(tmp_path):
    (tmp_path / "predictions.csv").write_text(PREDICTED)
    (tmp_path / "cohort.csv").write_text(COHORT)
    return tmp_path / "predictions.csv", tmp_path / "cohort.csv"


def test_the_command_writes_a_papers_tables_and_figures_and_keeps_names_as_text(tmp_path, capsys):
    frame = simulate(Scenario("", 60, (0.4, 0.6), 1.5), 60, np.random.default_rng(0), models=2)
    names = {0: "=<b>$1$", 1: "_null"}
    frame.assign(model=frame["model"].map(names), fold=frame["case"] % 2).to_csv(tmp_path / "in.csv", index=False)
    out = tmp_path / "out"
    assert run(tmp_path / "in.csv", "-o", out, "--resamples", 200) == 0
    assert "Macro AUC" in capsys.readouterr().out
    table = pd.read_csv(out / "metrics.csv")
    assert list(table.columns[:7]) == ["design", "model", "class", "metric", "value", "low", "high"]
    assert set(table["model"]) == {"'=<b>$1$", "_null"}
    assert set(read_sheet(out / "metrics.csv").text("model")) == set(names.values())
    second = frame[frame["model"] == 1]
    area = table.set_index(["model", "class", "metric"])["value"]["_null", "A", "auc"]
    assert area == pytest.approx(sk.roc_auc_score(second["label"] == "A", second["p_A"]), rel=1e-12)
    assert list(pd.read_csv(out / "comparisons.csv").columns[-5:]) == [
        "difference",
        "low",
        "high",
        "p_value",
        "p_adjusted",
    ]
    assert set(pd.read_csv(out / "metrics_by_fold.csv")["fold"]) == {0, 1}
    assert {"Summary", "By class", "Confusion"} <= set(
        pd.read_excel(out / "tables.xlsx", sheet_name=None, engine="calamine")
    )

    page = (out / "report.html").read_text(encoding="utf-8")
    assert "=&lt;b&gt;$1$" in page
    assert "=<b>" not in page
    assert all(
        link.startswith(("#", "data:")) or (out / link).is_file() for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )
    for name in ("models", "confusion", "roc", "precision-recall", "calibration", "decision"):
        words = " ".join(ElementTree.parse(out / "figures" / f"{name}.svg").getroot().itertext())
        assert all(model in words for model in names.values())
        assert Image.open(out / "figures" / f"{name}.png").info["dpi"] == pytest.approx((300, 300), abs=0.1)

    second[["label", "predicted"]].to_csv(tmp_path / "in.csv", index=False)
    assert run(tmp_path / "in.csv", "-o", out) == 0
    assert {path.stem for path in (out / "figures").iterdir()} == {"confusion"}


def test_an_untidy_sheet_gives_the_clean_ones_figures(tmp_path):
    clean = (
        "label,predicted,p_NOR,p_acute MI\nNOR,NOR,0.75,0.25\nacute MI,NOR,0.6,0.4\n"
        "NOR,acute MI,0.3,0.7\nacute MI,acute MI,0.1,0.9\n"
    )
    untidy = (
        "Results\n\nP_Acute_MI ;p_value; LABEL;Predicted;p_nor\n25%;0,5;NOR;nor;0,75\n;;;;\n0,4;0,1;acute MI;Nor;0,6\n"
        "0,7;0,2;NOR ;ACUTE MI;0,3\n0,5;0,3;n/a;NOR;0,5\n0,9;0,4;acute MI;acute  mi;0,1\n"
    )
    (tmp_path / "untidy.csv").write_text(untidy)
    result = evaluate(tmp_path / "untidy.csv")
    pd.testing.assert_frame_equal(result.metrics, evaluate(pd.read_csv(io.StringIO(clean))).metrics)
    assert value(result, "acute MI", "auc") == 0.75
    assert any("no label: row 8" in note for note in result.notes)


def test_labels_are_joined_by_the_end_of_the_path_and_every_loss_is_named(sheets):
    result = evaluate(sheets[0], labels=sheets[1], map="normal=NOR")
    assert [value(result, name, "support") for name in ("NOR", "LAD", "LCX", "RCA")] == [2, 1, 1, 0]
    assert (value(result, "NOR", "tp"), value(result, "RCA", "fp")) == (1, 2)
    assert result.evaluation.patients == 3
    notes = "\n".join(result.notes)
    for expected in (
        "failed to be read): 1 (b/4.jpg)",
        "not in cohort.csv): 1 (b/5.jpg)",
        "1 (ecg/b/6.jpg)",
        "labels: RCA",
    ):
        assert expected in notes
    assert result.left_out[["row", "case"]].to_numpy().tolist() == [
        [6, "b/4.jpg"],
        [7, "b/5.jpg"],
        [None, "ecg/b/6.jpg"],
    ]


def test_a_column_that_only_looks_like_a_score_is_no_class():
    frame = pd.DataFrame({"label": [0, 1, 1], "p_1": [0.1, 0.8, 0.6], "p_value": 0.9, "p_axis": [40, 55, "left"]})
    result = evaluate(frame, resamples=0)
    assert (result.evaluation.classes, result.problems) == (("0", "1"), ())
    assert value(result, "overall", "accuracy") == 1


def test_the_shipped_models_output_is_judged_against_stenosis(sheets, tmp_path):
    assert run(sheets[0], "-o", tmp_path / "out", "--labels", sheets[1], "--stenosis", STENOSIS) == 1
    table = pd.read_csv(tmp_path / "out" / "metrics.csv").query("metric == 'tp'")
    assert dict(zip(table["class"], table["value"], strict=True)) == {"LAD": 1, "LCX": 0, "RCA": 1, "micro": 2}
    assert list(pd.read_csv(tmp_path / "out" / "problems.csv")["row"]) == [5]
    assert "straddles" in pd.read_csv(tmp_path / "out" / "left_out.csv", index_col="case")["reason"]["b/3.pdf#2"]
    assert "70% or more" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    anything = evaluate(sheets[0], labels=sheets[1], stenosis=STENOSIS, groups="any")
    assert [value(anything, "CAD", metric) for metric in ("tp", "fn", "tn", "auc")] == [1, 1, 1, 1]
    assert value(evaluate(sheets[0], labels=sheets[1], stenosis=STENOSIS, groups="count"), "2", "tp") == 1


def test_a_map_joins_classes_on_both_sides_but_a_swap_moves_only_the_labels():
    frame = pd.DataFrame({"label": list("abc"), "p_a": [0.4, 0.2, 0.1], "p_b": [0.3, 0.7, 0.2], "p_c": [0.3, 0.1, 0.7]})
    assert value(evaluate(frame, map={"b": "ill", "c": "ill"}), "ill", "fp") == 1
    assert value(evaluate(frame, map="a=b,b=a"), "overall", "accuracy") == pytest.approx(1 / 3)
    assert value(evaluate(frame, map="c="), "overall", "support") == 2


@pytest.mark.parametrize(
    ("wanted", "offered", "expected"),
    [
        (["1.jpg"], ["x/11.jpg", "x/1.jpg"], [1]),
        (["1.jpg"], ["x/1.jpg", "y/1.jpg"], [AMBIGUOUS]),
        (["1.jpg"], ["x/1.jpg", "./1.jpg"], [1]),
        (["x/1.jpg", "y/1.jpg"], ["1.jpg"], [AMBIGUOUS, AMBIGUOUS]),
        (["x/1.jpg", "1.jpg"], ["1.jpg"], [AMBIGUOUS, 0]),
        (["x/1.jpg", "y/1.jpg"], ["z/y/1.jpg"], [UNMATCHED, 0]),
        (["03/7.hea", "a.pdf", "a.pdf#2"], ["records/03/7", "a.pdf#2", "a.pdf#1"], [0, 2, 1]),
        (["1.jpg"], ["1.pdf"], [UNMATCHED]),
    ],
)
def test_a_path_is_matched_only_where_one_row_fits(wanted, offered, expected):
    assert list(match_paths(wanted, offered, range(len(offered)))) == expected


def test_a_wrong_call_exits_with_2_and_writes_nothing(sheets, tmp_path, capsys):
    assert run(sheets[0], "-o", tmp_path / "out") == 2
    assert "--labels" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_an_input_is_never_replaced(tmp_path):
    (tmp_path / "metrics.csv").write_text("label,predicted\na,a\nb,a\n")
    with pytest.raises(UsageError, match="is an input"):
        evaluate(tmp_path / "metrics.csv", tmp_path)
