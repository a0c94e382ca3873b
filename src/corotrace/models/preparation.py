"""Imputing, scaling and condensing, as one transformer that is fitted on a training fold."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA

# One artefact or typing error must not own a principal component or a distance.
CLIP_SD = 4.0


class Prepare(TransformerMixin, BaseEstimator):
    """Fill gaps with the mean, scale, and replace the first `ecg_columns` columns by principal components.

    Clinical columns stay as they are, or hundreds of beat samples would drown them. `whiten` runs from 0, where
    components keep their variance, to 1, where all get the same. Columns of zeros and ones are centred but not
    scaled, so that a rare finding does not become a huge distance.
    """

    def __init__(self, ecg_columns: int = 0, components: int | None = None, whiten: float = 0.5) -> None:
        self.ecg_columns = ecg_columns
        self.components = components
        self.whiten = whiten

    def fit(self, rows: np.ndarray, labels: np.ndarray | None = None) -> Self:
        known = np.isfinite(rows)
        counts = np.maximum(known.sum(axis=0), 1)
        self.mean_ = (rows.sum(axis=0, where=known, dtype=np.float64) / counts).astype(np.float32)
        spread = np.sqrt(np.square(rows - self.mean_).sum(axis=0, where=known, dtype=np.float64) / counts)
        binary = ((rows == 0) | (rows == 1) | ~known).all(axis=0)
        self.scale_ = np.where(binary | (spread < 1e-9), 0.5, spread).astype(np.float32)
        self.projection_ = None
        if self.components and self.ecg_columns:
            count = min(self.components, self.ecg_columns, len(rows) - 1)
            solver = "covariance_eigh" if len(rows) > self.ecg_columns else "full"
            pca = PCA(count, svd_solver=solver).fit(self._scaled(rows)[:, : self.ecg_columns])
            variance = np.maximum(pca.explained_variance_, 1e-6)
            gain = variance ** (-self.whiten / 2)
            self.projection_ = (pca.components_.T * gain / np.sqrt(np.mean(variance * gain**2))).astype(np.float32)
        return self

    def transform(self, rows: np.ndarray) -> np.ndarray:
        scaled = self._scaled(rows)
        if self.projection_ is None:
            return scaled
        return np.hstack([scaled[:, : self.ecg_columns] @ self.projection_, scaled[:, self.ecg_columns :]])

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        scaled = np.clip((rows - self.mean_) / self.scale_, -CLIP_SD, CLIP_SD, dtype=np.float32)
        scaled[np.isnan(scaled)] = 0
        return scaled
