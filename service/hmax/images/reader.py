"""Any image, as upright 8-bit pixels over a white ground."""

import math
import os
import sys
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile
from PIL.JpegImagePlugin import JpegImageFile

from hmax.errors import ImageError
from hmax.images.depth import opacity_to_8_bits, to_8_bits
from hmax.images.files import (
    EncodedImage,
    check_size,
    decoding,
    open_image,
    upright_size,
    upright_turn,
)
from hmax.types import Grey, Pixels

ImageSource = EncodedImage | Image.Image | NDArray[Any]
Mode = Literal["L", "RGB"]
Reduction = Callable[[int, int], int]  # of an upright width and height

_STRIP_PIXELS = 2**18
_OTHER_BYTE_ORDER = {
    f"{channels};16{order}": f"{channels};16{other}"
    for channels in ("RGB", "RGBA")
    for order, other in ("BL", "LB", "NB" if sys.byteorder == "little" else "NL")
}


class Decoded(NamedTuple):
    """An upright image's pixels, which may be fewer than its width and height say."""

    pixels: Pixels
    width: int
    height: int

    @classmethod
    def whole(cls, pixels: Pixels) -> Self:
        return cls(pixels, pixels.shape[1], len(pixels))


def read_grey(source: ImageSource) -> Grey:
    """Pixels of shape (height, width), as `read_pixels` gives them."""
    return read_pixels(source, colour=False)


def read_rgb(source: ImageSource) -> NDArray[np.uint8]:
    """A new array of shape (height, width, 3)."""
    return _read(source, "RGB").pixels


def read_pixels(source: ImageSource, colour: bool) -> Pixels:
    """RGB or grey. An array that is already so, writable and C-contiguous is not copied."""
    return decode(source, colour).pixels


def decode(source: ImageSource, colour: bool, reduction: Reduction | None = None) -> Decoded:
    """As `read_pixels`, but a JPEG file is decoded up to `reduction` times smaller."""
    layout = np.dtype(np.uint8), 2 + colour, (3,) * colour
    if isinstance(source, np.ndarray) and (source.dtype, source.ndim, source.shape[2:]) == layout:
        check_size(source.shape[1], source.shape[0])
        return Decoded.whole(np.require(source, requirements=["C", "W", "E"]))
    return _read(source, "RGB" if colour else "L", reduction)


def _read(source: ImageSource, mode: Mode, reduction: Reduction | None = None) -> Decoded:
    if isinstance(source, np.ndarray):
        return Decoded.whole(_pixels(_from_array(source), mode))
    if isinstance(source, Image.Image):
        check_size(*source.size)
        with decoding():
            return Decoded.whole(_upright(_pixels(source, mode), upright_turn(source), mode))
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        raise ImageError(
            f"An image is a path, bytes, a PIL image or a numpy array, not {type(source).__name__}."
        )
    with open_image(source) as image:
        size = least = None
        if reduction and isinstance(image, JpegImageFile):
            times = min(reduction(*(size := upright_size(image))), *size)
            least = image.width // times, image.height // times
        image.draft(mode, least)  # a JPEG then decodes straight to grey
        pixels = _pixels(_at_full_depth(image), mode)
        turn = upright_turn(image)
    del image  # before turning makes another copy
    pixels = _upright(pixels, turn, mode)
    return Decoded(pixels, *size) if size else Decoded.whole(pixels)


def _at_full_depth(image: ImageFile.ImageFile) -> Image.Image:
    """Pillow keeps only the high bytes of 16-bit colour, which is 16 levels of 12-bit data.

    Decoding again in the other byte order gives the low bytes.
    """
    if image.format not in ("PNG", "TIFF"):
        return image
    tiles = [_in_other_byte_order(tile) for tile in image.tile]
    if tiles == image.tile:
        return image
    assert image.fp is not None
    again = Image.open(image.fp, formats=[image.format])  # the same stream: a pipe opens only once
    again.tile = tiles
    pixels = _in_strips(image, lambda strip: np.array(strip).astype(np.uint16) << 8)
    pixels |= _in_strips(again, np.array)
    del again
    return _from_array(pixels)


def _in_other_byte_order(tile: Any) -> Any:
    if isinstance(tile.args, tuple):
        layout, *rest = tile.args
        return tile._replace(args=(_OTHER_BYTE_ORDER.get(layout, layout), *rest))
    return tile._replace(args=_OTHER_BYTE_ORDER.get(str(tile.args), tile.args))


def _from_array(pixels: NDArray[Any]) -> Image.Image:
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[:, :, 0]
    if pixels.ndim != 2 and pixels.shape[2:] not in ((3,), (4,)):
        raise ImageError(
            "An image array has shape (height, width) or (height, width, 1, 3 or 4 channels), "
            f"not {pixels.shape}."
        )
    if pixels.dtype.kind not in "biuf":
        raise ImageError(f"An image array holds real numbers, not {pixels.dtype}.")
    check_size(pixels.shape[1], pixels.shape[0])
    if pixels.shape[2:] == (4,) and pixels.dtype != np.uint8:  # opacity has a range of its own
        pixels = np.dstack([to_8_bits(pixels[:, :, :3]), opacity_to_8_bits(pixels[:, :, 3])])
    return Image.fromarray(to_8_bits(pixels))


def _pixels(image: Image.Image, mode: Mode) -> NDArray[np.uint8]:
    """Decode to `mode`. Pillow's `convert` alone would clip deep pixels and drop transparency."""
    image.load()
    if image.mode == "F" or image.mode.startswith("I"):
        image = _from_array(_in_strips(image, np.array))
    return _in_strips(image, lambda strip: np.array(_flatten(strip, mode)))


def _in_strips(image: Image.Image, convert: Callable[[Image.Image], NDArray[Any]]) -> NDArray[Any]:
    """A large image converted whole would be copied several times, with the GIL held."""
    width, height = image.size
    rows = math.ceil(_STRIP_PIXELS / width)
    if height <= 2 * rows:
        return convert(image)
    pixels = None
    for top in range(0, height, rows):
        strip = convert(image.crop((0, top, width, min(top + rows, height))))
        if pixels is None:
            pixels = np.empty((height, *strip.shape[1:]), strip.dtype)
        pixels[top : top + rows] = strip
    return np.asarray(pixels)


def _flatten(image: Image.Image, mode: Mode) -> Image.Image:
    if image.mode == "LAB" and mode == "L":
        image = image.getchannel("L")
    elif image.has_transparency_data:
        if image.mode not in ("LA", "RGBA"):
            image = image.convert("RGBA")
        ground = Image.new(mode, image.size, "white")
        ground.paste(image.convert(mode), mask=image.getchannel("A"))
        return ground
    return image if image.mode == mode else image.convert(mode)


def _upright(
    pixels: NDArray[np.uint8], turn: Image.Transpose | None, mode: Mode
) -> NDArray[np.uint8]:
    return pixels if turn is None else _pixels(Image.fromarray(pixels).transpose(turn), mode)
