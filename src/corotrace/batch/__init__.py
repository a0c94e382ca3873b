"""Many files through one function: finding them, running them in parallel, and keeping what is finished."""

from corotrace.batch.inputs import InputFile, Inputs, find_inputs, output_stems
from corotrace.batch.output import OutputFolder
from corotrace.batch.runner import Outcome, Runner, recall, run_batch
from corotrace.batch.store import Store, file_digest, fingerprint, write_atomically

__all__ = [
    "InputFile",
    "Inputs",
    "Outcome",
    "OutputFolder",
    "Runner",
    "Store",
    "file_digest",
    "find_inputs",
    "fingerprint",
    "output_stems",
    "recall",
    "run_batch",
    "write_atomically",
]
