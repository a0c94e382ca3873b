"""A fitted classifier as bytes, without pickle, and back again from someone who need not be trusted."""

import io
from collections.abc import Iterator
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import skops.io

from corotrace.errors import UsageError
from corotrace.models.fitting import Fitted

# skops builds only scikit-learn's estimators, arrays and plain values, and the types named here. None runs code
# from the file. A tree's indices are followed without bounds checks, so they are checked here before its first use.
TREE = "sklearn.tree._tree.Tree"
TRUSTED = [
    "corotrace.models.fitting.Fitted",
    "corotrace.models.fitting.Head",
    "corotrace.models.calibration.Platt",
    "corotrace.models.preparation.Prepare",
    "corotrace.models.discriminant.RegularisedQda",
    "corotrace.models.boosters.Xgboost",
    "corotrace.models.boosters.Catboost",
    "numpy.dtype",
    TREE,
]
# Twice a fine-tuned VGG16, the largest model in the catalogue.
LARGEST_BYTES = 1 << 30


def pack(fitted: Fitted) -> bytes:
    """Raises UsageError for a model that `unpack` would refuse."""
    content = skops.io.dumps(fitted, compression=ZIP_DEFLATED, compresslevel=1)
    _check_types(content)
    return content


def unpack(content: bytes, row_shape: tuple[int, ...]) -> Fitted:
    """The classifier in `content`, which must take rows of `row_shape`."""
    with ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_BYTES:
            raise UsageError(f"it unpacks to more than {LARGEST_BYTES >> 20} MB")
    _check_types(content)
    fitted = skops.io.loads(content, trusted=TRUSTED)
    if not isinstance(fitted, Fitted):
        raise UsageError("it holds no corotrace classifier")
    if next(_trees(fitted.preparation, set()), None) is not None:
        raise UsageError("it has a tree where none belongs")
    if trees := list(_trees(fitted.heads, set())):
        columns = fitted.prepared(np.zeros((1, *row_shape), np.float32)).shape[1]
        if not all(_is_sound(tree, columns) for tree in trees):
            raise UsageError("one of its trees points outside itself")
    return fitted


def _check_types(content: bytes) -> None:
    if foreign := sorted(set(skops.io.get_untrusted_types(data=content)) - set(TRUSTED)):
        raise UsageError(f"it needs {', '.join(foreign)}, which cannot be loaded safely")


def _trees(value: Any, seen: set[int]) -> Iterator[Any]:
    if id(value) in seen:
        return
    seen.add(id(value))
    children: Any
    if f"{type(value).__module__}.{type(value).__name__}" == TREE:
        yield value
        return
    if isinstance(value, np.ndarray):
        children = value.flat if value.dtype == object else ()
    elif isinstance(value, list | tuple | set):
        children = value
    else:
        children = (value if isinstance(value, dict) else getattr(value, "__dict__", {})).values()
    for child in children:
        yield from _trees(child, seen)


def _is_sound(tree: Any, columns: int) -> bool:
    """Children come after their parent, so that every path ends, and each split reads a column that exists."""
    if not 0 < tree.node_count <= tree.capacity:
        return False
    splits = np.flatnonzero(tree.children_left != -1)
    children = np.stack([tree.children_left[splits], tree.children_right[splits]])
    features = tree.feature[splits]
    return bool(((children > splits) & (children < tree.node_count) & (features >= 0) & (features < columns)).all())
