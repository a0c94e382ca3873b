"""One sheet of a document, which is traced once however often it is arranged."""

from collections.abc import Iterator
from itertools import tee

import numpy as np

from corotrace.paper.page import PageOptions
from corotrace.paper.scan import trace_picture
from corotrace.paper.tracing import Tracing

# Enough to undo and redo a turn without tracing again.
_REMEMBERED = 3


class Sheet:
    """A picture, or a PDF's vector tracing. Only its turn and its corners change what the networks see."""

    def __init__(self, content: Tracing | np.ndarray) -> None:
        self.content = content
        self._traced: dict[object, Iterator[Tracing]] = {}

    def tracings(self, options: PageOptions) -> Iterator[Tracing]:
        if isinstance(self.content, Tracing):
            yield self.content
            return
        key = (options.quarter_turns, options.corners)
        traced = self._traced.pop(key) if key in self._traced else trace_picture(self.content, options)
        self._traced[key], replay = tee(traced)
        self._traced = dict(list(self._traced.items())[-_REMEMBERED:])
        try:
            yield from replay
        except Exception:
            del self._traced[key]  # A replay would end early, and not raise again.
            raise
