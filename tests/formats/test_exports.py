import io

import edfio
import numpy as np
import pytest
import wfdb
from PIL import Image

from benchmarks import sample_exports as made
from benchmarks.sample_exports import known_ecg, save
from corotrace.ecg import LEADS
from corotrace.errors import InputError
from corotrace.formats.dicom import Wrapped, read_dicom
from corotrace.reading import read

ECG = known_ecg()


@pytest.mark.parametrize(
    "name",
    [
        "E07500.hea",
        "aecg-1.xml",
        "dicom-1.dcm",
        "scp-1.scp",
        "muse-1.xml",
        "muse-2.xml",
        "sierra-1.xml",
        "sierra-2.xml",
    ],
)
def test_a_real_export_gives_ten_whole_seconds(shared, name):
    [result] = read(shared / "exports" / name)
    assert (result.status, result.ecg.rate_hz, result.ecg.signals.shape) == ("ok", 500, (12, 5000))
    assert np.isfinite(result.ecg.signals).all()
    assert np.abs(result.ecg["I"] + result.ecg["III"] - result.ecg["II"]).max() < 0.02


def test_one_recording_agrees_in_aecg_dicom_and_scp(shared):
    first, *others = (read(shared / "exports" / name)[0].ecg for name in ("aecg-1.xml", "dicom-1.dcm", "scp-1.scp"))
    assert max(np.abs(other.signals - first.signals).max() for other in others) <= 0.01


def test_a_flac_record_has_the_first_values_that_its_header_states(shared):
    [result] = read(shared / "ptbxl/records/00/00001.hea")
    assert (result.ecg.rate_hz, result.ecg["I"][0], result.ecg["V6"][0]) == pytest.approx((100, -0.12, -0.08))


@pytest.mark.parametrize("export", [made.aecg, made.dicom])
def test_leads_recorded_in_turns_keep_their_times(tmp_path, export):
    [result] = read(save(export(ECG, columns=4), tmp_path))
    recorded = np.arange(12)[:, None] // 3 == np.arange(5000) // 1250
    assert np.allclose(result.ecg.signals, np.where(recorded, ECG.signals, np.nan), atol=0.003, equal_nan=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("root", ["RestingECG", "restingecgdata", "AnnotatedECG"])
def test_xml_entities_are_never_resolved(tmp_path, root, encoding):
    xml = f'<!DOCTYPE {root} [<!ENTITY name "text">]><{root}>&name;</{root}>'
    with pytest.raises(InputError, match="entities"):
        read(save({"a.xml": xml.encode(encoding)}, tmp_path))


def test_a_wrong_checksum_is_a_doubt(tmp_path):
    content = bytearray(made.scp(ECG)["record.scp"])
    content[-100] ^= 1
    assert "checksum" in read(save({"a.scp": content}, tmp_path))[0].reason


def test_a_lead_without_a_unit_is_refused(tmp_path):
    content = made.muse(ECG)["muse.xml"].replace(b"MICROVOLTS", b"COUNTS")
    with pytest.raises(InputError, match="unit of voltage"):
        read(save({"a.xml": content}, tmp_path))


def test_edf_in_microvolts_among_other_channels(tmp_path):
    signals = [edfio.EdfSignal(ECG[lead] * 1000, 500, label=f"ECG {lead}", physical_dimension="uV") for lead in LEADS]
    pulse = edfio.EdfSignal(np.arange(10.0), 1, label="SpO2", physical_dimension="%")
    edfio.Edf([pulse, *signals[::-1]]).write(tmp_path / "a.EDF")
    assert np.abs(read(tmp_path / "a.EDF")[0].ecg.signals - ECG.signals).max() < 0.001


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"mat.mat", b"gone.mat", '"gone.mat" is missing'),
        (b"mat.mat", b"../mat.mat", "outside"),
        (b"500 5000", b"500 9000000", "60 minutes"),
    ],
)
def test_a_wfdb_header_is_checked_before_its_signals_are_read(tmp_path, old, new, cause):
    files = made.wfdb_mat(ECG)
    with pytest.raises(InputError, match=cause):
        read(save(files | {"mat.hea": files["mat.hea"].replace(old, new)}, tmp_path))


@pytest.mark.parametrize("storage", ["16", "516", "212", "32"])
def test_wfdb_records_agree_with_the_library(tmp_path, storage):
    values = np.column_stack([ECG[lead] for lead in made.STORED_LEADS]) * 1000
    values[100:200, 3] = np.nan
    names, units = made.STORED_LEADS, ["uV"] * 8
    wfdb.write_signals(
        tmp_path / "a", values, fs=500, kind="physical", formats=storage, channel_names=names, units=units
    )
    expected = wfdb.read_record(tmp_path / "a", layout="uniform").signals.values.T / 1000
    ecg = read(tmp_path / "a.hea")[0].ecg
    assert np.allclose([ecg[lead] for lead in names], expected, atol=1e-6, equal_nan=True)


def test_a_wfdb_record_may_have_capital_suffixes_and_a_loose_header(tmp_path):
    files = made.wfdb_mat(ECG)
    header = (
        files["mat.hea"].replace(b"mat 12 500 5000", b"mat.mat 12 500 5000 05-Feb-2020 11:39:16").replace(b"mV", b"mv")
    )
    path = save({"mat.MAT": files["mat.mat"], "mat.HEA": b"\xef\xbb\xbf" + header.replace(b"\n", b"\r\n")}, tmp_path)
    assert np.abs(read(path)[0].ecg.signals - ECG.signals).max() < 0.003


def test_a_pdf_in_dicom_is_unwrapped(tmp_path):
    path = save({"a.dcm": made.dicom_file(EncapsulatedDocument=b"%PDF-1.4")}, tmp_path)
    assert read_dicom(path) == Wrapped(b"%PDF-1.4", is_pdf=True)


@pytest.mark.parametrize("kind", ["RGB", "MONOCHROME1", "MONOCHROME2"])
def test_a_picture_in_dicom_is_unwrapped(tmp_path, kind):
    shown = np.random.default_rng(0).integers(0, 256, (20, 30, 3) if kind == "RGB" else (20, 30), np.uint8)
    content = made.dicom_file(
        Rows=20,
        Columns=30,
        SamplesPerPixel=3 if kind == "RGB" else 1,
        PlanarConfiguration=0,
        PhotometricInterpretation=kind,
        BitsAllocated=8,
        BitsStored=8,
        PixelRepresentation=0,
        PixelData=(255 - shown if kind == "MONOCHROME1" else shown).tobytes(),
    )
    assert np.array_equal(Image.open(io.BytesIO(read_dicom(save({"a.dcm": content}, tmp_path)).content)), shown)
