"""The `model/` folder that a study writes and `predict --model` applies."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

from corotrace.errors import UsageError
from corotrace.models import probabilities
from corotrace.models.catalogue import CATALOGUE
from corotrace.models.classifier import ModelOptions, Representation
from corotrace.models.fitting import Fitted
from corotrace.models.storage import LARGEST_BYTES, unpack
from corotrace.reading import Reading

FORMAT = "corotrace-model"
FORMAT_VERSION = 1
MANIFEST = "model.json"


@dataclass(frozen=True)
class Column:
    """A clinical column: a number, or a category with one indicator for each of its `levels`."""

    name: str
    levels: tuple[str, ...] = ()
    """One or two levels make a single indicator, of the last."""

    @property
    def width(self) -> int:
        return len(self.levels) if len(self.levels) > 2 else 1


@dataclass(frozen=True)
class Manifest:
    """All of a model but its weights. Nothing in it is about any one patient."""

    name: str
    description: str
    members: tuple[str, ...]
    classes: tuple[str, ...]
    prevalence: tuple[float, ...]
    multilabel: bool
    neither: str | None
    """The answer when several classes can be true and none is."""
    columns: tuple[Column, ...]
    reads_as: str | None
    """The catalogue entry whose view of an ECG the members take. None for a model of clinical columns alone."""
    representation: str | None
    row_shape: tuple[int, ...]
    image: str
    fine_tune: bool
    keeps_training_rows: bool
    versions: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class SavedModel:
    """A study's best model, ready for new cases."""

    manifest: Manifest
    members: tuple[Fitted, ...]
    representation: Representation | None
    digest: str

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def description(self) -> str:
        return self.manifest.description

    @property
    def classes(self) -> tuple[str, ...]:
        return self.manifest.classes

    @property
    def multilabel(self) -> bool:
        return self.manifest.multilabel

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.manifest.columns

    @property
    def reads_ecg(self) -> bool:
        return self.representation is not None

    def represent(self, reading: Reading) -> np.ndarray:
        """What the model sees of one ECG. Raises InputError for an ECG that it cannot judge."""
        if self.representation is None:
            raise UsageError(f"The model {self.name} reads clinical columns, not ECGs. Give it a sheet.")
        return self.representation.compute(reading)

    def predict(self, ecgs: np.ndarray | None = None, clinical: np.ndarray | None = None) -> np.ndarray:
        """Probabilities at the study's prevalence, shape (cases, classes)."""
        if self.columns and clinical is None:
            names = ", ".join(column.name for column in self.columns)
            raise UsageError(f"The model {self.name} needs a sheet with the columns {names}.")
        rows = join_columns(ecgs, clinical)
        balanced = np.mean([member.predict(rows) for member in self.members], axis=0, dtype=float)
        return probabilities.at_prevalence(balanced, np.array(self.manifest.prevalence), self.multilabel)

    def decide(self, found: np.ndarray) -> list[str]:
        """The `predicted` label for each row of `predict`."""
        prevalence = np.array(self.manifest.prevalence)
        return probabilities.decide(found, prevalence, self.classes, self.multilabel, self.manifest.neither)


def join_columns(ecgs: np.ndarray | None, clinical: np.ndarray | None) -> np.ndarray:
    """The rows that a classifier takes: the ECG's values, then the clinical ones."""
    parts = [part for part in (ecgs, clinical) if part is not None and part.shape[1]]
    return parts[0] if len(parts) == 1 else np.hstack(parts, dtype=np.float32)


def model_files(manifest: Manifest, packed: Sequence[bytes]) -> dict[str, bytes]:
    """The folder's files by name. The manifest is last, and names the others by their content."""
    files = {_member_file(index): content for index, content in enumerate(packed)}
    digests = [sha256(content).hexdigest() for content in packed]
    stated = {"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(manifest), "sha256": digests}
    return files | {MANIFEST: json.dumps(stated, indent=2, ensure_ascii=False).encode()}


def load_model(path: str | Path) -> SavedModel:
    """Load a `model/` folder, or the one in a study's folder. No code from it is run."""
    path = Path(path)
    places = (path / MANIFEST, path / "model" / MANIFEST, *([path] if path.name == MANIFEST else []))
    found = next((place for place in places if place.is_file()), None)
    if found is None:
        raise UsageError(f"{path}: no {MANIFEST} here. Give the model folder that `corotrace study` wrote.")
    try:
        return _load(found)
    except UsageError as error:
        raise UsageError(f"{found.parent}: this model cannot be used: {error}.") from error
    except Exception as error:  # A damaged file can make any of the libraries below raise anything.
        raise UsageError(f"{found.parent}: this model is damaged ({type(error).__name__}: {error}).") from error


def _member_file(index: int) -> str:
    return f"classifier-{index + 1}.skops"


def _read(path: Path) -> bytes:
    if not path.is_file() or path.stat().st_size > LARGEST_BYTES:
        raise UsageError(f"{path.name} is missing, or larger than {LARGEST_BYTES >> 20} MB")
    return path.read_bytes()


def _load(path: Path) -> SavedModel:
    text = _read(path)
    stated = json.loads(text)
    if stated.pop("format", None) != FORMAT:
        raise UsageError("it was not written by corotrace")
    if (version := stated.pop("format_version")) != FORMAT_VERSION:
        raise UsageError(f"it has format version {version}, and this corotrace reads version {FORMAT_VERSION}")
    digests = stated.pop("sha256")
    stated["columns"] = [Column(column["name"], tuple(column["levels"])) for column in stated["columns"]]
    stated |= {key: tuple(value) for key, value in stated.items() if isinstance(value, list)}
    manifest = Manifest(**stated)
    members = []
    for index, digest in enumerate(digests):
        content = _read(path.with_name(_member_file(index)))
        if sha256(content).hexdigest() != digest:
            raise UsageError(f"{_member_file(index)} is not the file that was saved with it")
        members.append(unpack(content, manifest.row_shape))
    trial = np.zeros((1, *manifest.row_shape), np.float32)
    widths = {member.predict(trial).shape[1] for member in members} | {len(manifest.prevalence)}
    if not members or widths != {len(manifest.classes)}:
        raise UsageError("its classes are not those of its classifiers")
    return SavedModel(manifest, tuple(members), _representation(manifest, path.parent), sha256(text).hexdigest())


def _representation(manifest: Manifest, folder: Path) -> Representation | None:
    if manifest.reads_as is None:
        return None
    options = ModelOptions(manifest.image, manifest.fine_tune, saved_in=folder.absolute())
    representation = CATALOGUE[manifest.reads_as].represent(options)
    if representation.key != manifest.representation:
        raise UsageError(
            "it was fitted on other ECG features, or a file of its network has changed; run its study again"
        )
    return representation
