"""What the image networks are shown, and what a study says without them. None of it needs torch."""

import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

import corotrace
from corotrace.ecg import Ecg
from corotrace.errors import UsageError
from corotrace.models.image_networks import NETWORKS
from corotrace.models.image_pictures import SHEET_PX, sheet, squared, with_heat
from corotrace.paper.page import Page, Trace
from corotrace.pen import CLEAN_PX_PER_MM
from corotrace.reading import Reading, read
from corotrace.study.options import IMAGES
from corotrace.synth.printer import print_clean
from corotrace.synth.simulate import simulate


@pytest.fixture
def cohort(tmp_path, write_ecgs):
    write_ecgs(tmp_path / "cohort", "NOR/1.csv", "LAD/2.csv", "NOR/3.csv", "LAD/4.csv")
    return tmp_path / "cohort"


def test_a_signal_is_shown_as_clean_draws_it_and_the_steps_lie_on_each_other():
    reading = Reading(simulate("LAD", 0))
    raw, removed, cropped = (sheet(reading, step) for step in IMAGES)
    assert np.array_equal(cropped[..., 0], print_clean(reading.ecg))
    assert raw.shape == (*SHEET_PX[::-1], 3)
    assert (raw.min(axis=2) < 240).mean() > 0.2 > 0.05 > (removed < 240).mean()  # Only raw has its grid.
    assert (cropped[removed < 100] < 200).mean() > 0.95


@pytest.mark.parametrize("step", IMAGES)
def test_the_header_of_a_page_changes_no_picture_of_it(step, printed_page, tmp_path):
    pictures = []
    for name, diagnosis in (("a.png", "ROE, JANE   NORMAL ECG"), ("b.png", "DOE, JOHN   *** ACUTE MI ***")):
        page = printed_page.copy()
        page[:240] = page[2, 2]
        cv2.imwrite(
            tmp_path / name, cv2.putText(page, diagnosis, (200, 160), cv2.FONT_HERSHEY_SIMPLEX, 2, (0, 0, 0), 3)
        )
        pictures.append(squared(sheet(read(tmp_path / name)[0], step), 75).astype(int))
    assert np.abs(pictures[0] - pictures[1]).max() < 30


@pytest.mark.parametrize("rows_apart_mm", [30, 60, 120])
def test_a_millivolt_has_one_height_however_tight_the_crop(rows_apart_mm):
    x_mm = np.linspace(0, 200, 2001)
    pulse = Trace("I", x_mm, 20 - 10.0 * (np.abs(x_mm - 100) < 5), 20, 0, 10)
    flat = replace(pulse, lead="II", y_mm=np.full_like(x_mm, 20 + rows_apart_mm))
    page = Page(np.full((8, 8, 3), 255, np.uint8), 8, (pulse, flat), "12x1", 25, 10)
    ink = sheet(Reading(Ecg(np.zeros((12, 500), np.float32)), page=page), "cropped")[..., 0] < 128
    top, baseline = ink[:, SHEET_PX[0] // 2].argmax(), ink[:, SHEET_PX[0] // 4].argmax()
    assert baseline - top == pytest.approx(10 * CLEAN_PX_PER_MM, abs=1)


def test_heat_tints_its_own_part_of_the_paper_and_leaves_ink_black():
    picture = np.full((80, 80, 1), 255, np.uint8)
    picture[10] = 0
    heat = np.zeros((8, 8), np.float32)
    heat[:3, :3] = 1
    tinted = with_heat(picture, heat)
    assert tinted[15, 15, 0] == 255 > 128 > tinted[15, 15, 2]
    assert not tinted[10].any()
    assert (tinted[50:] == 255).all()


@pytest.mark.parametrize("name", NETWORKS)
def test_without_the_extra_a_study_says_how_to_get_it_and_writes_nothing(name, cohort, monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    monkeypatch.delitem(sys.modules, "corotrace.models.image_backbones", raising=False)
    with pytest.raises(UsageError, match=rf"{name} needs torch and timm.*\[deep\]"):
        corotrace.run_study(cohort, cohort.parent / "out", patient="none", folds=2, models=["logistic", name])
    assert not (cohort.parent / "out").exists()


@pytest.mark.parametrize("option", [{"fine_tune": True}, {"image": "raw"}, {"weights": "."}])
def test_an_option_of_the_image_networks_is_not_silently_ignored(option, cohort):
    with pytest.raises(UsageError, match="are for image networks"):
        corotrace.check_study(cohort, patient="none", folds=2, **option)
