"""Train the survey network, which looks over a whole sheet for rows, words and pulses, and tells which way is up.

python -m training.survey
"""

from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as f

from corotrace.paper.ink import PAPER_LEVEL, PX_PER_MM, darkness
from corotrace.paper.networks import window
from corotrace.paper.vocabulary import LEAD_LABELS
from corotrace.synth import degrade
from training.fitting import Residual, Up, down, fit, retoned, scaled, stacked
from training.sheets import Sheet, load_sheets

SIDE_MM = 80


class SurveyNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(nn.Conv2d(1, 32, 8, stride=4, padding=2), nn.ReLU(), Residual(32))
        self.down1 = down(32, 48, Residual(48))
        self.down2 = down(48, 64, Residual(64))
        self.down3 = down(64, 80, Residual(80), Residual(80, dilation=(1, 2)))
        self.up2, self.up1, self.up0 = Up(80, 64), Up(64, 48), Up(48, 32)
        self.head = nn.Conv2d(32, 8, 1)
        self.head.bias.data[:4] = -4

    def forward(self, dark: Tensor) -> Tensor:
        """From 4 px/mm to maps at 1 px/mm, in the order that corotrace.paper.survey names."""
        level0 = self.fine(scaled(dark))
        level1 = self.down1(level0)
        level2 = self.down2(level1)
        return self.head(self.up0(self.up1(self.up2(self.down3(level2), level2), level1), level0))


@cache
def _sheets() -> list[Sheet]:
    return load_sheets()


def patch(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, int]:
    """A square of a sheet, turned; heat of rows, lead names, settings and pulses; the turns."""
    sheet = _sheets()[rng.integers(len(_sheets()))]
    # A page without a grid is first seen at a guessed scale.
    zoom = np.exp(rng.normal(0, 0.15)) if rng.random() < 0.35 else 1.0
    side_px = round(SIDE_MM * PX_PER_MM / zoom)
    sights = [(pulse["x_mm"], pulse["y_mm"]) for pulse in sheet.pulses[:2]]
    sights += [word[1:] for word in sheet.words if word[0] not in LEAD_LABELS]
    if sights and rng.random() < 0.4:
        corner = np.array(sights[rng.integers(len(sights))]) * PX_PER_MM - rng.uniform(0.1, 0.9, 2) * side_px
    else:
        corner = rng.uniform(-100, np.array(sheet.darkness.shape[::-1]) - side_px + 100)
    left, top = corner.astype(int)
    crop = cv2.resize(
        window(sheet.darkness, left, top, side_px, side_px), (4 * SIDE_MM,) * 2, interpolation=cv2.INTER_AREA
    )
    x, y = ((start + (np.arange(SIDE_MM) + 0.5) * side_px / SIDE_MM) / PX_PER_MM for start in (left, top))
    y = y[:, None]

    heat = np.zeros((4, SIDE_MM, SIDE_MM))
    for _, first_mm, last_mm, level_mm in sheet.cells:
        heat[0] = np.maximum(heat[0], np.exp(-(((y - level_mm) / 2) ** 2)) * ((x >= first_mm) & (x <= last_mm)))
    for meaning, x_mm, y_mm in sheet.words:
        heat[1 if meaning in LEAD_LABELS else 2] += np.exp(-(((x - x_mm) / 1.6) ** 2)) * np.exp(
            -(((y - y_mm) / 1.4) ** 2)
        )
    for pulse in sheet.pulses:
        heat[3] += np.exp(-(((x - pulse["x_mm"]) / 1.8) ** 2)) * np.exp(-(((y - pulse["y_mm"]) / 1.8) ** 2))
    crop = retoned(crop, rng)
    if rng.random() < 0.25:
        _cover(crop, heat, rng)
    turns = int(rng.choice(4, p=(0.64, 0.08, 0.2, 0.08)))
    crop, heat = (np.rot90(part, turns, axes=(-2, -1)) for part in (crop, heat))
    return crop[None], heat.clip(max=1), turns


def _cover(crop: np.ndarray, heat: np.ndarray, rng: np.random.Generator) -> None:
    """Something that is not ECG along one side: the table, the paper's edge, a ruled line, a blacked-out name."""
    turns, depth_mm = rng.integers(4), int(rng.integers(3, 35))
    beyond = np.rot90(crop, turns)[: 4 * depth_mm]
    beyond[:] = darkness(degrade.table((4 * SIDE_MM,) * 2, rng))[: len(beyond)]
    beyond[: rng.integers(2 * len(beyond)) // 3] = PAPER_LEVEL
    for _ in range(rng.integers(3)):
        at = rng.integers(beyond.shape[0])
        beyond[at : at + rng.choice((1, 2, 3, 12)), rng.integers(150) :] = rng.integers(80, 255)
    np.rot90(heat, turns, axes=(1, 2))[:, :depth_mm] = 0


def losses(model: nn.Module, rng: np.random.Generator) -> dict[str, Tensor]:
    crops, heat, turns = stacked(patch(rng) for _ in range(12))
    found, upright = model(crops).chunk(2, 1)
    as_printed = (turns == 0).float()[:, None, None, None]
    misses = f.binary_cross_entropy_with_logits(found, heat, reduction="none")
    on_rows = heat[:, :2].sum(1) + 0.01
    wrong_way = f.cross_entropy(upright, turns.long()[:, None, None].expand_as(on_rows), reduction="none")
    return {
        "rows": 8 * misses[:, 0].mean(),
        "marks": 150 * (misses[:, 1:] * as_printed * (1 + heat[:, 1:])).mean(),
        "turns": 0.5 * (wrong_way * on_rows).sum() / on_rows.sum(),
    }


if __name__ == "__main__":
    fit("survey", SurveyNet, losses, torch.zeros(1, 1, 4 * SIDE_MM, 4 * SIDE_MM), steps=7000)
