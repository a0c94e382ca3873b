"""WFDB records, in and out: a header, and the signal files that it names."""

import re
import zlib
from pathlib import Path

import numpy as np

from corotrace.ecg import LEADS, RATE_HZ, Ecg
from corotrace.errors import InputError
from corotrace.formats.channels import Channel, assemble
from corotrace.formats.recording import Recording, check_extent, microvolts, parsing

# A header of twelve signals is under 1 kB; comments and long lists of segments stay far below this.
_MAX_HEADER_BYTES = 1_000_000
_INVALID_SAMPLE = -32768


def record_files(header: Path) -> list[Path]:
    """The files that a header names: its signal files, or its segments' headers and their signal files."""
    names, segmented = _named(header)
    if not segmented:
        return [header.parent / name for name in names]
    segments = [header.parent / f"{name}.hea" for name in names]
    return segments + [header.parent / name for segment in segments if segment.is_file() for name in _named(segment)[0]]


def _lines(header: Path) -> list[list[str]]:
    """The words of each line that is not a comment. The first is the record line."""
    with header.open(encoding="utf-8-sig", errors="replace") as file:
        lines = (line.split() for line in file.read(_MAX_HEADER_BYTES).splitlines())
    return [words for words in lines if words and not words[0].startswith("#")]


def _named(header: Path) -> tuple[list[str], bool]:
    """The first word of each line below the record line, and whether those are segments."""
    first_words = [words[0] for words in _lines(header)]
    # "~" stands for a gap, or for a signal that is stored nowhere.
    names = list(dict.fromkeys(word for word in first_words[1:] if word != "~"))
    return names, bool(first_words) and "/" in first_words[0]


def read_wfdb(header: Path) -> Recording:
    """A record in any storage format of the wfdb library, which include FLAC and `.mat`."""
    import wfdb

    header = header.absolute()
    with parsing("WFDB record"):
        for file in record_files(header):
            if file.parent != header.parent:
                raise InputError("the header names a signal file outside its own folder")
            if not file.is_file():
                raise InputError(f'its signal file "{file.name}" is missing from the folder')
        # The rate and length are optional. Where stated, a Holter recording is refused before it is loaded.
        if len(words := _lines(header)[0]) > 3 and int(words[3]):
            check_extent(int(words[3]), float(words[2].partition("/")[0]))
        record = wfdb.read_record(header, layout="uniform", resolution=32)
    stored = zip(record.metadata.signals, record.signals.values.T, strict=True)
    return Recording(
        assemble(Channel(s.name or "", values, s.units or "mV", record.metadata.fs) for s, values in stored)
    )


def wfdb_files(ecg: Ecg, name: str) -> dict[str, bytes]:
    """A record in format 16, at 500 Hz in steps of 1 µV. Blanks are WFDB's invalid sample, which reads as NaN."""
    # A header can spell only these characters. The hash keeps apart names that differ in others.
    record = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)
    if record != name:
        record += f"_{zlib.crc32(name.encode(errors='surrogatepass')):08x}"
    samples = microvolts(ecg.resampled().signals, blank=_INVALID_SAMPLE)
    lines = [f"{record} {len(LEADS)} {RATE_HZ:g} {samples.shape[1]}"] + [
        f"{record}.dat 16 1000(0)/mV 16 0 {values[0]} {values.sum(dtype=np.int16)} 0 {lead}"
        for lead, values in zip(LEADS, samples, strict=True)
    ]
    return {f"{record}.dat": samples.T.tobytes(), f"{name}.hea": "\n".join([*lines, ""]).encode()}
