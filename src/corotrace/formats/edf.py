"""EDF and EDF+ files, in and out.

EDF has no mark for a missing sample. Blanks are written as 0 mV, under an EDF+ annotation that names their lead.
"""

import io
from pathlib import Path

import numpy as np

from corotrace.ecg import LEADS, RATE_HZ, Ecg, lead_name, runs
from corotrace.errors import InputError
from corotrace.formats.channels import Channel, assemble, without_still_tail
from corotrace.formats.recording import FULL_SCALE_UV, Recording, check_extent, microvolts, parsing

# "@@" ties an annotation to a channel, in EDF+ and in MNE.
_BLANK = "not recorded@@"


def read_edf(path: Path) -> Recording:
    import edfio

    with parsing("EDF file") as warnings:
        edf = edfio.read_edf(path, lazy_load_data=False, header_encoding="latin-1")
        # A count of -1 is allowed while recording, and only means that the length is unknown.
        if any("header indicates" in (text := str(each.message)) and " -1 " not in text for each in warnings):
            raise InputError("the file's length is not what its header says: it is cut short or damaged")
        if edf.reserved.startswith("EDF+D") and not edf.is_continuous:
            raise InputError("the recording is interrupted (EDF+D): export one continuous part")
        blanks = [note for note in edf.annotations if note.text.startswith(_BLANK)]
        channels = []
        for signal in (signal for signal in edf.signals if lead_name(signal.label)):
            rate_hz = round(signal.sampling_frequency, 6)
            check_extent(edf.duration * rate_hz, rate_hz)
            values = np.array(signal.data)
            for note in (note for note in blanks if note.text == _BLANK + signal.label):
                values[round(note.onset * rate_hz) : round((note.onset + (note.duration or 0)) * rate_hz)] = np.nan
            channels.append(Channel(signal.label, values, signal.physical_dimension, rate_hz))
    return Recording(without_still_tail(assemble(channels)))


def edf_files(ecg: Ecg, name: str) -> dict[str, bytes]:
    """EDF+ at 500 Hz in steps of 1 µV, with no patient and no date."""
    import edfio

    signals = ecg.resampled().signals
    digital, physical = (-FULL_SCALE_UV, FULL_SCALE_UV), (-FULL_SCALE_UV / 1000, FULL_SCALE_UV / 1000)
    channels = [
        edfio.EdfSignal.from_digital(
            values, RATE_HZ, label=lead, physical_dimension="mV", physical_range=physical, digital_range=digital
        )
        for lead, values in zip(LEADS, microvolts(signals, blank=0), strict=True)
    ]
    blanks = [
        edfio.EdfAnnotation(start / RATE_HZ, (stop - start) / RATE_HZ, _BLANK + lead)
        for lead, values in zip(LEADS, signals, strict=True)
        for start, stop in runs(np.isnan(values)).tolist()
    ]
    # Records are all of one length, so a recording that ends between two seconds is one record, and is not padded.
    duration_s = signals.shape[1] / RATE_HZ
    file = io.BytesIO()
    edfio.Edf(channels, data_record_duration=1 if duration_s.is_integer() else duration_s, annotations=blanks).write(
        file
    )
    return {f"{name}.edf": file.getvalue()}
