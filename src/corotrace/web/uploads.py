"""Files that the browser hands over, and the private folder in which they last until the server ends."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from starlette.requests import Request

from corotrace.errors import OutputError, UsageError

# Five times a photo from a 200 MP camera.
MAX_FILE_BYTES = 200_000_000
TOO_LARGE = f"the file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB"
# What an upload must leave free on the disk, for results and for other programs.
SPARE_BYTES = 500_000_000
# Its pipe closes however the server ends, even by a kill. It then gives the workers a moment to end too.
_JANITOR = "import shutil, sys, time; sys.stdin.read(); time.sleep(0.5); shutil.rmtree(sys.argv[1], True)"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder that only this user can read, and that does not outlive this process."""
    with (
        tempfile.TemporaryDirectory(prefix="corotrace-", ignore_cleanup_errors=True) as folder,
        subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _JANITOR, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        ),
    ):
        yield Path(folder).resolve()


def below(folder: Path, name: str) -> Path:
    """The path of this name in the folder. Raises UsageError for a name that would lead anywhere else."""
    relative = PurePath(name)
    if not relative.parts or relative.anchor or ".." in relative.parts or "\0" in name:
        raise UsageError(f'"{name}" is not a plain name. Give one without a drive, a leading slash or "..".')
    return folder / relative


async def receive(path: Path, request: Request, scratch: Path) -> None:
    """Write an upload as it arrives. It takes its name only once it is whole."""
    if int(request.headers.get("content-length", 0)) + SPARE_BYTES > shutil.disk_usage(scratch).free:
        raise OutputError("there is no room left for it on this computer's disk")
    try:
        with tempfile.TemporaryDirectory(dir=scratch) as drafts:
            with (draft := Path(drafts, "upload")).open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(path)
    except OSError as error:
        raise OutputError(f"the file cannot be stored: {error.strerror}") from None
