"""What happens to a printout before it becomes a file. Pictures are 8-bit, grey or RGB."""

import cv2
import numpy as np


def scan(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The page through a flatbed scanner: a little askew, soft and noisy."""
    height, width = picture.shape[:2]
    scale = rng.uniform(0.8, 1.1)
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-1.5, 1.5), 1) * scale
    size = (round(width * scale), round(height * scale))
    scanned = cv2.warpAffine(fade(picture, rng), turn, size, flags=cv2.INTER_CUBIC, borderValue=(250,) * 3)
    return capture(scanned, rng, harshness=0.5)


def photograph(picture: np.ndarray, rng: np.random.Generator, width_px: int = 3200) -> np.ndarray:
    """The page through a phone: creased and curled, at an angle, on a table, in uneven light."""
    height, width = picture.shape[:2]
    height_px = width_px * 3 // 4
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    scale = rng.uniform(0.74, 0.84) * min(width_px / width, height_px / height)
    seen = (corners - corners.mean(axis=0) + rng.uniform(-0.035, 0.035, (4, 2)) * width) * scale
    turned = seen @ (1, 1j) * np.exp(1j * rng.uniform(-0.12, 0.12)) + complex(width_px, height_px) / 2
    to_page = cv2.getPerspectiveTransform(np.column_stack([turned.real, turned.imag]).astype(np.float32), corners)

    step = 16
    lattice = np.dstack(np.meshgrid(*((np.arange(side // step) + 0.5) * step for side in (width_px, height_px))))
    source = cv2.perspectiveTransform(lattice, to_page).astype(np.float32)
    for cells, amount in ((3, 0.004), (12, 0.0005)):
        source += np.dstack([_clouds(source.shape, cells, rng) for _ in "xy"]) * amount * width * rng.uniform(0.3, 1)
    source = cv2.resize(source, (width_px, height_px))

    photo = table((height_px, width_px, *picture.shape[2:]), rng)
    page = crease(fade(picture, rng), rng)
    cv2.remap(page, source, None, cv2.INTER_LINEAR, photo, cv2.BORDER_TRANSPARENT)
    return capture(shade(photo, rng), rng, harshness=0.7)


def table(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """What a page may lie on: wood or cloth of any shade, with its grain in any direction."""
    side = max(shape[:2]) // 2
    streaks = rng.normal(1, rng.uniform(0.02, 0.3), (side // rng.integers(1, 5), side // rng.integers(2, 60)))
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 180), 1)
    grain = cv2.resize(streaks.astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    grain = cv2.warpAffine(grain, turn, (shape[1] // 2, shape[0] // 2), borderMode=cv2.BORDER_REFLECT)
    return _lit(np.full(shape, rng.uniform(25, 180, shape[2:]), np.uint8), grain)


def fade(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ink that has paled in patches."""
    strength = np.clip(rng.uniform(0.75, 1.1) + rng.uniform(0, 0.18) * _clouds(_small(picture), 9, rng), 0.4, 1)
    return 255 - _lit(255 - picture, strength)


def crease(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The light and dark flanks of folds and crumples."""
    height, width = picture.shape[0] // 3, picture.shape[1] // 3
    ridges = np.zeros((height, width), np.float32)
    for _ in range(rng.integers(1, 40)):
        steps = rng.normal(0, width / 25, 2) + rng.normal(0, width / 90, (rng.integers(2, 12), 2))
        path = rng.uniform((0, 0), (width, height)) + np.cumsum(steps, axis=0)
        cv2.polylines(ridges, [path.astype(np.int32)], False, rng.uniform(0.2, 1), int(rng.integers(1, 4)))
    ridges = cv2.GaussianBlur(ridges, (0, 0), rng.uniform(0.6, 2.5))
    flanks = ridges - np.roll(ridges, (2, 2), axis=(0, 1)) * rng.uniform(0.3, 1)
    return _lit(picture, 0.94 - rng.uniform(0.1, 0.5) * flanks)


def shade(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Uneven light, a shadow with an edge, and perhaps glare."""
    shape = _small(picture)
    shadow = np.clip((_clouds(shape, 3, rng) - 0.5) * rng.uniform(2, 40), 0, 1) * rng.uniform(0, 0.45)
    lit = _lit(picture, rng.uniform(0.7, 0.95) * (1 + 0.07 * _clouds(shape, 3, rng)) * (1 - shadow))
    if rng.random() < 0.75:
        return lit
    return 255 - _lit(255 - lit, 1 - np.clip(_clouds(shape, 5, rng) - 0.8, 0, 1) * rng.uniform(0.2, 0.6))


def photocopy(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Black and white only, as from a copier or a fax. The result is grey."""
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    grey = _noisy(cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.3, 0.7)), rng.uniform(2, 12), rng)
    darkest, paper = np.percentile(grey[::3, ::3], (0.3, 70))
    return cv2.threshold(grey, darkest + (paper - darkest) * rng.uniform(0.55, 0.8), 255, cv2.THRESH_BINARY)[1]


def capture(picture: np.ndarray, rng: np.random.Generator, harshness: float = 1.0) -> np.ndarray:
    """Optics, sensor and firmware: blur, noise, sharpening and JPEG."""
    picture = cv2.GaussianBlur(picture, (0, 0), 0.3 + harshness * rng.uniform(0, 0.9))
    picture = _noisy(picture, harshness * rng.uniform(0, 8), rng)
    if rng.random() < 0.55:
        amount = rng.uniform(0.3, 1.8)
        picture = cv2.addWeighted(
            picture, 1 + amount, cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.8, 2)), -amount, 0
        )
    quality = round(95 - harshness * rng.uniform(0, 65))
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_UNCHANGED)


def _small(picture: np.ndarray) -> tuple[int, int]:
    return picture.shape[0] // 8, picture.shape[1] // 8


def _clouds(shape: tuple[int, ...], cells: int, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise of about unit spread, with `cells` features across."""
    coarse = cv2.resize(rng.normal(size=(cells, cells)).astype(np.float32), shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return cv2.blur(coarse, (max(1, shape[1] // cells // 2),) * 2)


def _lit(picture: np.ndarray, light: np.ndarray) -> np.ndarray:
    """The picture times a smooth field of any size."""
    field = cv2.resize(cv2.convertScaleAbs(light, alpha=200), picture.shape[1::-1])
    return cv2.multiply(picture, field if picture.ndim == 2 else cv2.merge([field] * 3), scale=1 / 200)


def _noisy(picture: np.ndarray, spread: float, rng: np.random.Generator) -> np.ndarray:
    side = 509
    tile = rng.normal(0, spread, (side, side, *picture.shape[2:])).round().astype(np.int16)
    height, width = picture.shape[:2]
    noise = cv2.repeat(tile, height // side + 1, width // side + 1)[:height, :width]
    return cv2.add(picture, noise, dtype=cv2.CV_8U)
