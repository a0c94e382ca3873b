import io

import numpy as np
import pandas as pd
import pytest
import wfdb
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.sample_exports import known_ecg, save
from corotrace.ecg import LEADS, Ecg
from corotrace.errors import InputError
from corotrace.formats.writers import WRITERS, signal_csv
from corotrace.reading import read


def printed(samples=5000):
    """The leads as a 3x4+1 page shows them, in whole µV."""
    shown = np.arange(12)[:, None] // 3 == np.arange(samples) // 1251
    shown[1] = True
    return Ecg(np.where(shown, known_ecg(samples / 500).signals.round(3), np.nan))


@given(st.lists(st.integers(-(10**8), 10**8) | st.integers(-1100, 1100) | st.none(), min_size=24, max_size=24))
def test_csv_numbers_are_spelt_as_python_spells_them(microvolts):
    signals = np.array(microvolts, float).reshape(12, 2) / 1000
    rows = [[n / 500, *signals[:, n]] for n in range(2)]
    expected = [",".join(f"{value:.3f}".replace("nan", "") for value in row) for row in rows]
    assert signal_csv(Ecg(signals)).decode().splitlines() == [",".join(["time_s", *LEADS]), *expected]


def test_csv_is_at_500_hz_whatever_the_source():
    table = pd.read_csv(io.BytesIO(signal_csv(known_ecg(10, 250))))
    assert np.allclose(table["time_s"], np.arange(5000) / 500)
    assert np.abs(table["V3"] - known_ecg()["V3"]).max() < 0.005


@pytest.mark.parametrize("name", ["a", "x.pdf#2", "心電 図 [1]"])
def test_wfdb_reads_back_the_same_values_and_blanks(tmp_path, name):
    header = save(WRITERS["wfdb"](printed(), name), tmp_path)
    record = wfdb.read_record(header, layout="uniform")
    assert [signal.name for signal in record.metadata.signals] == list(LEADS)
    assert np.allclose(record.signals.values.T, printed().signals, atol=1e-9, equal_nan=True)


def test_names_that_a_header_cannot_spell_still_get_their_own_signal_files():
    assert len({file for name in ("a b", "a.b", "a_b") for file in WRITERS["wfdb"](printed(), name)}) == 6


@pytest.mark.parametrize("samples", [5000, 4999, 5001])
def test_mne_reads_back_the_same_values_and_knows_the_blanks(tmp_path, samples):
    mne = pytest.importorskip("mne")
    raw = mne.io.read_raw_edf(save(WRITERS["edf"](printed(samples), "a"), tmp_path), verbose="error")
    assert (raw.ch_names, raw.info["sfreq"]) == (list(LEADS), pytest.approx(500))
    assert np.allclose(raw.get_data() * 1000, np.nan_to_num(printed(samples).signals), atol=1e-9)
    assert {lead for note in raw.annotations for lead in note["ch_names"]} == set(LEADS) - {"II"}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_page_s_blanks_survive_a_round_trip(tmp_path, kind):
    [result] = read(save(WRITERS[kind](printed(4999), "a"), tmp_path))
    assert result.status == "ok"
    assert np.allclose(result.ecg.signals, printed(4999).signals, atol=1e-6, equal_nan=True)


@pytest.mark.parametrize("kind", ["wfdb", "edf"])
def test_what_16_bits_cannot_hold_is_refused_and_not_clipped(kind):
    with pytest.raises(InputError, match="write it as CSV"):
        WRITERS[kind](Ecg(np.full((12, 500), 40.0)), "a")
