"""What a desk does with an ECG file. It keeps the last few open, so that a correction needs no second tracing."""

import contextlib
import io
import os
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module

from corotrace import reading
from corotrace.batch import InputFile, file_digest
from corotrace.errors import InputError
from corotrace.paper.correction import Correction, Stated
from corotrace.reading import Reading, ReadOptions
from corotrace.synth.simulate import simulate
from corotrace.web.actions import Action
from corotrace.workflows.assess import assess
from corotrace.workflows.review import OpenFile, Shown, saved_model

# Each holds its picture and its tracings, some 100 MB for a photo.
_FILES_HELD = 2
# Enough to place a corner, on any screen.
_PICTURE_SIDE_PX = 1600
_NICENESS = 5


@dataclass(frozen=True)
class Subject:
    """A file, and how it is to be read."""

    file: InputFile
    options: ReadOptions
    model: str | None

    def stamp(self) -> tuple[str, ...]:
        """Changes with the file's content, and with its correction."""
        try:
            return tuple(map(file_digest, reading.source_files(self.file.path, self.options)))
        except OSError:
            return ()


@dataclass(frozen=True)
class Seen:
    stamp: tuple[str, ...]
    """Of the files as they were when this was read."""
    ecgs: dict[int, Shown]
    whole: bool = True
    """Whether these are all the ECGs of the file."""


@dataclass(frozen=True)
class Change:
    before: Correction | None
    after: Correction | None


def warm_up(model: str | None) -> None:
    """Load the libraries and the model before the first file comes."""
    import_module("corotrace.paper.pdf")
    assess(Reading(simulate("NOR", 0)))
    if model:
        saved_model(model)


@cache
def give_way() -> None:
    """Let the desks and the server go before this process."""
    if hasattr(os, "nice"):
        os.nice(_NICENESS)


def show(subject: Subject, only: int | None = None) -> Seen:
    return _seen(subject, _open(subject), only)


def show_in_passing(subject: Subject) -> Seen:
    """For the batch pool, whose workers keep nothing open."""
    give_way()
    return _seen(subject, OpenFile(subject.file, subject.options, subject.model), None)


def change(subject: Subject, number: int, action: Action, only: int | None) -> tuple[Change, Seen]:
    file = _open(subject)
    before, after = file.saved(), action.apply(file, number)
    file.save(after)
    return Change(before, after), show(subject, only)


def restore(subject: Subject, correction: Correction | None) -> Seen:
    _open(subject).save(correction)
    return show(subject)


def rehearse(subject: Subject, number: int, stated: Stated) -> dict[str, object]:
    """How the page would read if this were stated. Nothing is saved, and stating it afterwards costs no tracing."""
    try:
        page = _open(subject).page(stated, number)
    except InputError as error:
        return {"status": "failed", "reason": str(error)}
    return {"status": "check" if page.doubts else "ok", "reason": "; ".join(page.doubts), "layout": page.layout}


def photograph(subject: Subject) -> bytes:
    """The picture as it was taken, as a small JPEG without its metadata."""
    from PIL import Image

    picture, stream = Image.fromarray(_open(subject).picture()), io.BytesIO()
    picture.thumbnail((_PICTURE_SIDE_PX, _PICTURE_SIDE_PX), Image.Resampling.BILINEAR)
    picture.save(stream, "JPEG", quality=80)
    return stream.getvalue()


def correction_file(subject: Subject) -> tuple[str, bytes]:
    """Its name beside the page, and its content."""
    return subject.file.path.name + reading.CORRECTION_SUFFIX, _open(subject).correction().to_json().encode()


def _seen(subject: Subject, file: OpenFile, only: int | None) -> Seen:
    stamp = subject.stamp()
    return Seen(stamp, dict(enumerate(file.show(only), only or 1)), whole=only is None)


def _open(subject: Subject) -> OpenFile:
    content = ""
    with contextlib.suppress(OSError):  # Reading it will say why.
        content = reading.content_digest(subject.file.path)
    return _held(subject, content)


@lru_cache(_FILES_HELD)
def _held(subject: Subject, content: str) -> OpenFile:
    return OpenFile(subject.file, subject.options, subject.model)
