"""WFDB records, in and out: a header, and the signal files that it names."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from corotrace.ecg import LEADS, RATE_HZ, Ecg, lead_name
from corotrace.errors import InputError
from corotrace.formats.channels import Channel, assemble
from corotrace.formats.recording import Recording, check_extent, microvolts, parsing

# A header of twelve signals is under 1 kB; comments and long lists of segments stay far below this.
_MAX_HEADER_BYTES = 1_000_000
_INVALID_SAMPLE = -32768
# The library takes seconds to reject such a number.
_ENDLESS_NUMBER = re.compile(r"\d{41}")
# File, format, gain, resolution, zero, first value, checksum, block size and name, with one sample a frame and no skew.
_PLAIN_SIGNAL = re.compile(
    r"\S+ (?P<format>16|516)(?:x1)?(?:\+(?P<offset>\d+))? "
    r"(?P<gain>[-+\d.eE]+)(?:\((?P<baseline>-?\d+)\))?(?:/(?P<unit>\S+))? \d+ (?P<zero>-?\d+) \S+ \S+ \d+ (?P<name>.+)"
)


def record_files(header: Path) -> list[Path]:
    """The files that a header names: its signal files, or its segments' headers and their signal files."""
    return _files(header, _lines(header))


def read_wfdb(header: Path) -> Recording:
    """A record in any storage format of the wfdb library, which include FLAC and `.mat`."""
    with parsing("WFDB record"):
        lines = _lines(header)
        if any(_ENDLESS_NUMBER.search(word) for words in lines for word in words[:8]):
            raise InputError("the header is damaged: it holds a number of more than 40 digits")
        files = _files(header, lines)
        for file in files:
            if file.parent != header.parent:
                raise InputError("the header names a signal file outside its own folder")
            if not file.is_file():
                raise InputError(f'its signal file "{file.name}" is missing from the folder')
        # The rate and the length are optional. Where stated, a Holter recording is refused before it is loaded.
        if len(lines[0]) > 3 and (count := int(lines[0][3])):
            check_extent(count, rate_hz := float(lines[0][2].partition("/")[0]))
            signals = [match for words in lines[1:] if (match := _PLAIN_SIGNAL.fullmatch(" ".join(words)))]
            if len(files) == 1 and len(signals) == len(lines) - 1 == int(lines[0][1]):
                return Recording(assemble(_plain_channels(files[0], signals, count, rate_hz)))
        return Recording(assemble(_any_channels(header)))


def _lines(header: Path) -> list[list[str]]:
    """The words of each line that is not a comment. The first is the record line."""
    with header.open(encoding="utf-8-sig", errors="replace") as file:
        lines = (line.split() for line in file.read(_MAX_HEADER_BYTES).splitlines())
    return [words for words in lines if words and not words[0].startswith("#")]


def _files(header: Path, lines: list[list[str]]) -> list[Path]:
    if not lines or "/" not in lines[0][0]:
        return _named(header, lines)
    segments = _named(header, lines, ".hea")
    return segments + [file for segment in segments if segment.is_file() for file in _named(header, _lines(segment))]


def _named(header: Path, lines: list[list[str]], suffix: str = "") -> list[Path]:
    """The files that begin the lines below the record line. "~" stands for a gap, or a signal stored nowhere."""
    files = [header.parent / (name + suffix) for name in dict.fromkeys(words[0] for words in lines[1:]) if name != "~"]
    # Copying from an old disk may have put the suffix in capitals.
    return [
        upper if not file.exists() and file.name and (upper := file.with_suffix(file.suffix.upper())).exists() else file
        for file in files
    ]


def _plain_channels(file: Path, signals: list[re.Match[str]], count: int, rate_hz: float) -> Iterator[Channel]:
    """One file of 16-bit samples, raw or FLAC, as nearly all 12-lead collections have.

    The library takes a quarter of a second to import, and rejects the headers of some of those collections.
    """
    [(storage, offset)] = {(signal["format"], int(signal["offset"] or 0)) for signal in signals}
    if storage == "16":
        samples = np.frombuffer(file.read_bytes(), "<i2", count * len(signals), offset).reshape(count, -1)
    else:
        import soundfile

        samples, _ = soundfile.read(file, count, offset, dtype="int16", always_2d=True)
    stored = np.where(samples == _INVALID_SAMPLE, np.nan, samples).T.reshape(len(signals), count)
    for signal, values in zip(signals, stored, strict=True):
        if not (gain := float(signal["gain"])) and lead_name(signal["name"]):
            raise InputError("the header marks its leads as uncalibrated, with a gain of 0, so their scale is unknown")
        physical = (values - int(signal["baseline"] or signal["zero"])) / (gain or 1)
        yield Channel(signal["name"], physical, signal["unit"] or "mV", rate_hz)


def _any_channels(header: Path) -> Iterator[Channel]:
    import wfdb

    record = wfdb.read_record(header.absolute(), layout="uniform", resolution=32)
    for signal, values in zip(record.metadata.signals, record.signals.values.T, strict=True):
        yield Channel(signal.name or "", values, signal.units or "mV", record.metadata.fs)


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
