"""WFDB records: a header, and the signal files that it names."""

from pathlib import Path

from corotrace.ecg import Ecg, lead_name
from corotrace.errors import InputError
from corotrace.formats.recording import Recording, check_extent, in_mv, parsing

# A header of twelve signals is under 1 kB; comments and long lists of segments stay far below this.
_MAX_HEADER_BYTES = 1_000_000


def record_files(header: Path) -> list[Path]:
    """The files that a header names: its signal files, or its segments' headers and their signal files."""
    names, segmented = _named(header)
    if not segmented:
        return [header.parent / name for name in names]
    segments = [header.parent / f"{name}.hea" for name in names]
    return segments + [header.parent / name for segment in segments if segment.is_file() for name in _named(segment)[0]]


def _named(header: Path) -> tuple[list[str], bool]:
    """The first word of each line below the record line, and whether those are segments."""
    with header.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [words for line in file.read(_MAX_HEADER_BYTES).splitlines() if (words := line.split())]
    first_words = [words[0] for words in lines if not words[0].startswith("#")]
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
        record = wfdb.read_record(header, layout="uniform", resolution=32)
    channels = zip(record.metadata.signals, record.signals.values.T, strict=True)
    leads = [
        (name, in_mv(mv, each.units or "mV", name)) for each, mv in channels if (name := lead_name(each.name or ""))
    ]
    check_extent(len(record.signals.values), record.metadata.fs)
    return Recording(Ecg.from_leads(leads, record.metadata.fs))
