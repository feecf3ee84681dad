"""Write copies of the images and videos with their boxes drawn in."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image

from hmax.batch.items import Item
from hmax.batch.video import VideoWriter, is_video
from hmax.drawing import draw_detections
from hmax.errors import OptionError, writing
from hmax.images import read_rgb
from hmax.results import Detection
from hmax.threads import parallel_stream

_JPEG_SUFFIXES = (".jpg", ".jpeg")
_PHOTO_SUFFIXES = (*_JPEG_SUFFIXES, ".jpe", ".jfif", ".heic", ".heif", ".hif", ".avif", ".webp")


def plan_targets(paths: Sequence[str], folder: Path) -> dict[str, Path]:
    """A file in `folder` for each path, laid out as the inputs are. No two share one."""
    sources = {path: Path(os.path.abspath(path)) for path in paths if os.path.isfile(path)}  # noqa: PTH100, PTH113
    if not sources:
        return {}
    root = os.path.commonpath([source.parent for source in sources.values()])
    real_folders = {parent.resolve() for parent in {source.parent for source in sources.values()}}
    targets: dict[str, Path] = {}
    owners: dict[str, Path] = {}
    for path, source in sources.items():
        suffix = _suffix(source)
        target = (folder / source.relative_to(root)).with_suffix(suffix)
        while owners.setdefault(str(target).casefold(), source) != source:  # 1.pgm beside 1.png
            target = target.with_name(f"{target.stem}-{source.suffix[1:]}{suffix}")
        targets[path] = target
    for parent in {target.parent for target in targets.values()}:
        if parent.resolve() in real_folders:
            raise OptionError(
                f"--draw would write over originals in {parent}; name another folder."
            )
    return targets


def _suffix(source: Path) -> str:
    if is_video(source.name):
        return ".mp4"
    if source.suffix.lower() in (*_JPEG_SUFFIXES, ".png"):
        return source.suffix
    return ".jpg" if source.suffix.lower() in _PHOTO_SUFFIXES else ".png"


def annotate(
    items: Iterable[Item], targets: dict[str, Path], labels: Sequence[str]
) -> Iterator[Item]:
    """Pass searched items on, each once it is drawn. A video gets the frames that were searched."""

    def draw(item: Item) -> Item:
        target = targets.get(item.path)
        if target is None or item.line is None or "error" in item.line:
            return replace(item, content=None)
        if item.is_resumed and not item.frame and target.exists():
            return item
        picture = Image.fromarray(read_rgb(item.path if item.content is None else item.content))
        draw_detections(picture, [Detection(**found) for found in item.line["detections"]], labels)
        with writing(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            if item.frame:
                return replace(item, content=np.asarray(picture))
            encoded = io.BytesIO()
            is_jpeg = target.suffix.lower() in _JPEG_SUFFIXES
            picture.save(encoded, "JPEG" if is_jpeg else "PNG", quality=90, compress_level=3)
            target.unlink(missing_ok=True)  # it may be a link to an original
            target.write_bytes(encoded.getvalue())
        return item

    for path, group in groupby(parallel_stream(draw, items), lambda item: item.path):
        if path not in targets or not is_video(path):
            yield from group
            continue
        with closing(VideoWriter(targets[path])) as video:
            for item in group:
                if item.frame and isinstance(item.content, np.ndarray):
                    video.write(item.content, item.frame.rate)
                yield item
