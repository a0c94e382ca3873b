"""Train the whole of an image network. Needs torch."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from corotrace.models.image_backbones import GRID, Backbone, device, pooled

BATCH = 8
HEAD_RATE = 3e-4
WEIGHT_DECAY = 0.01
WARM_UP_SHARE = 0.1
DROPOUT = 0.3
# Of the picture's side. A flip or a turn would make another ECG of it.
SHIFT_SHARE = 0.03
# Enough held-out pictures for a curve, at a small part of an epoch's cost.
WATCHED = 256


class Tuning:
    """A backbone and a linear head in training. One network answers for all classes."""

    def __init__(
        self, backbone: Backbone, pictures: np.ndarray, truth: np.ndarray, multilabel: bool, seed: int
    ) -> None:
        self.backbone, self.pictures, self.truth, self.multilabel = backbone, pictures, truth, multilabel
        self.rng = np.random.default_rng(seed)
        self.dropping = torch.Generator(device()).manual_seed(seed)
        self.slopes = torch.zeros(truth.shape[1], backbone.embed(pictures[:1]).shape[1], device=device())
        self.offsets = torch.zeros(truth.shape[1], device=device())

    def run(self, epochs: int, rate: float, watch: tuple[np.ndarray, np.ndarray] | None) -> dict[str, list[float]]:
        """Train, and give the loss and accuracy of each epoch. `watch` is only scored: it changes nothing."""
        head = [self.slopes.requires_grad_(), self.offsets.requires_grad_()]
        groups = [{"params": list(self.backbone.parameters()), "lr": rate}, {"params": head, "lr": HEAD_RATE}]
        optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
        batches = math.ceil(len(self.pictures) / BATCH)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _rate_share(step, epochs * batches))
        history = defaultdict(list)
        for _ in range(epochs):
            seen = np.empty(self.truth.shape, np.float32)
            self.backbone.train()
            for batch in np.array_split(self.rng.permutation(len(self.pictures)), batches):
                cells = pooled(self.backbone(np.stack(list(self._shifted(batch)))))
                kept = torch.empty_like(cells).bernoulli_(1 - DROPOUT, generator=self.dropping) / (1 - DROPOUT)
                scores = self._scores(cells * kept)
                self._losses(scores, self.truth[batch]).mean().backward()
                torch.nn.utils.clip_grad_norm_([*self.backbone.parameters(), *head], 1.0)
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
                seen[batch] = scores.detach().cpu().numpy()
            self.backbone.eval()
            for name, value in self._figures(seen, watch):
                history[name].append(value)
        return dict(history)

    def head(self) -> tuple[np.ndarray, np.ndarray]:
        """Slopes and offsets that turn `Backbone.embed` into a score for each class."""
        return self.slopes.detach().cpu().numpy() / GRID, self.offsets.detach().cpu().numpy()

    def _scores(self, cells: torch.Tensor) -> torch.Tensor:
        # Adam moves every slope by about the same amount, which over so many cells would throw the scores about.
        return functional.linear(cells / GRID, self.slopes, self.offsets)

    def _losses(self, scores: torch.Tensor, truth: np.ndarray) -> torch.Tensor:
        """Cross-entropy, weighted as if all classes, or yes and no, were equally common in training."""
        shares = self.truth.mean(axis=0)
        weights = 0.5 / np.where(truth, shares, 1 - shares) if self.multilabel else truth @ (1 / shares) / len(shares)
        loss = functional.binary_cross_entropy_with_logits if self.multilabel else functional.cross_entropy
        return scores.new_tensor(weights) * loss(scores, scores.new_tensor(truth), reduction="none")

    def _shifted(self, batch: np.ndarray) -> Iterator[np.ndarray]:
        side = self.pictures.shape[1]
        reach = round(SHIFT_SHARE * side)
        padded = np.pad(self.pictures[batch], ((0, 0), (reach, reach), (reach, reach), (0, 0)), constant_values=255)
        for picture, (top, left) in zip(padded, self.rng.integers(0, 2 * reach + 1, (len(batch), 2)), strict=True):
            yield picture[top : top + side, left : left + side]

    def _figures(self, seen: np.ndarray, watch: tuple[np.ndarray, np.ndarray] | None) -> Iterator[tuple[str, float]]:
        sides = {"training": (seen, self.truth)}
        if watch is not None:
            some = np.random.default_rng(0).permutation(len(watch[0]))[:WATCHED]
            slopes, offsets = self.head()
            sides["validation"] = self.backbone.embed(watch[0][some]) @ slopes.T + offsets, watch[1][some]
        for side, (scores, truth) in sides.items():
            right = (scores > 0) == truth if self.multilabel else scores.argmax(axis=1) == truth.argmax(axis=1)
            yield f"{side} loss", float(self._losses(torch.tensor(scores), truth).mean())
            yield f"{side} accuracy", float(right.mean())


def _rate_share(step: int, steps: int) -> float:
    """A straight rise, then half a cosine down to nothing."""
    return min(1, (step + 1) / (WARM_UP_SHARE * steps)) * (1 + math.cos(math.pi * step / steps)) / 2
