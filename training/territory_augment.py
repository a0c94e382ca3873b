"""Spoil a batch of median beats the way other machines, and printing and reading a page, would."""

import numpy as np
import torch
from torch import Tensor

from corotrace.models.territory_input import INPUT_RATE_HZ, INPUT_TIMES_S

# For each swap of two limb electrodes: the lead that each limb lead then shows, and its sign.
SWAPS = {
    "swapped arms": ((0, 2, 1, 4, 3, 5), (-1, 1, 1, 1, 1, 1)),
    "swapped arm and leg": ((2, 1, 0, 5, 4, 3), (-1, -1, -1, 1, 1, 1)),
}
SWAP_SHARE = 0.015

_TIMES = torch.tensor(INPUT_TIMES_S, dtype=torch.float32)


def _machines(count: int = 512) -> Tensor:
    """Matrices that each shift, stretch, smooth and high-pass a beat."""
    rng = np.random.default_rng(0)
    matrices = []
    for _ in range(count):
        wanted = INPUT_TIMES_S * np.exp(rng.normal(0, 0.035)) + rng.normal(0, 0.005)
        apart = (INPUT_TIMES_S[:, None] - wanted.clip(INPUT_TIMES_S[0], INPUT_TIMES_S[-1])) * INPUT_RATE_HZ
        top = rng.uniform(0.5, 1) if rng.random() < 0.25 else 1.0
        matrix = np.sinc(apart * top) * np.exp(-0.5 * (apart / 3) ** 2)
        matrix /= matrix.sum(axis=0)
        if rng.random() < 0.15:
            matrix = matrix @ _high_pass(rng.uniform(0.05, 0.6))
        matrices.append(matrix)
    return torch.tensor(np.array(matrices), dtype=torch.float32)


def _high_pass(hz: float) -> np.ndarray:
    """A one-pole filter, which bends the ST segment as a monitor's does."""
    after_s = INPUT_TIMES_S - INPUT_TIMES_S[:, None]
    omega = 2 * np.pi * hz
    return np.eye(after_s.shape[0]) - np.heaviside(after_s, 0.5) * omega / INPUT_RATE_HZ * np.exp(-omega * abs(after_s))


_MACHINES = _machines()


def spoil(whole: Tensor, printed: Tensor) -> Tensor:
    """(batch, 12, 80) beats, each somewhere between its whole and its printed form, and then spoilt."""
    count = len(whole)

    def some(share: float, leads: int = 1) -> Tensor:
        return torch.rand(count, leads, 1) < share

    def normal(spread: float, leads: int = 12) -> Tensor:
        return spread * torch.randn(count, leads, 1)

    beats = whole + (printed - whole) * some(0.6) * (0.7 + normal(0.4))
    present = whole.abs().amax(dim=2, keepdim=True) > 0
    # Electrodes are never in quite the same place twice: each chest lead moves towards a neighbour.
    chest = beats[:, 6:]
    chest += (normal(0.1, 1) + normal(0.07, 6)) * torch.gradient(chest, dim=1)[0]
    beats = beats @ _MACHINES[torch.randint(len(_MACHINES), (count,))]

    page = some(0.4)
    lag = page * (normal(0.35, 4).repeat_interleave(3, dim=1) + normal(0.15))
    beats += lag * torch.gradient(beats, dim=2)[0]
    ceiling = beats.abs().amax(dim=2, keepdim=True) * torch.where(page & some(0.15, 12), 0.8 + normal(0.1), 1)
    ceiling = ceiling.clamp(min=0.5)
    beats = beats.clamp(-ceiling, ceiling) * torch.exp(normal(0.1, 1) + normal(0.06))
    beats += normal(0.008) + normal(0.03) * _TIMES + normal(0.008, 1) * torch.randn(beats.shape)

    lost = (torch.randint(12, (count, 1, 1)) == torch.arange(12)[:, None]) & some(0.15)
    lost |= some(0.005, 12) | some(0.005, 4).repeat_interleave(3, dim=1)
    return beats * (present & ~lost)


def swap_electrodes(beats: Tensor) -> Tensor:
    """Swap limb electrodes in a few of the beats, in place. Returns (batch, swaps): which were swapped how."""
    chosen = (torch.rand(len(beats)) / SWAP_SHARE).long()[:, None] == torch.arange(len(SWAPS))
    for rows, (order, signs) in zip(chosen.T, SWAPS.values(), strict=True):
        beats[rows, :6] = beats[rows][:, order] * torch.tensor(signs)[:, None]
    return chosen
