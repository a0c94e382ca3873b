"""Everything that decides a study's figures, as one value that a command line or a TOML file can state."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import tomli_w

from corotrace.errors import UsageError

DESIGNS = ("all", "random", "acute", "non-acute")
IMAGES = ("raw", "background-removed", "cropped")
FORMAT_VERSION = 1


def _option(kind: str, default: Any = None, choices: tuple[str, ...] = ()) -> Any:
    return field(default=() if kind == "list" else default, metadata={"kind": kind, "choices": choices})


@dataclass(frozen=True)
class StudyOptions:
    """One field for each option of `corotrace study`; docs/study.md explains them."""

    cohort: Path = field(metadata={"kind": "path", "choices": ()})
    label: str | None = _option("text")
    file: str | None = _option("text")
    patient: str | None = _option("text")
    patient_from: str | None = _option("text")
    acute: str | None = _option("text")
    ignore: tuple[str, ...] = _option("list")
    features: tuple[str, ...] = _option("list")
    classes: tuple[str, ...] = _option("list")
    normal: str = _option("text", "NOR")

    stenosis: str | None = _option("text")
    threshold: float | None = _option("number")
    lm_threshold: float | None = _option("number")
    groups: str | None = _option("text")
    cuts: str | None = _option("text")
    angiography: Path | None = _option("path")  # noqa: RUF009
    ecg_date: str | None = _option("text")
    angio_date: str | None = _option("text")
    date_order: str | None = _option("text")
    window: int | None = _option("integer")
    per_patient: str | None = _option("text")

    design: tuple[str, ...] = _option("list", choices=DESIGNS)
    models: tuple[Any, ...] = _option("list")
    """Names in the catalogue; from Python also scikit-learn estimators, or (name, estimator) pairs."""
    folds: int = _option("integer", 10)
    seed: int = _option("integer", 0)
    tune: bool = _option("flag", False)
    test: Path | None = _option("path")  # noqa: RUF009
    test_by: str | None = _option("text")
    by: tuple[str, ...] = _option("list")
    prevalence: tuple[str, ...] = _option("list")

    image: str = _option("text", "cropped", IMAGES)
    fine_tune: bool = _option("flag", False)
    epochs: int = _option("integer", 10)
    weights: Path | None = _option("path")  # noqa: RUF009

    layout: str | None = _option("text")
    speed: float | None = _option("number")
    gain: float | None = _option("number")
    rate: float | None = _option("number")
    unit: str | None = _option("text")
    corrections: Path | None = _option("path")  # noqa: RUF009

    @classmethod
    def gather(cls, cohort: str | Path, **given: Any) -> "StudyOptions":
        """Options from keywords, over those of `cohort` if that is a TOML file. None means not given."""
        source = Path(cohort)
        stated = _read_toml(source) if source.suffix.lower() == ".toml" else {"cohort": source}
        options = cls(**(stated | _typed(given, Path(), "")))
        if options.folds < 2:
            raise UsageError("--folds must be at least 2.")
        if options.epochs < 1:
            raise UsageError("--epochs must be at least 1.")
        if not 0 <= options.seed < 2**31:
            raise UsageError(f"--seed must be between 0 and {2**31 - 1}.")
        return replace(options, design=tuple(name for name in DESIGNS if name in (options.design or ("all",))))

    def to_toml(self, folder: Path) -> str:
        """The file that repeats this study, with paths relative to `folder`, where it will lie."""
        stated = {
            name.replace("_", "-"): _relative(value, folder) if isinstance(value, Path) else value
            for name, value in self._stated().items()
        }
        return "# Repeat this study with: corotrace study study.toml -o DIR\n" + tomli_w.dumps(
            {"format-version": FORMAT_VERSION, **stated}
        )

    def _stated(self) -> dict[str, Any]:
        values = {option.name: getattr(self, option.name) for option in fields(self)}
        values["models"] = tuple(map(model_name, self.models))
        return {name: value for name, value in values.items() if value is not None and value != ()}


def model_name(model: Any) -> str:
    if isinstance(model, tuple):
        return str(model[0])
    return model if isinstance(model, str) else type(model).__name__


def _relative(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # On another Windows drive.
        return path.resolve().as_posix()


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        stated = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"{path}: {getattr(error, 'strerror', None) or error}.") from error
    stated = {name.replace("-", "_").lower(): value for name, value in stated.items()}
    if (version := stated.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise UsageError(f"{path} has format version {version}, and this corotrace reads version {FORMAT_VERSION}.")
    if "cohort" not in stated:
        raise UsageError(f'{path} names no cohort. Add a line such as: cohort = "cohort.xlsx"')
    return _typed(stated, path.parent, f"{path}: ")


def _typed(values: Mapping[str, Any], folder: Path, where: str) -> dict[str, Any]:
    known = {option.name: option.metadata for option in fields(StudyOptions)}
    typed = {}
    for name, value in values.items():
        shown = name.replace("_", "-")
        if name not in known:
            hint = "".join(f' Did you mean "{near}"?' for near in get_close_matches(name, known, 1))
            raise UsageError(f'{where}there is no option "{shown}".{hint}')
        if value is None:
            continue
        kind, choices = known[name]["kind"], known[name]["choices"]
        try:
            typed[name] = _as(kind, value, folder, name)
        except TypeError:
            raise UsageError(f"{where}{shown} must be {_KINDS[kind][1]}, not {value!r}.") from None
        if choices:
            chosen = tuple(word.lower() for word in (typed[name] if kind == "list" else [typed[name]]))
            if wrong := [word for word in chosen if word not in choices]:
                raise UsageError(f'{where}{shown} cannot be "{wrong[0]}". Choose from {", ".join(choices)}.')
            typed[name] = chosen if kind == "list" else chosen[0]
    return typed


_KINDS: dict[str, tuple[Any, str]] = {
    "text": (str | int | float, "text"),
    "integer": (int, "a whole number"),
    "number": (int | float, "a number"),
    "flag": (bool, "true or false"),
    "path": (str | os.PathLike, "a path"),
    "list": (object, "a list"),
}


def _as(kind: str, value: Any, folder: Path, name: str) -> Any:
    if isinstance(value, Mapping):
        if name == "models":
            return tuple(value.items())
        value = ",".join(f"{key}={item}" for key, item in value.items())
    if name == "cuts" and isinstance(value, list | tuple):
        value = ",".join(map(str, value))
    if not isinstance(value, _KINDS[kind][0]) or (isinstance(value, bool) and kind != "flag"):
        raise TypeError
    if kind == "list":
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(part for item in items for part in _parts(item, name))
    if kind == "path":
        return folder / value
    return str(value) if kind == "text" else value


def _parts(item: Any, name: str) -> list[Any]:
    if name == "models" and not isinstance(item, str):
        return [item]
    return [part.strip() for part in str(item).split(",") if part.strip()]
