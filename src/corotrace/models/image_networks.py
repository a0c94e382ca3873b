"""The six ImageNet networks of Huang et al. 2022, frozen or fine-tuned. torch is imported only once one is used."""

from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from corotrace.errors import UsageError
from corotrace.models.classifier import ModelOptions, Representation, Shape
from corotrace.models.fitting import Fitted, Head, Split
from corotrace.reading import Reading

if TYPE_CHECKING:
    from corotrace.models.image_backbones import Backbone

# Part of each view's key: it rises when the pictures or their pooling change, so that no saved model is given others.
VIEW_VERSION = 1
# What one worker process may come to need, with torch loaded.
FROZEN_BYTES, TUNING_BYTES = 1 << 30, 3 << 30
_SHOWN = {
    "raw": "the flattened trace area with its grid",
    "background-removed": "the page's own ink along its traces",
    "cropped": "the cleaned and cropped traces",
}


@dataclass(frozen=True)
class Network:
    """One architecture, and the published weights that it starts from."""

    name: str
    title: str
    hub_name: str
    side_px: int
    frozen_layer: str
    """The last at an eighth of the picture's size. Later ones know dogs and cars, and tell ECGs apart far worse."""
    last_layer: str
    rate: float = 3e-4
    """The highest learning rate in fine-tuning."""

    @property
    def file_name(self) -> str:
        """Of the frozen layers' weights in a saved model."""
        return f"{self.name}.safetensors"

    def represent(self, options: ModelOptions) -> Representation:
        """The picture itself to fine-tune on, or else the frozen network's output."""
        workers = self._workers(TUNING_BYTES if options.fine_tune else FROZEN_BYTES)
        key = f"picture-{VIEW_VERSION}-{options.image}-{self.side_px}"
        picture = partial(self._picture, options.image)
        if options.fine_tune and options.saved_in:  # Its classifier holds all its weights.
            return Representation(key, picture, most_jobs=workers)
        backbone = self._pretrained(options)
        digest = backbone.digest()
        summary = f"from the ImageNet weights {self.hub_name} (digest {digest}), shown {_SHOWN[options.image]}, "
        if options.fine_tune:
            summary += f"with all layers trained by AdamW for {options.epochs} epochs under a linear head"
            return Representation(key, picture, summary=summary, most_jobs=workers)
        return Representation(
            f"{key}-{self.name}-{digest}",
            lambda reading: self._pretrained(options).embed(picture(reading)[None])[0],
            summary=f"{summary}frozen, with ridge logistic regression on the output of {self.frozen_layer}",
            files=lambda: {self.file_name: self._pretrained(options).as_file()},
            most_jobs=workers,
        )

    def fine_tune(self, shape: Shape, training: Split, multilabel: bool, watch: Split | None) -> Fitted:
        from corotrace.models.image_tuning import Tuning

        tuning = Tuning(deepcopy(self._pretrained(shape.options)), *training, multilabel, shape.seed)
        history = tuning.run(shape.options.epochs, self.rate, watch)
        # Filters are kept at half precision, which halves a saved model. Folds are scored as they would be saved.
        weights = {
            name: tensor.numpy().astype(np.float16) if tensor.ndim > 1 else tensor.numpy()
            for name, tensor in tuning.backbone.weights().items()
        }
        slopes, offsets = tuning.head()
        heads = (
            [Linear(np.outer([0, 1], slope), np.array([0, at])) for slope, at in zip(slopes, offsets, strict=True)]
            if multilabel
            else [Linear(slopes, offsets)]
        )
        even = [Head(head, np.full(len(head.coef_), 1 / len(head.coef_))) for head in heads]
        return Fitted(TunedBackbone(self.name, weights, history), even, multilabel)

    def explain(self, fitted: Fitted, reading: Reading, index: int, options: ModelOptions) -> np.ndarray:
        """The picture that the network was shown, tinted where it speaks for the class."""
        from corotrace.models.image_pictures import sheet, squared, with_heat

        slopes = fitted.heads[index if fitted.multilabel else 0].estimator.coef_
        if len(slopes) == 1:
            slopes = np.vstack([-slopes, slopes])
        slopes = slopes[1 if fitted.multilabel else index] - slopes.mean(axis=0)
        if isinstance(fitted.preparation, TunedBackbone):
            backbone = fitted.preparation.backbone()
        else:
            assert fitted.preparation is not None
            backbone, slopes = self._pretrained(options), slopes / fitted.preparation.scale_
        shown = sheet(reading, options.image)
        return with_heat(shown, backbone.grad_cam(squared(shown, self.side_px), slopes))

    def _picture(self, step: str, reading: Reading) -> np.ndarray:
        from corotrace.models.image_pictures import sheet, squared

        return squared(sheet(reading, step), self.side_px)

    def _pretrained(self, options: ModelOptions) -> "Backbone":
        from corotrace.models.image_backbones import load, pretrained

        layer = self.last_layer if options.fine_tune else self.frozen_layer
        if options.saved_in:
            return load(self.hub_name, layer, options.saved_in / self.file_name)
        return pretrained(self.name, self.hub_name, layer, options.weights)

    def _workers(self, bytes_each: int) -> int:
        require_deep(self.name)
        from corotrace.models.image_backbones import free_bytes

        return max(1, free_bytes() // bytes_each)


NETWORKS = {
    network.name: network
    for network in (
        Network("inception-v3", "InceptionV3", "inception_v3.tv_in1k", 299, "Mixed_5d", "Mixed_7c"),
        # Without batch normalisation, the others' rate would undo what it has learnt.
        Network("vgg16", "VGG16", "vgg16.tv_in1k", 224, "features.22", "features.30", rate=3e-5),
        Network("resnet50-v2", "ResNet50V2", "resnetv2_50.a1h_in1k", 224, "stages.1", "norm"),
        Network("inception-resnet-v2", "Inception-ResNetV2", "inception_resnet_v2.tf_in1k", 299, "repeat", "conv2d_7b"),
        Network("xception", "Xception", "xception41.tf_in1k", 299, "blocks.1", "blocks.12"),
        Network("densenet121", "DenseNet121", "densenet121.tv_in1k", 224, "features.denseblock2", "features.norm5"),
    )
}


def require_deep(name: str) -> None:
    try:
        import corotrace.models.image_backbones  # noqa: F401
    # torchvision raises RuntimeError beside a torch that it was not built for.
    except (ImportError, RuntimeError) as error:
        raise UsageError(
            f'{name} needs torch and timm ({error}). Install corotrace with its extra: pip install ".[deep]"'
        ) from error


@dataclass(frozen=True, eq=False)
class TunedBackbone:
    """A fine-tuned network without its head, as plain arrays, so that it is saved like any other classifier."""

    name: str
    weights: dict[str, np.ndarray]
    history_: dict[str, list[float]]

    def backbone(self) -> "Backbone":
        require_deep(self.name)
        from corotrace.models.image_backbones import Backbone

        network = NETWORKS[self.name]
        return Backbone(network.hub_name, network.last_layer, self.weights)

    def transform(self, pictures: np.ndarray) -> np.ndarray:
        return self.backbone().embed(pictures)


@dataclass(frozen=True, eq=False)
class Linear:
    """The head of a fine-tuned network."""

    coef_: np.ndarray
    intercept_: np.ndarray

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        return softmax(rows @ self.coef_.T + self.intercept_, axis=1)
