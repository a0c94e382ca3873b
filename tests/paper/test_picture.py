import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from corotrace.errors import InputError
from corotrace.paper.picture import picture_sheets

# White, with a black block at the top left.
PIXELS = np.full((200, 300), 255, np.uint8)
PIXELS[:64, :128] = 0


def open_picture(content):
    [picture] = picture_sheets(content)
    return picture


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("kind", "mode"),
    [("PNG", "P"), ("PNG", "1"), ("JPEG", "CMYK"), ("TIFF", "L"), ("TIFF", "1"), ("BMP", "RGB"), ("WEBP", "RGB")],
)
def test_every_kind_of_file_gives_the_same_pixels(kind, mode):
    picture = open_picture(saved(Image.fromarray(PIXELS).convert(mode), kind))
    assert np.abs(picture.astype(int) - PIXELS[..., None]).mean() < 2


def test_sixteen_bits_are_scaled_and_transparency_is_white():
    deep = Image.fromarray(PIXELS.astype(np.uint16) * 128)
    assert open_picture(saved(deep, "PNG")).max() == pytest.approx(127, abs=1)
    ink_only = Image.fromarray(np.dstack([PIXELS * 0, 255 - PIXELS]))
    assert (open_picture(saved(ink_only, "PNG"))[..., 0] == PIXELS).all()


def test_the_exif_orientation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6  # The top of the scene is at the left of the stored picture.
    picture = open_picture(saved(Image.fromarray(np.rot90(PIXELS)), "JPEG", exif=exif))
    assert np.abs(picture[..., 0].astype(int) - PIXELS).mean() < 2


def test_a_picture_past_the_limit_is_refused_from_its_header():
    file = bytearray(saved(Image.fromarray(PIXELS), "PNG"))
    file[16:24] = struct.pack(">II", 16_000, 16_000)
    file[29:33] = struct.pack(">I", zlib.crc32(file[12:29]))
    with pytest.raises(InputError, match="more than 210 megapixels"):
        open_picture(bytes(file))


@pytest.mark.parametrize(("length", "reason"), [(0, "empty or is not a picture"), (700, "damaged or cut short")])
def test_an_empty_or_cut_file_says_so(length, reason):
    with pytest.raises(InputError, match=reason):
        open_picture(saved(Image.fromarray(PIXELS), "JPEG")[:length])
