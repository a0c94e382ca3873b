"""A known ECG as each device would export it, written from the formats' specifications, for the tests and the fuzzer.

Every file that can name a patient names `PATIENT`.
"""

import base64
import binascii
import io
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from corotrace.ecg import LEADS, LIMB_FROM_I_II, Ecg
from corotrace.formats.writers import WRITERS

PATIENT = "Quixote"
STORED_LEADS = ("I", "II", *LEADS[6:])
LEAD_NUMBERS = dict(zip(LEADS, (1, 2, 61, 62, 63, 64, 3, 4, 5, 6, 7, 8), strict=True))
STEP_UV = 5

Files = dict[str, bytes]
"""Contents by name, with the main file last."""


def known_ecg(duration_s: float = 10.0, rate_hz: float = 500.0) -> Ecg:
    """Smooth beats that differ in every lead, and are the same at any rate."""
    time = np.arange(round(duration_s * rate_hz)) / rate_hz
    phase = (time + 0.1) % 0.83
    waves = [
        np.exp(-0.5 * ((phase - at) / width) ** 2)
        for at, width in ((0.2, 0.025), (0.36, 0.012), (0.39, 0.012), (0.6, 0.045))
    ]
    heights = np.random.default_rng(0).uniform((0.05, 0.6, -0.9, -0.2), (0.15, 1.6, -0.1, 0.5), (8, 4))
    stored = heights @ waves + 0.04 * np.sin(np.outer(np.arange(2, 10), time) + 1)
    return Ecg(np.vstack([LIMB_FROM_I_II @ stored[:2], stored[2:]]), rate_hz)


def counts(mv: np.ndarray) -> np.ndarray:
    return np.rint(mv * 1000 / STEP_UV).astype("<i2")


def muse(ecg: Ecg) -> Files:
    """Eight leads, after a median beat."""

    def waveform(kind: str, samples: int | None) -> str:
        leads = "".join(
            f"<LeadData><LeadSampleCountTotal>{len(data := counts(ecg[lead][:samples]))}</LeadSampleCountTotal>"
            f"<LeadAmplitudeUnitsPerBit>{STEP_UV}</LeadAmplitudeUnitsPerBit><LeadID>{lead}</LeadID>"
            f"<LeadAmplitudeUnits>MICROVOLTS</LeadAmplitudeUnits><LeadDataCRC32>{binascii.crc32(data.tobytes())}"
            f"</LeadDataCRC32><WaveFormData>{base64.b64encode(data.tobytes()).decode()}</WaveFormData></LeadData>\n"
            for lead in STORED_LEADS
        )
        return (
            f"<Waveform><WaveformType>{kind}</WaveformType><SampleBase>{ecg.rate_hz:g}</SampleBase>{leads}</Waveform>"
        )

    text = (
        '<?xml version="1.0" encoding="ISO-8859-1"?>\n<!DOCTYPE RestingECG SYSTEM "restecg.dtd">\n<RestingECG>'
        f"<PatientDemographics><PatientLastName>{PATIENT}</PatientLastName></PatientDemographics>"
        f"{waveform('Median', 100)}{waveform('Rhythm', None)}</RestingECG>"
    )
    return {"muse.xml": text.encode("latin-1")}


