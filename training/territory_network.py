"""One network of the territory model, and how it is fitted."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from corotrace.models.territory_networks import CLASSES, FLAGS
from training.territory_augment import SWAPS, spoil, swap_electrodes
from training.territory_data import Examples

BATCH, LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 128, 1e-2, 0.05, 0.2
# The other labels only steady what is learnt, so they count for less than the classes.
OTHER_LABEL_WEIGHT = 0.25
# Readers disagree on borderline ECGs. Each label is therefore softened towards the network's own running
# prediction for that record, made on differently spoilt copies (temporal ensembling, Laine and Aila 2017).
OWN_SHARE, OWN_UPDATE = 0.3, 0.3

# Leads as they lie round the heart, with aVR turned over, so that neighbours in this order are neighbours in space.
_AROUND = [2, 5, 1, 3, 0, 4, 6, 7, 8, 9, 10, 11]
_SIGNS = torch.tensor([1.0, 1, 1, -1, 1, 1, 1, 1, 1, 1, 1, 1])[:, None]
_SWAP_COLUMNS = [len(CLASSES) + FLAGS.index(name) for name in SWAPS]


def _convolution(inputs: int, outputs: int, size: int, step: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, (1, size), (1, step), (0, (size - step + 1) // 2), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def _dense(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU())


class Network(nn.Module):
    """One small encoder reads every lead. Each lead is then set beside its neighbours, and beside all the rest."""

    def __init__(self, outputs: int, width: int = 64, hidden: int = 192) -> None:
        super().__init__()
        self.width = width
        self.shapes = nn.Sequential(_convolution(2, 16, 8, 4), _convolution(16, 32, 3, 2))
        self.lead = _dense(320, width)
        self.which_lead = nn.Parameter(torch.zeros(12, width))
        self.neighbours = _dense(3 * width, width)
        self.overall = _dense(2 * width, width)
        self.joined = nn.Sequential(nn.Dropout(DROPOUT), _dense(12 * width, hidden), nn.Dropout(DROPOUT))
        self.with_rhythm = _dense(hidden + 3, hidden)
        self.answer = nn.Linear(hidden, outputs)

    def forward(self, beats: Tensor, rhythm: Tensor) -> tuple[Tensor, Tensor]:
        mv = beats[:, _AROUND] * _SIGNS
        slope = mv - torch.cat([mv[..., :1], mv[..., :-1]], dim=2)
        # Squeezed by asinh, spelt out for ONNX, so that a Q wave of 0.1 mV is not lost beside an R of 3 mV.
        scaled = torch.stack([8 * mv, 20 * slope], dim=1)
        squeezed = 0.6 * torch.log(scaled + torch.sqrt(scaled * scaled + 1))
        shapes = self.shapes(squeezed.contiguous(memory_format=torch.channels_last))
        leads = self._by_lead(self.lead, shapes.permute(0, 2, 3, 1), 320) + self.which_lead
        edge = 0 * leads[:, :1]
        beside = [torch.cat([edge, leads[:, :-1]], dim=1), leads, torch.cat([leads[:, 1:], edge], dim=1)]
        leads = leads + self._by_lead(self.neighbours, torch.cat(beside, dim=2), 3 * self.width)
        mean = leads.mean(dim=1, keepdim=True).repeat(1, 12, 1)
        leads = leads + self._by_lead(self.overall, torch.cat([leads, mean], dim=2), 2 * self.width)
        hidden = self.with_rhythm(torch.cat([self.joined(leads.flatten(1)), rhythm], dim=1))
        return self.answer(hidden), hidden

    def _by_lead(self, layer: nn.Module, leads: Tensor, size: int) -> Tensor:
        return layer(leads.reshape(-1, size)).view(-1, 12, self.width)


def fit(examples: Examples, rows: np.ndarray, epochs: int, seed: int) -> Network:
    views, rhythms = torch.tensor(examples.beats[:, rows]), torch.tensor(examples.rhythm[:, rows])
    stated = torch.tensor(examples.targets[rows])
    torch.manual_seed(seed)
    network = Network(stated.shape[1])
    network.answer.bias.data = torch.logit(stated.mean(dim=0), eps=0.003)
    groups = [
        {"params": [each for each in network.parameters() if (each.ndim > 1) == decays], "weight_decay": decay}
        for decays, decay in ((True, WEIGHT_DECAY), (False, 0.0))
    ]
    optimiser = torch.optim.AdamW(groups, LEARNING_RATE, betas=(0.9, 0.98), fused=True)
    batches = len(rows) // BATCH
    steps = epochs * batches
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.1 * steps), (steps - step) / (0.9 * steps))
    )
    own = stated.clone()
    for epoch in range(epochs):
        for batch in torch.randperm(len(rows))[: batches * BATCH].view(batches, BATCH):
            beats = spoil(*views[:, batch])
            swapped = swap_electrodes(beats)
            log_odds = network(beats, rhythms[torch.randint(2, (BATCH,)), batch])[0]
            targets = torch.lerp(stated[batch], own[batch], OWN_SHARE * min(epoch / 4, 1))
            optimiser.zero_grad()
            _loss(log_odds, targets, swapped).backward()
            optimiser.step()
            schedule.step()
            update = (OWN_UPDATE if epoch else 1.0) * ~swapped.any(dim=1, keepdim=True)
            own[batch] = torch.lerp(own[batch], log_odds.detach().sigmoid(), update)
    return network.eval()


def _loss(log_odds: Tensor, targets: Tensor, swapped: Tensor) -> Tensor:
    """With swapped electrodes, only the swap is asked for."""
    weights = torch.full_like(targets, OTHER_LABEL_WEIGHT)
    weights[:, : len(CLASSES)] = 1
    weights[swapped.any(dim=1)] = 0
    weights[:, _SWAP_COLUMNS], targets[:, _SWAP_COLUMNS] = 0.5, swapped.float()
    return functional.binary_cross_entropy_with_logits(log_odds, targets, weights, reduction="sum") / len(targets)
