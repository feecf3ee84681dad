"""Image files: which formats are read, opening them and saying what is wrong."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    ExifTags,
    GifImagePlugin,
    Image,
    ImageFile,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    UnidentifiedImageError,
    WebPImagePlugin,
)

from hmax.errors import HmaxError, ImageError, TooLargeError
from hmax.settings import MAX_PIXELS

EncodedImage = str | os.PathLike[str] | bytes | bytearray | memoryview

UNNAMED_FILE = "The file"  # what errors call an image that came as bytes

# Pillow tries no other decoder, so none that runs a program (EPS calls Ghostscript).
_SUFFIXES_BY_FORMAT = {
    JpegImagePlugin.JpegImageFile.format: ".jpg .jpeg .jpe .jfif",
    PngImagePlugin.PngImageFile.format: ".png",
    PpmImagePlugin.PpmImageFile.format: ".pgm .ppm .pbm .pnm",
    BmpImagePlugin.BmpImageFile.format: ".bmp",
    GifImagePlugin.GifImageFile.format: ".gif",
    TiffImagePlugin.TiffImageFile.format: ".tif .tiff",
    WebPImagePlugin.WebPImageFile.format: ".webp",
    AvifImagePlugin.AvifImageFile.format: ".avif",
}
_FORMATS = tuple(map(str, _SUFFIXES_BY_FORMAT))
IMAGE_SUFFIXES = frozenset(" ".join([*_SUFFIXES_BY_FORMAT.values(), ".heic .heif .hif"]).split())
_HEIC_BRANDS = b"heic heix heim heis hevc hevx hevm hevs mif1 msf1"

_TURNS_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS_TURNS = {_TURNS_BY_ORIENTATION[orientation] for orientation in (5, 6, 7, 8)}
_max_pixels = MAX_PIXELS


def limit_pixels(count: int) -> None:
    """Refuse images of more pixels than this, in the whole process."""
    global _max_pixels
    _max_pixels = count
    if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit is below ours
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, count)


limit_pixels(MAX_PIXELS)


def _over_the_limit() -> str:
    return f"over the limit of {_max_pixels / 10**6:g} megapixels"


def check_size(width: int, height: int, subject: str = "The image") -> None:
    """Refuse an image with no pixels or too many."""
    if width * height > _max_pixels:
        raise TooLargeError(f"{subject} is {width}×{height} pixels, {_over_the_limit()}.")
    if width * height == 0:
        raise ImageError(f"{subject} is empty: it is {width}×{height} pixels.")


@contextmanager
def decoding(subject: str = "The image") -> Iterator[None]:
    """Report whatever a decoder raises as an `ImageError` about `subject`."""
    try:
        yield
    except (HmaxError, MemoryError):
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise TooLargeError(f"{subject} is {_over_the_limit()}.") from None
    except Exception as error:  # each decoder has exception types of its own
        raise ImageError(f"{subject} is cut off or damaged.") from error


@contextmanager
def open_image(file: EncodedImage) -> Iterator[ImageFile.ImageFile]:
    """Open a path or a file's bytes and check its size, without decoding it yet."""
    if isinstance(file, str | os.PathLike):
        subject, stream = os.fspath(file), open_path(file)
    else:
        subject, stream = UNNAMED_FILE, io.BytesIO(file)
    with stream, decoding(subject):
        try:
            image = Image.open(stream, formats=_FORMATS)
        except UnidentifiedImageError:
            stream.seek(0)
            start = stream.read(16)
            if start[4:8] != b"ftyp" or start[8:12] not in _HEIC_BRANDS.split():
                raise ImageError(f"{subject} {_why_unidentified(start)}.") from None
            image = _open_heic(stream, subject)
        check_size(*image.size, subject)
        yield image


def _open_heic(stream: BinaryIO, subject: str) -> ImageFile.ImageFile:
    """The decoder is loaded only now, and not registered: a host program may have its own."""
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise ImageError(f"{subject} is a HEIC, which needs the package pillow-heif.") from None
    stream.seek(0)
    return HeifImageFile(stream)


def open_path(path: str | os.PathLike[str]) -> BinaryIO:
    """A stream that can seek."""
    try:
        stream = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise ImageError(f"{os.fspath(path)} cannot be opened: {error.strerror}.") from None
    if stream.seekable():
        return stream
    with stream:  # a pipe
        return io.BytesIO(stream.read())


def _why_unidentified(start: bytes) -> str:
    if not start:
        return "is empty"
    for name in _FORMATS:
        _, recognises = Image.OPEN[name]
        if recognises and recognises(start):
            return f"is cut off or damaged, or is a kind of {name} that cannot be read"
    return (
        "is not an image in a supported format "
        "(JPEG, PNG, PGM, PPM, BMP, GIF, TIFF, WebP, AVIF or HEIC)"
    )


def upright_turn(image: Image.Image) -> Image.Transpose | None:
    """The turn that the EXIF orientation asks for, if any. Damaged EXIF asks for none.

    A PNG may have its EXIF after the pixels, where it is seen only once they are loaded.
    """
    if image.format != "TIFF":  # Pillow turns these itself
        with suppress(Exception):
            # Not image.getexif(): for a PNG that decodes the pixels.
            exif = Image.Image.getexif(image)
            return _TURNS_BY_ORIENTATION.get(exif.get(ExifTags.Base.Orientation, 1))
    return None


def turned(size: tuple[int, int], turn: Image.Transpose | None) -> tuple[int, int]:
    return (size[1], size[0]) if turn in _SIDEWAYS_TURNS else size


def upright_size(image: Image.Image) -> tuple[int, int]:
    return turned(image.size, upright_turn(image))


def image_size(file: EncodedImage) -> tuple[int, int]:
    """Width and height of the upright image, from the header alone."""
    with open_image(file) as image:
        return upright_size(image)


def inspect_image(file: EncodedImage) -> tuple[tuple[int, int], Image.Transpose | None]:
    """The size as stored and the turn that makes it upright, once the file proves whole."""
    with open_image(file) as image:
        size = image.size
        if isinstance(image, JpegImagePlugin.JpegImageFile):
            image.draft("L", (1, 1))  # it then decodes at an eighth of its size
        image.load()
        return size, upright_turn(image)
