"""Open a picture file of any common kind as upright RGB."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pi_heif import register_heif_opener
from PIL import Image, ImageOps, UnidentifiedImageError

from corotrace.errors import InputError

# Above a 200 MP phone camera, and above A3 scanned at 600 dpi (70 MP).
MAX_PIXELS = 210_000_000
MAX_PAGES = 500
MIN_SIDE_PX = 120
_TOO_LARGE = f"the picture has more than {MAX_PIXELS // 10**6} megapixels; save it smaller"
# TIFF 6.0's NewSubfileType, and its bit for a reduced copy of another page.
_SUBFILE_TYPE, _PREVIEW = 254, 1
# More detail than this adds nothing, so larger pictures are shrunk by a whole factor, JPEGs while they are decoded.
_USEFUL_SIDE_PX = 3000
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "HEIF", "GIF")

register_heif_opener()
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or MAX_PIXELS, MAX_PIXELS)


def picture_sheets(source: Path | bytes) -> Iterator[np.ndarray]:
    """The picture, or each page of a TIFF, turned as its EXIF data say, with transparency on white."""
    with _explained():
        image = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=_FORMATS)
    with image:
        with _explained():
            pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        if pages > MAX_PAGES:
            raise InputError(f"the TIFF has {pages} pages, and the limit is {MAX_PAGES}: split it")
        for page in range(pages):
            with _explained():
                if page:
                    image.seek(page)
                    if image.getexif().get(_SUBFILE_TYPE, 0) & _PREVIEW:
                        continue
                pixels = _pixels(image)
            yield pixels


@contextmanager
def _explained() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Image.DecompressionBombError:
        raise InputError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise InputError("the file is empty or is not a picture") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError("the picture is damaged or cut short") from error


def _pixels(image: Image.Image) -> np.ndarray:
    if image.width * image.height > MAX_PIXELS:
        raise InputError(_TOO_LARGE)
    if min(image.size) < MIN_SIDE_PX:
        raise InputError(f"the picture is too small to hold an ECG ({image.width} x {image.height} px)")
    if (factor := max(image.size) // _USEFUL_SIDE_PX) > 1:
        image.draft("RGB", (image.width // factor, image.height // factor))
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):
        image = image.point(lambda value: value / 257).convert("L")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode not in ("RGB", "L"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    if (factor := max(image.size) // _USEFUL_SIDE_PX) > 1:
        image = image.reduce(factor)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
