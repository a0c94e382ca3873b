"""Blank ECG paper."""

import cv2
import numpy as np

from corotrace.synth.style import Paper


def draw_paper(
    paper: Paper, shape: tuple[int, int], px_per_mm: float, box_mm: tuple[float, ...], rng: np.random.Generator
) -> np.ndarray:
    """An RGB sheet of `shape` pixels. With plain margins the grid fills only the box (left, top, right, bottom)."""

    def lines(axis: int, every_mm: float, width_mm: float) -> np.ndarray:
        mm = (np.arange(shape[1 - axis]) + 0.5) / px_per_mm - paper.offset_mm[axis]
        distance_px = np.abs((mm + every_mm / 2) % every_mm - every_mm / 2) * px_per_mm
        width_px = width_mm * px_per_mm
        cover = np.clip(width_px / 2 + 0.5 - distance_px, 0, min(1, width_px)).astype(np.float32)
        cover *= np.exp(rng.normal(0, paper.unevenness, mm.size)).take(np.round(mm / every_mm).astype(int), mode="wrap")
        return cover[None] if axis == 0 else cover[:, None]

    def mesh(every_mm: float, width_mm: float, dots_mm: float | None, strength: float) -> np.ndarray:
        across, down = (lines(axis, every_mm, width_mm) * np.float32(strength) for axis in (0, 1))
        if dots_mm:
            across, down = across * lines(1, dots_mm, width_mm), down * lines(0, dots_mm, width_mm)
        return np.maximum(across, down)

    cover = np.maximum(
        mesh(1, paper.minor_mm, 1 if paper.minor_dotted else None, paper.minor_strength),
        mesh(5, paper.major_mm, 0.5 if paper.major_dotted else None, paper.major_strength),
    )
    if paper.heavy_every_25_mm:
        cover = np.maximum(cover, lines(0, 25, 1.7 * paper.major_mm) * np.float32(paper.major_strength))
    if paper.unevenness > 0.4:
        wear = rng.uniform(1.3 - paper.unevenness, 1.3, (shape[0] // 4, shape[1] // 4)).astype(np.float32)
        cover *= cv2.resize(wear, shape[::-1])
    left, top, right, bottom = (round(side * px_per_mm) for side in box_mm)
    if paper.plain_margins:
        cover[:top] = cover[bottom:] = cover[:, :left] = cover[:, right:] = 0
    if paper.framed:
        cv2.rectangle(cover, (left, top), (right, bottom), 1.0, max(1, round(0.2 * px_per_mm)))
    palette = np.linspace(paper.colour, paper.grid_colour, 256).round().astype(np.uint8)[:, None]
    return cv2.applyColorMap(cv2.convertScaleAbs(cover, alpha=255), palette)
