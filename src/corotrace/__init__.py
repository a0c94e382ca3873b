"""From a 12-lead ECG on paper or on disk to the coronary territory, and the study behind it."""

import importlib
import os
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# onnxruntime reads this as it is imported, and would otherwise report its use over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Each name is imported when it is first used, so that a command pays only for its own libraries.
_HOMES = {
    "Cancelled": "errors",
    "CorotraceError": "errors",
    "Ecg": "ecg",
    "InputError": "errors",
    "OutputError": "errors",
    "Runner": "batch",
    "UsageError": "errors",
}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from corotrace.batch import Runner as Runner
    from corotrace.ecg import Ecg as Ecg
    from corotrace.errors import Cancelled as Cancelled
    from corotrace.errors import CorotraceError as CorotraceError
    from corotrace.errors import InputError as InputError
    from corotrace.errors import OutputError as OutputError
    from corotrace.errors import UsageError as UsageError


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'corotrace' has no attribute {name!r}")
    return getattr(importlib.import_module(f"corotrace.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
