"""From the paths that a user gave to the images and frames in them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from hmax.batch.items import Item, failure
from hmax.batch.video import is_video, read_frames
from hmax.errors import ImageError
from hmax.images import find_images


def expand(arguments: Sequence[str], leave_out: Path | None = None) -> list[str]:
    """The images in each folder. Anything else stands for itself, as it was typed.

    `leave_out` is a subfolder that is passed over, because it holds an earlier run's drawings.
    """
    paths = []
    for argument in arguments:
        images = find_images(argument)
        if images and leave_out and Path(argument).resolve() in leave_out.resolve().parents:
            inner = Path(argument) / leave_out.resolve().relative_to(Path(argument).resolve())
            images = [image for image in images if not image.is_relative_to(inner)]
        paths += [str(image) for image in images] or [argument]
    return paths


def items_of(paths: Sequence[str], every: int) -> Iterator[Item]:
    """An item for each image, and for every so many frames of each video."""
    for position, path in enumerate(paths):
        progress = (position + 1) / len(paths)
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on an over-long name)
            yield failure(path, progress, f"{path} is a folder with no images.")
        elif is_video(path):
            try:
                for frame, pixels, share in read_frames(path, every):
                    yield Item(path, (position + share) / len(paths), frame, pixels)
            except ImageError as error:
                yield failure(path, progress, str(error))
        else:
            yield Item(path, progress)
