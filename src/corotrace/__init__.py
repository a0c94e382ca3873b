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
    "Reading": "reading",
    "UsageError": "errors",
    "check_study": "workflows.study",
    "clean": "workflows.clean",
    "demo": "workflows.demo",
    "digitize": "workflows.digitize",
    "evaluate": "workflows.metrics",
    "predict": "workflows.predict",
    "read": "workflows.read",
    "run_study": "workflows.study",
    "serve": "web.server",
}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from corotrace.ecg import Ecg as Ecg
    from corotrace.errors import Cancelled as Cancelled
    from corotrace.errors import CorotraceError as CorotraceError
    from corotrace.errors import InputError as InputError
    from corotrace.errors import OutputError as OutputError
    from corotrace.errors import UsageError as UsageError
    from corotrace.reading import Reading as Reading
    from corotrace.web.server import serve as serve
    from corotrace.workflows.clean import clean as clean
    from corotrace.workflows.demo import demo as demo
    from corotrace.workflows.digitize import digitize as digitize
    from corotrace.workflows.metrics import evaluate as evaluate
    from corotrace.workflows.predict import predict as predict
    from corotrace.workflows.read import read as read
    from corotrace.workflows.study import check_study as check_study
    from corotrace.workflows.study import run_study as run_study


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'corotrace' has no attribute {name!r}")
    return getattr(importlib.import_module(f"corotrace.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
