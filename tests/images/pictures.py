"""One drawn picture, saved in every way that the reader has to understand."""

import io
import struct
import zlib

import numpy as np
from PIL import ExifTags, Image, ImageDraw

# The turn that stores an upright picture under each EXIF orientation.
STORED_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def picture():
    """A grey car on a white ground, 200×120 and in no way symmetric."""
    image = Image.new("L", (800, 480), 255)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 372, 800, 480), 150)
    draw.polygon([(230, 280), (290, 218), (430, 218), (490, 280)], 110)
    draw.polygon([(256, 278), (298, 230), (354, 230), (354, 278)], 40)
    draw.polygon([(366, 278), (366, 230), (424, 230), (466, 278)], 40)
    draw.rectangle((160, 340, 540, 374), 30)
    draw.rounded_rectangle((150, 276, 550, 346), 22, 110)
    for x in (230, 470):
        draw.ellipse((x - 36, 304, x + 36, 376), 10)
        draw.ellipse((x - 18, 322, x + 18, 358), 200)
    return image.reduce(4)


def saved(image, file_format, **options):
    stream = io.BytesIO()
    image.save(stream, file_format, **options)
    return stream.getvalue()


def rotated(image, orientation, file_format="JPEG"):
    """A file whose pixels are turned, with the EXIF tag that turns them back."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    quality = {"quality": 95} if file_format in ("JPEG", "WEBP", "AVIF") else {}
    return saved(image.transpose(STORED_TURNS[orientation]), file_format, exif=exif, **quality)


def png(width, height, bits, colour_type, rows=b""):
    """A PNG from its fields, for kinds that Pillow does not write."""
    header = struct.pack(">IIBBBBB", width, height, bits, colour_type, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def encodings(image):
    """Files of a grey picture by name. Those that start with `lossy` differ a little."""
    grey = np.asarray(image)
    deep = grey.astype(np.uint16)
    colour = image.convert("RGB")
    clear = np.where(grey == 255, 0, 255).astype(np.uint8)
    hidden_black = Image.fromarray(np.dstack([grey & clear] * 3 + [clear]))
    palette = Image.fromarray(grey)
    palette.putpalette([*np.repeat(range(255), 3), 0, 0, 0])

    def deep_colour(values):
        rows = np.dstack([values] * 3).astype(">u2")
        return png(*image.size, 16, 2, b"".join(b"\0" + row.tobytes() for row in rows))

    files = {
        "png": saved(colour, "PNG"),
        "png palette": saved(image.convert("P"), "PNG"),
        "png clear ground": saved(hidden_black, "PNG"),
        "png clear grey": saved(hidden_black.convert("LA"), "PNG"),
        "png clear palette": saved(palette, "PNG", transparency=255),
        "png 16-bit": saved(Image.fromarray(deep * 257), "PNG"),
        "png 12 bits in 16": saved(Image.fromarray(deep << 4), "PNG"),
        "png 16-bit colour": deep_colour(deep * 257),
        "png 12 bits in 16, colour": deep_colour(deep << 4),
        "pgm": saved(image, "PPM"),
        "pgm 16-bit": saved(Image.fromarray(deep * 257), "PPM"),
        "ppm": saved(colour, "PPM"),
        "bmp": saved(colour, "BMP"),
        "gif": saved(image, "GIF"),
        "gif animated": saved(image, "GIF", save_all=True, append_images=[image.rotate(180)]),
        "tiff": saved(colour, "TIFF", compression="tiff_lzw"),
        "tiff 16-bit": saved(Image.fromarray(deep * 257), "TIFF"),
        "tiff float to 1": saved(Image.fromarray(grey / np.float32(255)), "TIFF"),
        "tiff float to 255": saved(Image.fromarray(grey.astype(np.float32)), "TIFF"),
        "webp": saved(colour, "WEBP", lossless=True),
        "lossy webp": saved(colour, "WEBP", quality=95),
        "lossy avif": saved(colour, "AVIF", quality=95, speed=10),
        "lossy jpeg": saved(colour, "JPEG", quality=95),
        "lossy jpeg progressive": saved(colour, "JPEG", quality=95, progressive=True),
        "lossy jpeg cmyk": saved(colour.convert("CMYK"), "JPEG", quality=95),
        "lossy jpeg with a second picture": saved(
            colour, "MPO", quality=95, save_all=True, append_images=[colour.rotate(180)]
        ),
    }
    for orientation in STORED_TURNS:
        files[f"lossy jpeg exif {orientation}"] = rotated(colour, orientation)
    for name in ("png", "tiff"):
        files[f"{name} exif 6"] = rotated(colour, 6, name)
    for name in ("webp", "avif"):
        files[f"lossy {name} exif 6"] = rotated(colour, 6, name.upper())
    return files
