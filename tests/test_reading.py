import os
import subprocess
import sys

import numpy as np
import pytest

from benchmarks import fuzz, sample_pdfs
from benchmarks.sample_exports import EXPORTS, PATIENT, dicom_file, known_ecg, save
from corotrace import reading
from corotrace.ecg import LEADS, Ecg
from corotrace.errors import InputError, UsageError
from corotrace.reading import ReadOptions, is_companion, is_ecg_file, read, source_files

ECG = known_ecg()


@pytest.fixture(params=EXPORTS)
def export(request):
    return EXPORTS[request.param]


def test_every_reader_keeps_the_contract(export, tmp_path):
    """The same twelve leads in mV, at the file's rate, with no doubt and nothing about the patient."""
    files = export(ECG)
    path = save(files, tmp_path)
    [result] = read(path)
    assert (result.status, result.reason, result.page, result.ecg.rate_hz) == ("ok", "", None, 500)
    assert result.ecg.signals.dtype == np.float32
    assert np.abs(result.ecg.signals - ECG.signals).max() < 0.006
    assert PATIENT not in repr(result)
    assert [file for file in tmp_path.iterdir() if is_ecg_file(file)] == [path]
    assert {file.name for file in source_files(path)} == set(files)


def test_every_reader_takes_another_rate_and_length(export, tmp_path):
    [result] = read(save(export(known_ecg(24, 250)), tmp_path))
    assert np.abs(result.ecg.resampled(250).signals - known_ecg(24, 250).signals).max() < 0.01


@pytest.mark.parametrize("share", [0, 0.01, 0.61])
def test_every_reader_refuses_a_file_cut_short(export, tmp_path, share):
    files = export(ECG)
    largest = max(files, key=lambda name: len(files[name]))
    files[largest] = files[largest][: int(len(files[largest]) * share)]
    with pytest.raises(InputError) as refusal:
        read(save(files, tmp_path))
    assert PATIENT not in str(refusal.value)


def test_every_reader_refuses_a_flat_line(export, tmp_path):
    with pytest.raises(InputError, match="flat line"):
        read(save(export(Ecg(np.zeros((12, 1500)))), tmp_path))


@pytest.mark.parametrize("gain", [0.1, 10])
@pytest.mark.parametrize("size", [0.4, 1, 2.5])
def test_a_tenfold_error_in_gain_is_never_ok(tmp_path, size, gain):
    def status(factor):
        try:
            return read(save(EXPORTS["csv"](Ecg(ECG.signals * factor)), tmp_path))[0].status
        except InputError as error:
            assert "gain or unit" in str(error)
            return "failed"

    assert status(size) == "ok"
    assert status(size * gain) != "ok"


def test_a_dead_lead_and_swapped_limb_names_are_doubts(tmp_path):
    signals = ECG.signals[[1, 0, *range(2, 12)]] * (np.array(LEADS) != "V2")[:, None]
    signals[2] = 2 * signals[1]
    [result] = read(save(EXPORTS["csv"](Ecg(signals)), tmp_path))
    assert "missing or flat: V2" in result.reason
    assert "II = I + III" in result.reason


@pytest.mark.parametrize("suffix", [".pdf", ".dcm"])
def test_each_ecg_of_a_muse_pdf_is_read_also_inside_dicom(tmp_path, suffix):
    ecgs = [ECG, Ecg(ECG.signals * 0.7)]
    content = sample_pdfs.pdf([sample_pdfs.muse_page(ecg) for ecg in ecgs])
    results = read(
        save({f"a{suffix}": content if suffix == ".pdf" else dicom_file(EncapsulatedDocument=content)}, tmp_path)
    )
    for result, ecg in zip(results, ecgs, strict=True):
        assert (result.status, result.page.layout) == ("ok", "3x4+1")
        assert np.nanstd(result.ecg.signals[:, :4900] - ecg.signals[:, :4900], axis=1).max() < 0.002


def test_mutated_files_give_a_reading_or_a_reason(tmp_path):
    outcomes = list(fuzz.outcomes(range(130), tmp_path))
    assert [outcome for outcome in outcomes if outcome.fault] == []
    assert {outcome.was_read for outcome in outcomes} == {True, False}


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("A.JPG", b"x", "ecg"),
        ("empty.csv", b"", "ecg"),
        ("numbers.csv", b"1,2,3\n4,5,6\n", "ecg"),
        ("IM0001", b"\0" * 128 + b"DICM", "ecg"),
        ("1.2.840.17", b"\0" * 128 + b"DICM", "ecg"),
        ("other.xml", b"<!-- <a> --><ECG/>", "ecg"),
        ("labels.csv", b"file,label\na.png,LAD\n", "skipped"),
        ("waves.csv", b"record,lead,wave,onset\n1,II,QRS,20\n1,II,T,120\n", "skipped"),
        ("notes.txt", b"1 2 3", "skipped"),
        ("index.xml", b"<?xml version='1.0'?><catalog/>", "skipped"),
        ("LICENSE", b"MIT", "skipped"),
        ("orphan.dat", b"x", "skipped"),
        ("._a.png", b"x", "companion"),
        ("Thumbs.db", b"x", "companion"),
        ("DICOMDIR", b"\0" * 128 + b"DICM", "companion"),
        ("a.png.corotrace.json", b"{}", "companion"),
    ],
)
def test_files_in_a_folder_are_told_apart(tmp_path, name, content, kind):
    path = save({name: content}, tmp_path)
    assert (is_ecg_file(path), is_companion(path)) == (kind == "ecg", kind == "companion")


def test_a_correction_is_a_source_of_its_page(tmp_path):
    page = save({"a.png.corotrace.json": b"{}", "a.png": b"x"}, tmp_path)
    options = ReadOptions(corrections=tmp_path)
    elsewhere = reading.correction_paths(page, options)[0]
    elsewhere.write_text("{}")
    assert source_files(page, options) == [page, elsewhere, tmp_path / "a.png.corotrace.json"]


def test_a_path_that_gives_no_ecg_says_why(tmp_path, monkeypatch):
    monkeypatch.setattr(reading.kinds, "MAX_SIGNAL_BYTES", 10)
    save({"a.docx": b"x", "a.dat": b"x", "big.csv": b"x" * 11}, tmp_path)
    causes = {"absent.csv": "no such file", ".": "folder", "a.docx": "not read", "a.dat": "a.hea", "big.csv": "limit"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read(tmp_path / name)


@pytest.mark.parametrize("options", [{"rate_hz": 0}, {"unit": "mm"}])
def test_impossible_options_are_a_wrong_call(options):
    with pytest.raises(UsageError):
        ReadOptions(**options)


def test_a_wfdb_record_is_read_without_any_heavy_library(tmp_path):
    script = "import sys; from corotrace.reading import read; read(sys.argv[1]); print(*sys.modules)"
    path = os.fspath(save(EXPORTS["wfdb"](ECG), tmp_path))
    loaded = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "scipy", "cv2", "wfdb", "pydicom", "onnxruntime", "ecgdatakit"} & set(loaded.split())
