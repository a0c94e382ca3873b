"""Files that are whole or absent, and the store of finished work that a run resumes from."""

import contextlib
import dataclasses
import functools
import hashlib
import os
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corotrace.errors import OutputError

Content = bytes | str | Iterable[bytes]
PARTIAL_SUFFIX = ".corotrace-partial"
_DIGEST_CHARS = 32


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal into a plain message."""
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"cannot write {path}: {error.strerror or error}. Once that is mended, the same command carries on."
        ) from None


def write_atomically(
    path: Path, content: Content, *, scratch: Path | None = None, before: Callable[[Path, str], None] | None = None
) -> None:
    """Write beside `path`, or in `scratch`, then rename. `before` sees the finished draft and its digest."""
    draft = (scratch or path.parent) / f".{os.getpid()}-{threading.get_ident()}{PARTIAL_SUFFIX}"
    chunks = [content.encode()] if isinstance(content, str) else [content] if isinstance(content, bytes) else content
    digest = hashlib.sha256()
    with writing(path):
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                for chunk in chunks:
                    file.write(chunk)
                    if before:
                        digest.update(chunk)
            if before:
                before(draft, digest.hexdigest()[:_DIGEST_CHARS])
            draft.replace(path)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


def file_digest(path: Path) -> str:
    """A digest of the file's content."""
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 18):
            digest.update(block)
    return digest.hexdigest()[:_DIGEST_CHARS]


def fingerprint(*parts: object) -> str:
    """A key that changes with any of these values, and with corotrace's own code and weights."""
    return hashlib.sha256(repr((_program_digest(), _plain(parts))).encode()).hexdigest()[:_DIGEST_CHARS]


def _plain(value: Any) -> object:
    """The value in a form whose repr is complete, and the same in every process."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, tuple | list):
        return [_plain(member) for member in value]
    if isinstance(value, Mapping):
        return [(_plain(name), _plain(member)) for name, member in value.items()]
    if isinstance(value, set | frozenset):
        return sorted(repr(_plain(member)) for member in value)
    if dataclasses.is_dataclass(value):
        return [(field.name, _plain(getattr(value, field.name))) for field in dataclasses.fields(value)]
    if hasattr(value, "tobytes"):
        return (value.shape, str(value.dtype), _plain(value.tolist() if value.dtype.hasobject else value.tobytes()))
    return repr(value)


@functools.cache
def _program_digest() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*.*"))
    digests = "".join(file_digest(file) for file in files if "__pycache__" not in file.parts and file.is_file())
    return hashlib.sha256(digests.encode()).hexdigest()


@dataclass(frozen=True)
class Store:
    """Bytes by key, one file for each. A checksum makes what a power cut has torn count as missing."""

    folder: Path

    def get(self, key: str) -> bytes | None:
        try:
            stored = (self.folder / key).read_bytes()
        except OSError:
            return None
        return stored[4:] if len(stored) >= 4 and stored[:4] == _checksum(stored[4:]) else None

    def put(self, key: str, value: bytes) -> None:
        write_atomically(self.folder / key, (_checksum(value), value))

    def prune(self, keep: Iterable[str | None]) -> None:
        """Forget everything else, so that nothing stays of inputs that have changed or gone."""
        wanted = set(keep)
        if self.folder.is_dir():
            for name in os.listdir(self.folder):  # noqa: PTH208
                if name not in wanted:
                    (self.folder / name).unlink(missing_ok=True)


def _checksum(value: bytes) -> bytes:
    return zlib.crc32(value).to_bytes(4)
