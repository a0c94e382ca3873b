"""timm's networks as far as one of their layers, with given weights and never with random ones. Needs torch."""

from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.torch import save
from torch.nn import functional

from corotrace.errors import UsageError

HUB_FILE = "model.safetensors"
WEIGHT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin")
# A mean over the whole picture forgets which lead showed what. These cells are those of a 3x4+1 page.
GRID = 4
PICTURES_AT_ONCE = 8


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")


def free_bytes() -> int:
    """Of the memory that worker processes would share: the machine's, or its GPU's if that is less."""
    available = psutil.virtual_memory().available
    return min(available, torch.cuda.mem_get_info()[0]) if torch.cuda.is_available() else available


class Backbone(torch.nn.Module):
    """Pictures of shape (count, side, side, 1 or 3), from 0 to 255, to the maps of one layer."""

    def __init__(self, hub_name: str, layer: str, weights: Mapping[str, Any]) -> None:
        """Raises KeyError or RuntimeError unless `weights` has every tensor that leads up to `layer`."""
        super().__init__()
        # On the meta device tensors have no values, so that none can be left at a random one.
        with torch.device("meta"):
            whole = timm.create_model(hub_name)
        self.layers = timm.models.create_feature_extractor(whole, {layer: "maps"})
        self.layers.load_state_dict(
            {
                name: torch.as_tensor(weights[name]).to(empty.dtype, copy=True)
                if empty.is_floating_point()
                else torch.zeros_like(empty, device="cpu")  # A count of batches, which older files lack.
                for name, empty in self.layers.state_dict().items()
            },
            assign=True,
        )
        self.register_buffer("mean", 255 * torch.tensor(whole.pretrained_cfg["mean"]))
        self.register_buffer("spread", 255 * torch.tensor(whole.pretrained_cfg["std"]))
        self.to(device(), memory_format=torch.channels_last).eval()

    def forward(self, pictures: np.ndarray) -> torch.Tensor:
        scaled = (torch.tensor(pictures, device=self.mean.device) - self.mean) / self.spread
        return self.layers(scaled.permute(0, 3, 1, 2))["maps"]

    @torch.inference_mode()
    def embed(self, pictures: np.ndarray) -> np.ndarray:
        """Shape (count, channels x cells)."""
        batches = np.split(pictures, range(PICTURES_AT_ONCE, len(pictures), PICTURES_AT_ONCE))
        return np.concatenate([pooled(self(batch)).cpu().numpy() for batch in batches])

    def grad_cam(self, picture: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Where the picture raises the score `embed(picture) @ slopes` above that of bare paper, from 0 to 1.

        Grad-CAM averages each map's gradient over the picture, which is exact only for a head that does not know where
        it is looking. Ours does, so the gradient is taken place by place.
        """
        bare = np.broadcast_to(np.median(picture, axis=(0, 1)), picture.shape).astype(picture.dtype)
        with torch.no_grad():
            maps, bare_maps = self(np.stack([picture, bare])).cpu().split(1)
        score = pooled(maps.requires_grad_()) @ torch.tensor(slopes, dtype=maps.dtype)
        (gradient,) = torch.autograd.grad(score, maps)
        heat = (gradient * (maps.detach() - bare_maps)).sum(dim=(0, 1)).relu().numpy()
        return heat / (heat.max() or 1)

    def weights(self) -> dict[str, torch.Tensor]:
        return {name: tensor.cpu().contiguous() for name, tensor in self.layers.state_dict().items()}

    def as_file(self) -> bytes:
        """In the safetensors format."""
        return save(self.weights())

    def digest(self) -> str:
        """The same for the same weights, whichever file they came from."""
        tensors = sorted(self.weights().items())
        return sha256(b"".join(tensor.numpy().tobytes() for _, tensor in tensors)).hexdigest()[:12]


def pooled(maps: torch.Tensor) -> torch.Tensor:
    """Each map's mean in each cell. As two products, since Apple's GPUs cannot pool to cells of unequal size."""
    shares = functional.adaptive_avg_pool1d(torch.eye(maps.shape[-1]), GRID).to(maps.device)
    return (shares.T @ maps @ shares).flatten(1)


def pretrained(name: str, hub_name: str, layer: str, folder: Path | None) -> Backbone:
    """With ImageNet's weights, from the folder or else from the hub. Raises UsageError without them."""
    path = _from_hub(name, hub_name) if folder is None else _from_folder(name, hub_name, folder)
    return load(hub_name, layer, path)


def load(hub_name: str, layer: str, path: Path) -> Backbone:
    """Each process reads the file once, unless it changes."""
    if not path.is_file():
        raise UsageError(f"{path} is missing")
    return _load(hub_name, layer, path, path.stat().st_mtime_ns)


@lru_cache(maxsize=6)
def _load(hub_name: str, layer: str, path: Path, modified: int) -> Backbone:
    try:
        return Backbone(hub_name, layer, timm.models.load_state_dict(str(path), weights_only=True))
    except KeyError as error:
        raise UsageError(f"{path} does not hold the weights of {hub_name}: it has no {error}") from error
    except Exception as error:  # A damaged file can make torch or safetensors raise anything.
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise UsageError(f"{path} cannot be read as the weights of {hub_name}: {cause}") from error


def _from_hub(name: str, hub_name: str) -> Path:
    """Once the file is in the hub's cache, nothing more goes over the network."""
    try:
        cached = try_to_load_from_cache(f"timm/{hub_name}", HUB_FILE)
        return Path(cached if isinstance(cached, str) else hf_hub_download(f"timm/{hub_name}", HUB_FILE))
    except Exception as error:  # The hub's errors and those of its HTTP library have no base in common.
        raise UsageError(
            f"{name} needs its ImageNet weights, and the model hub did not give them ({type(error).__name__}). "
            f"{_advice(name, hub_name)}"
        ) from error


def _from_folder(name: str, hub_name: str, folder: Path) -> Path:
    stems = (name, hub_name, hub_name.partition(".")[0])
    places = [
        *(f"{stem}{suffix}" for stem in stems for suffix in WEIGHT_SUFFIXES),
        *(f"{stem}/{HUB_FILE}" for stem in (*stems, f"timm/{hub_name}", ".")),
    ]
    if found := next((folder / place for place in places if (folder / place).is_file()), None):
        return found
    lack = f"no weights for {name} here" if folder.is_dir() else "this is no folder of weights"
    raise UsageError(f"{folder}: {lack}. {_advice(name, hub_name)}")


def _advice(name: str, hub_name: str) -> str:
    return (
        f"Fetch {HUB_FILE} from https://huggingface.co/timm/{hub_name} on any machine, save it as {name}.safetensors "
        "in a folder, and name that folder with --weights."
    )
