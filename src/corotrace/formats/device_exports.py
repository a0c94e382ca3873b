"""GE MUSE XML, Philips Sierra XML and SCP-ECG, decoded by ecgdatakit.

Only the rhythm samples are taken from it: not the median beats, and nothing about the patient.
"""

from dataclasses import replace
from pathlib import Path

from corotrace.errors import InputError
from corotrace.formats.channels import Channel, assemble, without_still_tail
from corotrace.formats.recording import Recording, parsing

# Sierra follows ten seconds of signal with one that ends in a calibration pulse.
_SIERRA_STORED_S, _SIERRA_SIGNAL_S = 11, 10


def read_muse(path: Path) -> Recording:
    from ecgdatakit.parsing.parsers.ge_muse_xml import GEMuseXMLParser

    channels, doubts = _decode(path, GEMuseXMLParser, "GE MUSE XML file")
    return Recording(without_still_tail(assemble(channels)), doubts)


def read_sierra(path: Path) -> Recording:
    from ecgdatakit.parsing.parsers.sierra_xml import SierraXMLParser

    channels, doubts = _decode(path, SierraXMLParser, "Philips Sierra XML file")
    signals = (
        replace(channel, values=channel.values[: round(_SIERRA_SIGNAL_S * channel.rate_hz)])
        if len(channel.values) == _SIERRA_STORED_S * channel.rate_hz
        else channel
        for channel in channels
    )
    return Recording(without_still_tail(assemble(signals)), doubts)


def read_scp(path: Path) -> Recording:
    from ecgdatakit.parsing.parsers.scp_ecg import SCPECGParser

    channels, doubts = _decode(path, SCPECGParser, "SCP-ECG file")
    return Recording(without_still_tail(assemble(channels)), doubts)


def _decode(path: Path, parser: type, kind: str) -> tuple[list[Channel], tuple[str, ...]]:
    from ecgdatakit import ChecksumWarning, UnsupportedFormatError

    with parsing(kind) as warnings:
        try:
            leads = parser().parse(path).leads
        except UnsupportedFormatError as error:
            raise InputError(f"this {kind} has a version or a compression that is not read") from error
        channels = [
            Channel(
                lead.label,
                lead.samples * lead.resolution + lead.offset if lead.is_raw else lead.samples,
                lead.resolution_unit if lead.is_raw else lead.units,
                lead.sampling_rate,
                # SCP-ECG numbers its samples from 1, and may record the leads a group at a time.
                (int(lead.annotations.get("start_sample", 1)) - 1) / lead.sampling_rate,
            )
            for lead in leads
        ]
    damaged = any(issubclass(warning.category, ChecksumWarning) for warning in warnings)
    return channels, ("the file's checksum is wrong: it was edited or damaged",) * damaged
