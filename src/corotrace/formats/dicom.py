"""DICOM files: ECG waveforms (PS3.3 C.10.9), and the PDFs and pictures that other ECG objects wrap."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from corotrace.ecg import LEADS
from corotrace.errors import InputError
from corotrace.formats.channels import Channel, assemble, without_still_tail
from corotrace.formats.recording import Recording, parsing

# The SCP-ECG scheme ("5.6.3-9-61") and ISO 11073 ("2:61") give the leads the same numbers.
_LEAD_NUMBERS = dict(zip((1, 2, 61, 62, 63, 64, 3, 4, 5, 6, 7, 8, 65), (*LEADS, "-aVR"), strict=True))
_LEAD_CODES = {f"{scheme}{number}": lead for scheme in ("5.6.3-9-", "2:") for number, lead in _LEAD_NUMBERS.items()}
# A median beat lasts at most 1.2 s, and the shortest stretch of rhythm 2.5 s.
_MIN_RHYTHM_S = 2.0
_MAX_PIXELS = 120_000_000


@dataclass(frozen=True)
class Wrapped:
    """A page inside a DICOM file, as a file of its own."""

    content: bytes
    is_pdf: bool


def is_dicom(head: bytes) -> bool:
    return head[128:132] == b"DICM"


def read_dicom(path: Path) -> Recording | Wrapped:
    """The waveform if there is one, since it is exact, and otherwise the page."""
    import pydicom

    with parsing("DICOM file"):
        # From memory, so that a damaged length field cannot ask for more than the file holds.
        dataset = pydicom.dcmread(io.BytesIO(path.read_bytes()), force=True)
        if dataset.get("WaveformSequence"):
            if not (channels := list(_rhythm_channels(dataset))):
                raise InputError("the file holds only median beats, not the recording")
            return Recording(without_still_tail(assemble(channels)))
        if "EncapsulatedDocument" in dataset and b"%PDF" in dataset.EncapsulatedDocument[:1024]:
            return Wrapped(dataset.EncapsulatedDocument, is_pdf=True)
        if "PixelData" in dataset:
            return Wrapped(_bitmap(dataset), is_pdf=False)
    raise InputError("no waveform, PDF or picture in it: it is not a DICOM ECG, or is cut short")


def _rhythm_channels(dataset: Any) -> Iterator[Channel]:
    """The channels of every multiplex group of rhythm. A filtered copy is used only where there is no original."""
    groups = {
        index: group
        for index, group in enumerate(dataset.WaveformSequence)
        if group.NumberOfWaveformSamples >= _MIN_RHYTHM_S * group.SamplingFrequency
        and "MEDIAN" not in str(group.get("MultiplexGroupLabel")).upper()
    }
    originals = {index: group for index, group in groups.items() if group.get("WaveformOriginality") == "ORIGINAL"}
    for index, group in (originals or groups).items():
        if group.WaveformSampleInterpretation in ("MB", "AB"):
            raise InputError("the waveform is companded sound, not an ECG")
        start_s = float(group.get("MultiplexGroupTimeOffset") or 0) / 1000
        for definition, values in zip(group.ChannelDefinitionSequence, _samples(dataset, index).T, strict=True):
            source = definition.ChannelSourceSequence[0]
            name = _LEAD_CODES.get(source.get("CodeValue")) or str(source.get("CodeMeaning")).partition("(")[0]
            scale = float(definition.get("ChannelSensitivity") or 0)
            scale *= float(definition.get("ChannelSensitivityCorrectionFactor") or 1)
            unit = definition.ChannelSensitivityUnitsSequence[0].CodeValue if scale else ""
            physical = values * scale + float(definition.get("ChannelBaseline") or 0)
            yield Channel(name, physical, unit, float(group.SamplingFrequency), start_s)


def _samples(dataset: Any, index: int) -> np.ndarray:
    """A group's stored numbers, NaN where padded. Some files name 0 as their padding, though it is a voltage too."""
    from pydicom.waveforms import multiplex_array

    stored = multiplex_array(dataset, index, as_raw=True)
    if dataset.original_encoding[1] is False:
        stored = stored.byteswap()
    padding = dataset.WaveformSequence[index].get("WaveformPaddingValue")
    if isinstance(padding, bytes) and any(padding):
        return np.where(stored == np.frombuffer(padding, stored.dtype, 1), np.nan, stored)
    return stored


def _bitmap(dataset: Any) -> bytes:
    from PIL import Image
    from pydicom.pixels import apply_color_lut, get_decoder

    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise InputError("the file holds a series of frames, not one page")
    if dataset.Rows * dataset.Columns > _MAX_PIXELS:
        raise InputError(f"the picture is larger than the limit of {_MAX_PIXELS // 10**6} MP")
    if not get_decoder(dataset.file_meta.TransferSyntaxUID).is_available:
        raise InputError("the picture's compression is not read: export it as PNG or PDF")
    pixels = dataset.pixel_array
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, dataset)[..., :3]
    if pixels.dtype != np.uint8 or pixels.max() == 1:
        pixels = np.interp(pixels, (pixels.min(), pixels.max()), (0, 255)).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(255 - pixels if dataset.PhotometricInterpretation == "MONOCHROME1" else pixels).save(file, "BMP")
    return file.getvalue()
