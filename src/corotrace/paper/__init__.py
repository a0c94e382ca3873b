"""From a picture or a PDF to an ECG.

The readers are imported on first use, so that a run on signal files does not load OpenCV or the networks.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corotrace.paper.clean import clean_picture, clean_steps
    from corotrace.paper.picture import open_picture
    from corotrace.paper.read import read_picture

__all__ = ["clean_picture", "clean_steps", "open_picture", "read_picture"]

_MODULES = {
    "clean_picture": "clean",
    "clean_steps": "clean",
    "open_picture": "picture",
    "read_picture": "read",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
