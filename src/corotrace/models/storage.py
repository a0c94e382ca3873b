"""A fitted classifier as bytes, without pickle, and back again from someone who need not be trusted."""

import io
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from corotrace.errors import UsageError
from corotrace.models.fitting import Fitted

# skops builds only scikit-learn's estimators, arrays and plain values, and the types named here. None runs code
# from the file.
TREE = "sklearn.tree._tree.Tree"
TRUSTED = [
    "corotrace.models.fitting.Fitted",
    "corotrace.models.fitting.Head",
    "corotrace.models.calibration.Platt",
    "corotrace.models.preparation.Prepare",
    "corotrace.models.discriminant.RegularisedQda",
    "corotrace.models.boosters.Xgboost",
    "corotrace.models.boosters.Catboost",
    "corotrace.models.image_networks.TunedBackbone",
    "corotrace.models.image_networks.Linear",
    "numpy.dtype",
    TREE,
]
# These hand their rows to their trees unchanged.
_OF_TREES = {
    *("DecisionTreeClassifier", "ExtraTreeClassifier", "RandomForestClassifier", "ExtraTreesClassifier"),
    "AdaBoostClassifier",
}
# Ten times a fine-tuned Inception-ResNetV2, the largest model in the catalogue.
LARGEST_BYTES = 1 << 30


def pack(fitted: Fitted, row_shape: tuple[int, ...]) -> bytes:
    """Raises UsageError for a model that `unpack` would refuse."""
    content = _skops().dumps(fitted, compression=ZIP_DEFLATED, compresslevel=1)
    _check_types(content)
    _check_indices(fitted, row_shape)
    return content


def unpack(content: bytes, row_shape: tuple[int, ...]) -> Fitted:
    """The classifier in `content`, which must take rows of `row_shape`."""
    with ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_BYTES:
            raise UsageError(f"it unpacks to more than {LARGEST_BYTES >> 20} MB")
    _check_types(content)
    fitted = _skops().loads(content, trusted=TRUSTED)
    if not isinstance(fitted, Fitted):
        raise UsageError("it holds no corotrace classifier")
    _check_indices(fitted, row_shape)
    return fitted


def _skops() -> Any:
    """It imports every corner of scikit-learn, which only a process that saves or loads a model need wait for."""
    import skops.io

    return skops.io


def _check_types(content: bytes) -> None:
    if foreign := sorted(set(_skops().get_untrusted_types(data=content)) - set(TRUSTED)):
        raise UsageError(f"it needs {', '.join(foreign)}, which cannot be loaded safely")


def _check_indices(fitted: Fitted, row_shape: tuple[int, ...]) -> None:
    """Trees and support vectors are followed by C code that checks no bounds."""
    if not all(_is_sound_svm(part) for part in _parts(fitted) if hasattr(part, "_dual_coef_")):
        raise UsageError("its support vectors do not fit together")
    if _trees(fitted.preparation) or _trees([head.calibrator for head in fitted.heads]):
        raise UsageError("it has a tree where none belongs")
    for estimator in (head.estimator for head in fitted.heads if _trees(head.estimator)):
        rows = fitted.prepared(np.zeros((1, *row_shape), np.float32))
        if isinstance(estimator, Pipeline) and len(estimator) > 1 and not _trees(estimator[:-1]):
            rows, estimator = estimator[:-1].transform(rows), estimator[-1]
        if (
            foreign := {type(part).__name__ for part in _parts(estimator) if isinstance(part, BaseEstimator)}
            - _OF_TREES
        ):
            raise UsageError(f"the trees of {min(foreign)} cannot be checked, and so cannot be loaded safely")
        if not all(_is_sound_tree(tree, rows.shape[1]) for tree in _trees(estimator)):
            raise UsageError("one of its trees points outside itself")


def _parts(whole: Any) -> list[Any]:
    """Every object that can be reached from `whole`."""
    found, waiting = {}, [whole]
    while waiting:
        if id(value := waiting.pop()) in found:
            continue
        found[id(value)] = value
        if isinstance(value, np.ndarray):
            waiting += value.flat if value.dtype == object else ()
        elif isinstance(value, list | tuple | set | dict):
            waiting += value.values() if isinstance(value, dict) else value
        if not isinstance(value, type):
            waiting += getattr(value, "__dict__", {}).values()
    return list(found.values())


def _trees(whole: Any) -> list[Any]:
    return [part for part in _parts(whole) if f"{type(part).__module__}.{type(part).__name__}" == TREE]


def _is_sound_tree(tree: Any, columns: int) -> bool:
    """Children come after their parent, so that every path ends, and each split reads a column that exists."""
    if not 0 < tree.node_count <= tree.capacity:
        return False
    splits = np.flatnonzero(tree.children_left != -1)
    children = np.stack([tree.children_left[splits], tree.children_right[splits]])
    features = tree.feature[splits]
    return bool(((children > splits) & (children < tree.node_count) & (features >= 0) & (features < columns)).all())


def _is_sound_svm(svm: Any) -> bool:
    classes, vectors = len(svm._n_support), len(svm.support_vectors_)
    pairs = classes * (classes - 1) // 2
    return (
        svm.kernel in ("rbf", "linear", "poly", "sigmoid")
        and not svm._sparse
        and (svm._n_support >= 0).all()
        and svm._n_support.sum() == len(svm.support_) == vectors
        and (svm._dual_coef_.shape, svm._intercept_.shape) == ((classes - 1, vectors), (pairs,))
        and len(svm._probA) == len(svm._probB) in (0, pairs)
    )
