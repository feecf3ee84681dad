"""The one image reader, for every interface and for training."""

from hmax.images.files import IMAGE_SUFFIXES, image_size
from hmax.images.folders import Folder, list_folder
from hmax.images.reader import Decoded, ImageSource, decode, read_grey, read_pixels, read_rgb

__all__ = [
    "IMAGE_SUFFIXES",
    "Decoded",
    "Folder",
    "ImageSource",
    "decode",
    "image_size",
    "list_folder",
    "read_grey",
    "read_pixels",
    "read_rgb",
]
