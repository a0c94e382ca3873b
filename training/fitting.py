"""The training loop and the building blocks that the three page networks share."""

import argparse
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from torch import Tensor, nn

from corotrace.paper.ink import PAPER_LEVEL

WEIGHTS = Path(__file__).parents[1] / "src" / "corotrace" / "paper" / "weights"
WORK = Path(__file__).parent / "work"
_CHECKPOINT_EVERY = 250

Losses = Callable[[nn.Module, np.random.Generator], dict[str, Tensor]]


class Residual(nn.Module):
    """One convolution added to its input, in one or two dimensions."""

    def __init__(self, channels: int, kernel: tuple[int, int] = (3, 3), dilation: tuple[int, int] = (1, 1)) -> None:
        super().__init__()
        padding = (kernel[0] // 2 * dilation[0], kernel[1] // 2 * dilation[1])
        self.conv = nn.Conv2d(channels, channels, kernel, padding=padding, dilation=dilation)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.conv(x) + x)


def down(before: int, after: int, *blocks: nn.Module) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, 3, stride=2, padding=1), nn.ReLU(), *blocks)


class Up(nn.Module):
    """Adds a coarser level to a finer one."""

    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__()
        self.project = nn.Conv2d(coarse, fine, 1)
        self.mix = Residual(fine)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.mix(fine + nn.functional.interpolate(self.project(coarse), scale_factor=2.0))


def scaled(darkness: Tensor) -> Tensor:
    return (darkness - PAPER_LEVEL) / 80


def retoned(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another contrast and gamma, so that no sheet looks the same twice."""
    level = (np.arange(256) - PAPER_LEVEL - rng.uniform(-10, 10)) / 200
    curve = np.sign(level) * np.abs(level) ** np.exp(rng.normal(0, 0.2)) * rng.uniform(0.6, 1.2)
    return cv2.LUT(crop, np.clip(curve * 200 + PAPER_LEVEL, 0, 255).astype(np.uint8))


def stacked(samples: Iterable[tuple]) -> list[Tensor]:
    return [torch.from_numpy(np.stack(part)).float() for part in zip(*samples, strict=True)]


class Muon(torch.optim.Optimizer):
    """Momentum with each update orthogonalised (Jordan et al. 2024). PyTorch's own does not take convolutions."""

    def __init__(self, weights: list[Tensor], lr: float) -> None:
        super().__init__(weights, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate = self.param_groups[0]["lr"]
        for weight in self.param_groups[0]["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            update = weight.grad.lerp(momentum.lerp_(weight.grad, 0.07), 0.93).flatten(1)
            update /= update.norm() + 1e-7
            for _ in range(5):
                gram = update @ update.T
                update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
            weight.mul_(1 - 0.02 * rate).sub_(update.reshape(weight.shape), alpha=rate)


def fit(name: str, build: Callable[[], nn.Module], losses: Losses, example: Tensor, steps: int) -> None:
    """Train, or go on from the last checkpoint, and write the network as ONNX."""
    parser = argparse.ArgumentParser(description=f"Train the {name} network on the output of training.sheets.")
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--refine", action="store_true", help="start from the shipped weights, not from random ones")
    args = parser.parse_args()
    steps, shipped = args.steps, WEIGHTS / f"{name}.onnx"
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    model = build().to(memory_format=torch.channels_last)
    if args.refine:
        stored = {part.name: onnx.numpy_helper.to_array(part) for part in onnx.load(shipped).graph.initializer}
        model.load_state_dict({key: torch.tensor(stored[key]) for key in model.state_dict()})
    hidden = [p for p in model.parameters() if p.ndim > 1 and min(p.shape[:2]) >= 24]
    others = [p for p in model.parameters() if all(p is not q for q in hidden)]
    optimisers = {0.006: Muon(hidden, 0.0), 0.002: torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0)}
    parts = [model, *optimisers.values()]
    checkpoint, first = WORK / f"{name}.pt", 0
    if checkpoint.exists():
        first, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)

    history = []
    for step in range(first + 1, steps + 1):
        terms = losses(model, np.random.default_rng(step))
        model.zero_grad()
        sum(terms.values()).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2.0)
        for peak, optimiser in optimisers.items():
            optimiser.param_groups[0]["lr"] = peak * min(step / 60, 1, 0.01 + (steps - step) / (0.8 * steps))
            optimiser.step()
        history.append([term.item() for term in terms.values()])
        if step % _CHECKPOINT_EVERY == 0 or step == steps:
            means = " ".join(f"{key} {mean:.4f}" for key, mean in zip(terms, np.mean(history, axis=0), strict=True))
            print(f"{step} {time.process_time():.0f}s {means}", flush=True)
            history = []
            torch.save([step, *(part.state_dict() for part in parts)], checkpoint)
    export(model, example, shipped)


def export(model: nn.Module, example: Tensor, path: Path) -> None:
    axes = {"darkness": {0: "batch", 2: "height", 3: "width"}}
    torch.onnx.export(model.eval(), (example,), path, input_names=["darkness"], dynamic_axes=axes, dynamo=False)