def sierra(ecg: Ecg) -> Files:
    """UTF-16. Ten seconds are followed by one with a calibration pulse."""
    pulse = np.tile(np.repeat([0, 0, 0, 1, 0], int(ecg.rate_hz) // 5), (12, 1))
    samples = counts(np.hstack([ecg.signals, pulse]) if ecg.duration_s == 10 else ecg.signals)
    text = (
        '<?xml version="1.0" encoding="UTF-16"?><restingecgdata xmlns="http://www3.medical.philips.com"><documentinfo>'
        "<documenttype>PhilipsECG</documenttype><documentversion>1.04</documentversion></documentinfo><patient>"
        f"<generalpatientdata><name><lastname>{PATIENT}</lastname></name></generalpatientdata></patient><waveforms>"
        f'<parsedwaveforms dataencoding="Base64" numberofleads="12" leadlabels="{" ".join(LEADS)}" '
        f'durationperchannel="{samples.shape[1] / ecg.rate_hz * 1000:g}" samplespersecond="{ecg.rate_hz:g}" '
        f'resolution="{STEP_UV}">{base64.b64encode(samples.tobytes()).decode()}</parsedwaveforms></waveforms>'
        "</restingecgdata>"
    )
    return {"sierra.xml": text.encode("utf-16")}


def _groups(ecg: Ecg, columns: int) -> list[tuple[float, dict[str, np.ndarray]]]:
    """The start and the leads of each group, for a machine that records its leads in several turns."""
    leads, samples = len(LEADS) // columns, ecg.signals.shape[1] // columns
    return [
        (
            n * samples / ecg.rate_hz,
            {lead: counts(ecg[lead][n * samples :][:samples]) for lead in LEADS[n * leads :][:leads]},
        )
        for n in range(columns)
    ]


def aecg(ecg: Ecg, columns: int = 1) -> Files:
    sets = "".join(
        '<component><sequenceSet><component><sequence><code code="TIME_ABSOLUTE"/><value>'
        f'<head value="200211220910{start_s:06.3f}"/><increment value="{1000 / ecg.rate_hz}" unit="ms"/>'
        "</value></sequence></component>"
        + "".join(
            f'\n<component><sequence><code code="MDC_ECG_LEAD_{lead.upper()}"/><value><origin value="0.1" unit="mV"/>'
            f'<scale value="{STEP_UV}" unit="uV"/><digits>{" ".join(map(str, values - 100 // STEP_UV))}</digits>'
            "</value></sequence></component>"
            for lead, values in leads.items()
        )
        + "</sequenceSet></component>"
        for start_s, leads in _groups(ecg, columns)
    )
    text = (
        f'<AnnotatedECG xmlns="urn:hl7-org:v3"><componentOf><name>{PATIENT}</name></componentOf>'
        f'<component><series><code code="RHYTHM"/>{sets}</series></component></AnnotatedECG>'
    )
    return {"aecg.xml": text.encode()}


def _dataset(**elements: Any) -> Dataset:
    dataset = Dataset()
    dataset.update(elements)
    return dataset


def dicom_file(**elements: Any) -> bytes:
    dataset = _dataset(
        SOPClassUID=uid.TwelveLeadECGWaveformStorage, SOPInstanceUID="1.2.3", PatientName=PATIENT, **elements
    )
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def dicom(ecg: Ecg, columns: int = 1) -> Files:
    """The median beat comes first, and the rhythm ends in 0.4 s of zeros."""

    def group(label: str, start_s: float, leads: dict[str, np.ndarray], padding: int) -> Dataset:
        samples = np.pad(np.column_stack(list(leads.values())), ((0, padding), (0, 0)))
        return _dataset(
            MultiplexGroupLabel=label,
            MultiplexGroupTimeOffset=start_s * 1000,
            WaveformOriginality="ORIGINAL" if label == "RHYTHM" else "DERIVED",
            NumberOfWaveformChannels=len(leads),
            NumberOfWaveformSamples=len(samples),
            SamplingFrequency=ecg.rate_hz,
            ChannelDefinitionSequence=[
                _dataset(
                    ChannelSourceSequence=[_dataset(CodeValue=f"2:{LEAD_NUMBERS[lead]}", CodingSchemeDesignator="MDC")],
                    ChannelSensitivity=STEP_UV / 2,
                    ChannelSensitivityCorrectionFactor=2,
                    ChannelSensitivityUnitsSequence=[_dataset(CodeValue="uV", CodingSchemeDesignator="UCUM")],
                )
                for lead in leads
            ],
            WaveformBitsAllocated=16,
            WaveformSampleInterpretation="SS",
            WaveformData=samples.tobytes(),
        )

    median = group("MEDIAN BEAT", 0, {lead: counts(ecg[lead][:100]) for lead in LEADS}, 0)
    padding = round(0.4 * ecg.rate_hz) if columns == 1 else 0
    rhythm = [group("RHYTHM", start_s, leads, padding) for start_s, leads in _groups(ecg, columns)]
    return {"waveform.dcm": dicom_file(WaveformSequence=[median, *rhythm])}


def scp(ecg: Ecg) -> Files:
    """Sections 0, 1, 3 and 6, with eight leads as first differences and no Huffman code."""

    def with_crc(data: bytes) -> bytes:
        return struct.pack("<H", binascii.crc_hqx(data, 0xFFFF)) + data

    def section(number: int, body: bytes) -> bytes:
        body += b"\0" * (len(body) % 2)
        return with_crc(struct.pack("<HIBB6s", number, 16 + len(body), 20, 20, b"" if number else b"SCPECG") + body)

    samples = [np.diff(counts(ecg[lead]), prepend=0).astype("<i2").tobytes() for lead in STORED_LEADS]
    ranges = b"".join(struct.pack("<IIB", 1, ecg.signals.shape[1], LEAD_NUMBERS[lead]) for lead in STORED_LEADS)
    rhythm = struct.pack("<HHBB8H", STEP_UV * 1000, round(1e6 / ecg.rate_hz), 1, 0, *map(len, samples))
    sections = {
        1: section(1, struct.pack("<BH", 0, len(PATIENT) + 1) + PATIENT.encode() + b"\0\xff\0\0"),
        3: section(3, bytes([8, 8 << 3 | 4]) + ranges),
        6: section(6, rhythm + b"".join(samples)),
    }
    pointers, at = struct.pack("<HII", 0, 136, 7), 7 + 136
    for number in range(1, 12):
        size = len(sections.get(number, b""))
        pointers, at = pointers + struct.pack("<HII", number, size, at if size else 0), at + size
    record = section(0, pointers) + b"".join(sections.values())
    return {"record.scp": with_crc(struct.pack("<I", 6 + len(record)) + record)}


def wfdb_mat(ecg: Ecg) -> Files:
    """As in the PhysioNet Challenges: a level 4 MAT-file, whose header takes 24 bytes."""
    samples = counts(ecg.signals)
    lines = [f"mat 12 {ecg.rate_hz:g} {samples.shape[1]}"]
    lines += [f"mat.mat 16+24 {1000 // STEP_UV}/mV 16 0 0 0 0 {lead.lower()}" for lead in LEADS]
    matrix = struct.pack("<5i4s", 30, *samples.shape, 0, 4, b"val") + samples.T.tobytes()
    return {"mat.mat": matrix, "mat.hea": "\n".join([*lines, f"# Name: {PATIENT}\n"]).encode()}


def table_in_rows(ecg: Ecg) -> Files:
    """Lines of notes, then a row for each lead, in µV with decimal commas."""
    rows = [
        f"Lead {lead};" + ";".join(f"{mv * 1000:.1f}".replace(".", ",") for mv in ecg[lead]) for lead in STORED_LEADS
    ]
    notes = [f"Patient;{PATIENT}", f"Sample rate;{ecg.rate_hz:g} Hz", "Unit;µV", ""]
    return {"rows.csv": "\r\n".join(notes + rows).encode("cp1252")}


def table_in_columns(ecg: Ecg) -> Files:
    """A title, then tab-separated columns with a row of units."""
    time_ms = np.arange(ecg.signals.shape[1]) * 1000 / ecg.rate_hz
    rows = ["\t".join(f"{value:.3f}" for value in row) for row in np.vstack([time_ms, ecg.signals]).T]
    head = [f"ECG of {PATIENT}", "\t".join(["Time", *LEADS]), "\t".join(["ms", *["mV"] * 12])]
    return {"columns.tsv": "\n".join(head + rows).encode()}


EXPORTS: dict[str, Callable[[Ecg], Files]] = {
    **{make.__name__: make for make in (muse, sierra, aecg, dicom, scp, wfdb_mat, table_in_rows, table_in_columns)},
    **{kind: lambda ecg, write=write: write(ecg, "written") for kind, write in WRITERS.items()},
}


def save(files: Files, folder: Path) -> Path:
    """Write the files, and return the main one."""
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder / list(files)[-1]
