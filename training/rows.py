"""Train the row network, which follows one trace through a band of the page.

    python -m training.rows

A U-Net over cells of 8 x 2 px chooses the trace's cell, and its place within the cell, at every half pixel across.
A one-dimensional network then corrects that curve as a signal, and says how far off it expects to be.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as f

from corotrace.paper.ink import PAPER_LEVEL, PX_PER_MM
from corotrace.paper.networks import window
from training.fitting import Residual, Up, down, fit, retoned, scaled, stacked
from training.sheets import Sheet, load_sheets

CELL_PX = 8
PER_CELL = 4
WIDTH_PX = 256
_HELD_SAMPLES = 6


class RowNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(1, 32, (12, 6), stride=(CELL_PX, 2), padding=2)
        self.place = nn.Conv2d(3, 32, 1)
        self.fine = Residual(32)
        self.down1 = down(32, 48, Residual(48))
        self.down2 = down(48, 64, Residual(64))
        self.down3 = down(64, 96, Residual(96), Residual(96, dilation=(2, 2)))
        self.context = nn.Sequential(Residual(96, (1, 3), (1, 2)), Residual(96, (1, 3), (1, 4)), nn.Conv2d(96, 96, 1))
        self.deep = Residual(96)
        self.up2, self.up1, self.up0 = Up(96, 64), Up(64, 48), Up(48, 32)
        self.head = nn.Conv2d(32, 2 * PER_CELL, 1)
        self.gather = nn.Conv2d(32 + 3 * PER_CELL + 1, 64, (1, 3), padding=(0, 1))
        self.inform = nn.Conv2d(96, 64, 1)
        self.polish = nn.Sequential(*(Residual(64, (1, 3), (1, reach)) for reach in (1, 2, 4, 8, 1)))
        self.out = nn.Conv2d(64, 4 * PER_CELL, 1)
        nn.init.zeros_(self.out.weight)

    def forward(self, darkness: Tensor) -> Tensor:
        """Height below the band's middle in px, log of its expected error, and logits of presence and lead change."""
        return self.detailed(darkness)[0]

    def detailed(self, darkness: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        x = self.stem(scaled(darkness))
        centres = torch.ones_like(x[:1, :1, :, :1]).cumsum(2)
        centres = (centres - centres.mean()) * CELL_PX
        place = torch.cat([torch.tanh(centres / 40), torch.tanh(centres / 200), torch.exp(-centres.abs() / 60)], 1)
        level0 = self.fine(torch.relu(x + self.place(place)))
        level1 = self.down1(level0)
        level2 = self.down2(level1)
        level3 = self.down3(level2)
        context = self.context(level3.amax(2, keepdim=True))
        x = self.up0(self.up1(self.up2(self.deep(level3 + context), level2), level1), level0)

        logits, offsets = self.head(x).chunk(2, 1)
        log_odds = logits.log_softmax(2)
        odds, heights = log_odds.exp(), centres + offsets * CELL_PX
        rough = (odds * heights).sum(2, keepdim=True)
        spread = (odds * (heights - rough).abs()).sum(2, keepdim=True)
        level = rough.mean(1, keepdim=True)
        seen = (x * odds.mean(1, keepdim=True)).sum(2, keepdim=True)
        shape = [(rough - level) / 4, rough / 40, torch.log1p(spread), level / 8 - self._around(level) / 8]
        line = self.gather(torch.cat([seen, *(part.detach() for part in shape)], 1))
        line = torch.relu(line + f.interpolate(self.inform(context), scale_factor=(1.0, 8.0)))
        mend, error, present, change = self.out(self.polish(line)).chunk(4, 1)
        outputs = [rough + 2 * mend, error + torch.log1p(spread).detach(), present, change]
        return torch.stack([part.permute(0, 2, 3, 1).flatten(1) for part in outputs], 1), log_odds, heights, centres

    @staticmethod
    def _around(level: Tensor) -> Tensor:
        return f.avg_pool2d(level, (1, 3), stride=1, padding=(0, 1), count_include_pad=False)


@cache
def _sheets() -> list[Sheet]:
    return load_sheets()


def band(height: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A crop around a row, the trace's height in it (NaN where there is none), and where the lead changes."""
    if rng.random() < 0.05:
        return _header_band(height, rng)
    for _ in range(30):
        sheet = _sheets()[rng.integers(len(_sheets()))]
        row, first_mm, last_mm, _ = sheet.cells[rng.integers(len(sheet.cells))]
        at_mm = rng.choice((first_mm, last_mm, rng.uniform(first_mm, last_mm)), p=(0.25, 0.15, 0.6))
        left = int(np.clip(at_mm * PX_PER_MM - rng.uniform(0, WIDTH_PX), 0, sheet.darkness.shape[1] - WIDTH_PX))
        level_mm = np.mean([cell[3] for cell in sheet.cells if cell[0] == row])
        top = round((level_mm + np.clip(rng.normal(0, 1.2), -3, 3)) * PX_PER_MM - height / 2)
        truth = sheet.rows[int(row), 2 * left : 2 * (left + WIDTH_PX)] - top - height / 2
        reach = np.abs(np.nan_to_num(truth)).max() / (height / 2)
        # Tall bands are spent on tall complexes. A few run out of the band, so that the network learns to say so.
        if reach < 1.25 and rng.random() < (reach + 0.15) ** (1 if height < 300 else 3):
            break
    crop = retoned(window(sheet.darkness, left, top, WIDTH_PX, height), rng)
    x_mm = (left + (np.arange(2 * WIDTH_PX) + 0.5) / 2) / PX_PER_MM
    starts = [cell[1] for cell in sheet.cells if cell[0] == row][1:]
    change = sum((np.exp(-(((x_mm - start) / 0.2) ** 2)) for start in starts), np.zeros_like(x_mm))
    if rng.random() < 0.1:
        _cut_off(crop, truth, change, rng)
    if rng.random() < 0.2:
        crop, truth = crop[::-1], -truth
    return crop[None], np.clip(truth, 2 - height / 2, height / 2 - 2), change


def _header_band(height: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A crop from well above the first row, where grid lines, print and handwriting are no trace."""
    sheet = _sheets()[rng.integers(len(_sheets()))]
    left = int(rng.integers(sheet.darkness.shape[1] - WIDTH_PX))
    top = round(rng.random() * (sheet.cells[0][3] - 24) * PX_PER_MM - height / 2)
    crop = retoned(window(sheet.darkness, left, top, WIDTH_PX, height), rng)
    return crop[None], np.full(2 * WIDTH_PX, np.nan), np.zeros(2 * WIDTH_PX)


def _cut_off(crop: np.ndarray, truth: np.ndarray, change: np.ndarray, rng: np.random.Generator) -> None:
    """The edge of the picture or of the paper, through the trace."""
    side = 1 if rng.random() < 0.5 else -1
    edge = int(rng.integers(8, WIDTH_PX - 8))
    beyond = crop[:, ::side][:, :edge]
    streaks = rng.normal(0, rng.uniform(0, 25), (crop.shape[0], 1)) + rng.normal(0, rng.uniform(0, 10), beyond.shape)
    beyond[:] = np.clip(PAPER_LEVEL + streaks * (rng.random() < 0.5), 0, 255)
    if rng.random() < 0.4:
        beyond[:, -rng.integers(1, 8) :] = rng.integers(60, 255)
    truth[::side][: 2 * edge], change[::side][: 2 * edge] = np.nan, 0


def losses(model: nn.Module, rng: np.random.Generator) -> dict[str, Tensor]:
    height, count = [(192, 20), (320, 12), (448, 9), (704, 6)][rng.choice(4, p=(0.35, 0.4, 0.17, 0.08))]
    crops, truth, change = stacked(band(height, rng) for _ in range(count))
    outputs, log_odds, heights, centres = model.detailed(crops)
    drawn = truth.isfinite().float()
    # A little beyond each end the trace is held level, so that an end found slightly late costs nothing.
    for _ in range(_HELD_SAMPLES):
        for shift in (1, -1):
            truth = truth.where(truth.isfinite(), f.pad(truth, (shift, -shift), value=np.nan))
    known, truth = truth.isfinite().float(), truth.nan_to_num()

    def by_cell(values: Tensor) -> Tensor:
        return values.unflatten(1, (-1, PER_CELL)).permute(0, 2, 1)[:, :, None]

    # Next to the crop's edges and on a lead change the answer cannot be known.
    weight = known * (1 - change.clamp(max=0.3) / 0.3)
    weight[:, :8] = weight[:, -8:] = 0
    weight = weight / (weight.sum() + 1)
    target = (1 - (centres - by_cell(truth)).abs() / CELL_PX).clamp(min=0) * by_cell(weight)
    error = (outputs[:, 0] - truth).abs()
    return {
        "cell": -(target * log_odds).sum(),
        "offset": 0.1 * (target * (heights - by_cell(truth)).abs()).sum(),
        # Squared, as the score is, up to 1 mm; linear beyond, so that hopeless cases do not rule.
        "squared": 0.1 * (weight * f.huber_loss(outputs[:, 0], truth, reduction="none", delta=8.0)).sum(),
        "absolute": 0.5 * (weight * error).sum(),
        "error": 0.1 * (weight * (outputs[:, 1] + (error.detach() + 0.05) * torch.exp(-outputs[:, 1]))).sum(),
        "present": 2 * f.binary_cross_entropy_with_logits(outputs[:, 2], drawn),
        "change": 8 * f.binary_cross_entropy_with_logits(outputs[:, 3], change),
    }


if __name__ == "__main__":
    fit("rows", RowNet, losses, torch.zeros(1, 1, 320, WIDTH_PX), steps=12_500)
