"""Any image as a JPEG that every browser shows as hmax sees it."""

import io
from typing import NamedTuple

from PIL import Image

from hmax.images.reader import ImageSource, decode

SCREEN_SIDE = 2048


class Preview(NamedTuple):
    """The width and height are those of the whole upright image."""

    jpeg: bytes
    width: int
    height: int


def preview(source: ImageSource, side: int = SCREEN_SIDE) -> Preview:
    """At most `side` pixels wide and high. It is a little smaller where that saves resampling."""
    pixels, width, height = decode(source, True, lambda *size: max(int(1.2 * max(size) / side), 1))
    picture, encoded = Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail((side, side), Image.Resampling.BILINEAR)
    picture.save(encoded, "JPEG", quality=92)
    return Preview(encoded.getvalue(), width, height)
