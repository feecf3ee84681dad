"""The one image reader, for every interface and for training."""

from hmax.images.files import IMAGE_SUFFIXES, find_images, image_size
from hmax.images.reader import ImageSource, read_grey, read_rgb

__all__ = ["IMAGE_SUFFIXES", "ImageSource", "find_images", "image_size", "read_grey", "read_rgb"]
