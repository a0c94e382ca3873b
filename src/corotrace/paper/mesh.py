"""A smooth map from the paper to the picture, held as the places where the 5 mm lines cross."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

SQUARE_MM = 5
# The widths, in squares, of the bends that a fit may use: from the curl of a whole sheet to a crumple.
BEND_SCALES = (12.0, 6.0, 3.0, 1.6, 0.9, 0.55)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Paper coordinates count squares. A crossing lies at `homography` of (its coordinates plus its `bend`)."""

    homography: np.ndarray
    origin: np.ndarray
    """The coordinates of the top left crossing."""
    bend: np.ndarray
    """(rows, columns, 2), in squares."""

    @property
    def coordinates(self) -> np.ndarray:
        rows, columns = self.bend.shape[:2]
        return np.dstack(np.meshgrid(np.arange(columns), np.arange(rows))).astype(float) + self.origin

    @property
    def crossings_px(self) -> np.ndarray:
        return cv2.perspectiveTransform(self.coordinates + self.bend, self.homography)

    def enlarged(self, factor_x: float, factor_y: float) -> "Mesh":
        """The same map, on to a resized copy of the picture."""
        resize = np.array([[factor_x, 0, (factor_x - 1) / 2], [0, factor_y, (factor_y - 1) / 2], [0, 0, 1]])
        return replace(self, homography=resize @ self.homography)

    def flatten(
        self, picture: np.ndarray, square_px: int, interpolation: int = cv2.INTER_LINEAR, fill: object = 0
    ) -> np.ndarray:
        """The picture with a crossing in the middle of every block of `square_px`. `fill` lies beyond the picture."""
        crossings = self.crossings_px.astype(np.float32)
        source = cv2.resize(crossings, None, fx=square_px, fy=square_px, interpolation=cv2.INTER_LINEAR)
        return cv2.remap(picture, source, None, interpolation, borderValue=fill)


def smooth(values: np.ndarray, weights: np.ndarray, scales: tuple[float, ...]) -> list[np.ndarray]:
    """Ever closer fits to weighted values on a lattice, one for each scale. Each is defined where weights are 0 too."""
    fits, fit = [], np.zeros(values.shape, np.float32)
    weights = weights.astype(np.float32)
    for scale in scales:
        # Where there is little evidence the added weight holds the fit to the broader one.
        evidence = blur(weights, scale) + 0.03 / scale**2
        for _ in range(2):
            fit = fit + blur(weights * (values - fit), scale) / evidence
        fits.append(fit)
    return fits


def blur(values: np.ndarray, across: float, down: float | None = None) -> np.ndarray:
    return cv2.GaussianBlur(
        values.astype(np.float32), (0, 0), across, sigmaY=down or across, borderType=cv2.BORDER_CONSTANT
    )
