"""Image files: which formats are read, finding them, opening them and saying what is wrong."""

import io
import os
import re
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import pi_heif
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
    pi_heif.HeifImageFile.format: ".heic .heif .hif",
}
_FORMATS = tuple(map(str, _SUFFIXES_BY_FORMAT))
IMAGE_SUFFIXES = frozenset(" ".join(_SUFFIXES_BY_FORMAT.values()).split())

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


pi_heif.register_heif_opener()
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
        reason = " ".join(str(error).split())
        raise ImageError(f"{subject} is cut off or damaged ({reason}).") from error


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
            raise ImageError(f"{subject} {_why_unidentified(stream.read(16))}.") from None
        check_size(*image.size, subject)
        yield image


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
    """The turn that the EXIF orientation asks for, if any. Damaged EXIF asks for none."""
    if image.format != "TIFF":  # Pillow turns these itself
        with suppress(Exception):
            # Not image.getexif(): for a PNG that decodes the pixels.
            exif = Image.Image.getexif(image)
            return _TURNS_BY_ORIENTATION.get(exif.get(ExifTags.Base.Orientation, 1))
    return None


def image_size(file: EncodedImage) -> tuple[int, int]:
    """Width and height of the upright image, from the header alone."""
    with open_image(file) as image:
        width, height = image.size
        return (height, width) if upright_turn(image) in _SIDEWAYS_TURNS else (width, height)


def inspect_image(file: EncodedImage) -> tuple[tuple[int, int], Image.Transpose | None]:
    """The size as stored and the turn that makes it upright, once the file proves whole."""
    with open_image(file) as image:
        size, turn = image.size, upright_turn(image)
        image.draft("L", (1, 1))  # a JPEG then decodes at an eighth of its size
        image.load()
        return size, turn


def find_images(folder: str | os.PathLike[str]) -> list[Path]:
    """The images in a folder and below, as `find_files` lists them."""
    return find_files(folder, IMAGE_SUFFIXES)


def find_files(folder: str | os.PathLike[str], suffixes: Container[str]) -> list[Path]:
    """The files at any depth with one of these suffixes, in natural order (2 before 10).

    Hidden files and folders are left out. Links to folders are followed, unless they lead to a
    folder that is listed anyway, or above one.
    """
    found, roots = [], [Path(os.path.realpath(folder))]

    def is_new(link: Path) -> bool:
        target = Path(os.path.realpath(link))
        if any(target.is_relative_to(root) or root.is_relative_to(target) for root in roots):
            return False
        roots.append(target)
        return True

    for parent, folders, files in os.walk(folder, followlinks=True):
        visible = [Path(parent, name) for name in sorted(folders) if not name.startswith(".")]
        folders[:] = [path.name for path in visible if not path.is_symlink() or is_new(path)]
        found += [Path(parent, name) for name in files if not name.startswith(".")]
    return sorted((path for path in found if path.suffix.lower() in suffixes), key=_natural_order)


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    pieces = re.split(r"(\d+)", str(path).casefold())
    return [int(piece) if piece.isdecimal() else piece for piece in pieces], str(path)
