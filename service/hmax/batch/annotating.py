"""Write copies of the images and videos with their boxes drawn in."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image

from hmax.batch.items import Item
from hmax.errors import OptionError
from hmax.files import replacing
from hmax.images import read_rgb
from hmax.images.drawing import draw_detections
from hmax.results import Detection
from hmax.threads import parallel_stream
from hmax.video.files import is_video, writing_video

_SUBJECT_BYTES = 8
_JPEG_SUFFIXES = (".jpg", ".jpeg")
_PHOTO_SUFFIXES = (*_JPEG_SUFFIXES, ".jpe", ".jfif", ".heic", ".heif", ".hif", ".avif", ".webp")


def plan_targets(paths: Sequence[str], folder: Path) -> dict[str, Path]:
    """A file in `folder` for each path, laid out as the inputs are. No two share one."""
    sources = {path: Path(os.path.abspath(path)) for path in paths if os.path.isfile(path)}  # noqa: PTH100, PTH113
    if not sources:
        return {}
    root = os.path.commonpath([source.parent for source in sources.values()])
    real_folders = set(map(os.path.realpath, {source.parent for source in sources.values()}))
    targets: dict[str, Path] = {}
    owners: dict[str, Path] = {}
    for path, source in sources.items():
        suffix = _suffix(source)
        target = (folder / source.relative_to(root)).with_suffix(suffix)
        while owners.setdefault(str(target).casefold(), source) != source:  # 1.pgm beside 1.png
            target = target.with_name(f"{target.stem}-{source.suffix[1:]}{suffix}")
        targets[path] = target
    for parent in {target.parent for target in targets.values()}:
        if os.path.realpath(parent) in real_folders:
            raise OptionError(
                f"--draw would write over originals in {parent}; name another folder."
            )
    for target in targets.values():
        check_replaceable(target)
    return targets


def check_replaceable(target: Path) -> None:
    if os.path.lexists(target) and _subject_of(target) is None:
        raise OptionError(
            f"--draw would replace {target}, which hmax did not draw; "
            "move it or name another folder."
        )


def _signature(length: int) -> bytes:
    """Follows a drawing of so many bytes, and is followed by its subject.

    Together they are an MP4 `free` box, which image decoders never reach.
    """
    note = b"free" + b"drawn by hmax" + length.to_bytes(8)
    return (4 + len(note) + _SUBJECT_BYTES).to_bytes(4) + note


def _subject(item: Item) -> bytes:
    """Tells one search's drawing from another's. A line has its time, so even of one image."""
    facts = {key: value for key, value in (item.line or {}).items() if key != "image"}
    return hashlib.sha256(json.dumps(facts).encode()).digest()[:_SUBJECT_BYTES]


def _subject_of(target: Path) -> bytes | None:
    """None for anything but a drawing of ours, just as we left it."""
    if target.is_file() and not target.is_symlink():
        with suppress(OSError), target.open("rb") as stream:
            length = stream.seek(-len(_signature(0)) - _SUBJECT_BYTES, os.SEEK_END)
            if (end := stream.read()).startswith(_signature(length)):
                return end[-_SUBJECT_BYTES:]
    return None


@contextmanager
def _drawing(target: Path, item: Item) -> Iterator[Path]:
    """A file to draw into, which is signed and takes the place of `target`."""
    with replacing(target, suffix=target.suffix) as draft:
        yield draft
        with draft.open("ab") as stream:
            stream.write(_signature(stream.tell()) + _subject(item))
        check_replaceable(target)


def _suffix(source: Path) -> str:
    if is_video(source.name):
        return ".mp4"
    if source.suffix.lower() in (*_JPEG_SUFFIXES, ".png"):
        return source.suffix
    return ".jpg" if source.suffix.lower() in _PHOTO_SUFFIXES else ".png"


def _picture(item: Item, labels: Sequence[str]) -> Image.Image:
    picture = Image.fromarray(read_rgb(item.path if item.content is None else item.content))
    found = [Detection(**fields) for fields in (item.line or {})["detections"]]
    draw_detections(picture, found, labels)
    return picture


def draw_image(item: Item, target: Path, labels: Sequence[str]) -> None:
    picture = _picture(item, labels)
    with _drawing(target, item) as draft:
        picture.save(draft, quality=90, compress_level=3)


def annotate(
    items: Iterable[Item], targets: dict[str, Path], labels: Sequence[str]
) -> Iterator[Item]:
    """Pass searched items on, each once it is drawn. A video gets the frames that were searched."""

    def draw(item: Item) -> Item:
        target = targets.get(item.path)
        if target is None or item.line is None or "error" in item.line:
            return replace(item, content=None)
        if item.is_resumed and not item.frame and _subject_of(target) == _subject(item):
            return item
        if item.frame:
            return replace(item, content=np.asarray(_picture(item, labels)))
        draw_image(item, target, labels)
        return item

    for path, group in groupby(parallel_stream(draw, items), lambda item: item.path):
        with ExitStack() as video:
            add_frame = None
            for item in group:
                if item.frame and isinstance(item.content, np.ndarray):
                    if add_frame is None:
                        draft = video.enter_context(_drawing(targets[path], item))
                        size = item.content.shape[1], item.content.shape[0]
                        add_frame = video.enter_context(writing_video(draft, size, item.frame.rate))
                    add_frame(item.content)
                yield item
