import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hmax.errors import ImageError, TooLargeError
from hmax.images import image_size, read_grey, read_rgb
from hmax.images.files import inspect_image
from tests.images.pictures import encodings, picture, png, rotated, saved

GREY = np.asarray(picture())
FIXTURES = Path(__file__).parents[1] / "fixtures"
FILES = encodings(picture()) | {
    f"lossy {path.name}": path.read_bytes() for path in sorted(FIXTURES.glob("*.heic"))
}


@pytest.mark.parametrize("strip_pixels", [10**6, 2500], ids=["whole", "in strips"])
@pytest.mark.parametrize("name", FILES)
def test_every_encoding_gives_the_same_pixels(name, strip_pixels, monkeypatch):
    monkeypatch.setattr("hmax.images.reader._STRIP_PIXELS", strip_pixels)
    allowed = 1.5 if name.startswith("lossy") else 0
    assert abs(read_grey(FILES[name]) - GREY.astype(int)).mean() <= allowed
    assert abs(read_rgb(FILES[name]) - GREY[:, :, None].astype(int)).mean() <= allowed
    assert image_size(FILES[name]) == (200, 120)


def test_heic_is_among_them():
    assert {"lossy picture.heic", "lossy picture-turned.heic"} <= set(FILES)


ARRAYS = {
    "grey": GREY,
    "one channel": GREY[:, :, None],
    "rgb": np.dstack([GREY] * 3),
    "rgba": np.dstack([GREY] * 3 + [np.full_like(GREY, 255)]),
    "column-major": np.asfortranarray(GREY),
    "strided": np.repeat(GREY, 2, axis=1)[:, ::2],
    "reversed channels": np.dstack([GREY] * 3)[:, :, ::-1],
    "int64": GREY.astype(np.int64),
    "big-endian": (GREY.astype(np.uint16) * 257).astype(">u2"),
    "float to 1": GREY / 255,
    "float rgba": np.dstack([GREY / 255] * 3 + [np.ones(GREY.shape)]),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_every_array_gives_the_same_pixels(name):
    before = ARRAYS[name].copy()
    grey = read_grey(ARRAYS[name])
    assert grey.flags.c_contiguous
    np.testing.assert_array_equal(grey, GREY)
    np.testing.assert_array_equal(ARRAYS[name], before)


def test_paths_and_pil_images_are_turned_upright(tmp_path):
    path = tmp_path / "no suffix"
    path.write_bytes(rotated(picture(), 6, "PNG"))
    with Image.open(path) as opened:
        for source in (path, str(path), opened, bytearray(path.read_bytes())):
            np.testing.assert_array_equal(read_grey(source), GREY)


@pytest.mark.parametrize("name", ["png 16-bit colour", "png 12 bits in 16, colour"])
def test_deep_colour_is_read_from_a_pipe(name):
    reader, writer = os.pipe()
    os.write(writer, FILES[name])
    os.close(writer)
    np.testing.assert_array_equal(read_grey(f"/dev/fd/{reader}"), GREY)
    os.close(reader)


def test_values_that_are_not_numbers_are_black():
    assert read_grey(np.array([[np.nan, 0.5, 1, np.inf]])).tolist() == [[0, 128, 255, 255]]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_a_cut_off_file_is_refused(name):
    several_frames = "animated" in name or "second" in name
    with pytest.raises(ImageError, match="cut off or damaged"):
        read_grey(FILES[name][: len(FILES[name]) // (3 if several_frames else 2)])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "is empty"),
        (b"<html>Not found</html>", "is not an image"),
        (saved(picture(), "EPS"), "is not an image"),
        ("nowhere.jpg", "nowhere.jpg cannot be opened: No such file"),
        (np.zeros((0, 5), np.uint8), "is empty"),
        (np.zeros((3, 20, 30)), r"not \(3, 20, 30\)"),
        (np.zeros((4, 4), complex), "real numbers"),
        (io.StringIO(), "not StringIO"),
        (None, "not NoneType"),
    ],
    ids=range(9),
)
def test_what_is_no_image_gets_an_error_that_says_so(source, message):
    with pytest.raises(ImageError, match=message):
        read_grey(source)


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    with pytest.raises(TooLargeError, match="120 megapixels"):
        read_grey(png(side, side, 8, 0))


def test_the_limit_is_ours_and_not_pillows():
    assert image_size(png(12_000, 10_000, 8, 0)) == (12_000, 10_000)


def test_exif_after_a_pngs_pixels_turns_it_for_every_source(tmp_path):
    content = rotated(picture(), 6, "PNG")
    start, end = content.index(b"eXIf") - 4, content.index(b"IDAT") - 4
    late = content[:start] + content[end:-12] + content[start:end] + content[-12:]
    with Image.open(io.BytesIO(late)) as opened:
        for source in (late, opened):
            np.testing.assert_array_equal(read_grey(source), GREY)
    assert inspect_image(late) == ((120, 200), Image.Transpose.ROTATE_270)


def test_the_heic_decoder_is_loaded_on_use_and_leaves_a_hosts_opener_alone():
    code = f"""
import sys
from PIL import Image
from hmax.images import read_grey
Image.register_open("HEIF", print, bool)
read_grey({FILES["png"]!r})
assert "pillow_heif" not in sys.modules
assert read_grey({str(FIXTURES / "picture.heic")!r}).shape == (120, 200)
assert Image.OPEN["HEIF"] == (print, bool)
"""
    subprocess.run([sys.executable, "-"], input=code.encode(), check=True)


def test_without_the_heic_decoder_only_heic_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    assert read_grey(FILES["lossy avif"]).shape == (120, 200)
    with pytest.raises(ImageError, match="needs the package pillow-heif"):
        read_grey(FILES["lossy picture.heic"])


def test_an_original_inria_png_opens(data):
    path = data.parent / "inputs/inria-original.png"
    if not path.exists():
        pytest.skip("needs inputs/inria-original.png beside HMAX_DATA")
    assert read_grey(path).std() > 10
