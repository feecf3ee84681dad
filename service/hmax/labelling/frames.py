"""A video's most varied frames, as a folder of photos beside it."""

import math
import shutil
import uuid
from collections.abc import Callable
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image

from hmax.errors import ImageError, writing
from hmax.images.files import open_path
from hmax.types import Array, Progress
from hmax.video.files import read_frames, stated_frames

MOST_FRAMES = 120

_CANDIDATES, _UNKNOWN_STEP = 600, 15
_SKETCH_SIZE = 48, 32
_LEAST_CHANGE = 10  # of 255, in one pixel of a sketch: less is noise
_MARK = ".video"  # says which video a folder came from


def frames_folder(video: Path, progress: Progress, tell: Callable[[str], None]) -> Path:
    """`clip-frames` for `clip.mp4`. It is made once, and never takes another folder's place."""
    with open_path(video) as stream:
        mark = b"%d %b" % (stream.seek(0, 2), bytes(Path(video.name)))
    for number in count(1):
        folder = video.with_name(f"{video.stem}-frames" + f"-{number}" * (number > 1))
        if not folder.exists():
            break
        if (folder / _MARK).is_file() and (folder / _MARK).read_bytes() == mark:
            return folder
    draft = video.with_name(f".{uuid.uuid4().hex}.part")
    with writing(folder):
        try:
            draft.mkdir()
            sketches = _write_candidates(video, draft, progress, tell)
            kept = set(most_varied(np.array(list(sketches.values())), MOST_FRAMES))
            for index, path in enumerate(sketches):
                if index not in kept:
                    path.unlink()
            (draft / _MARK).write_bytes(mark)
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    tell(f"Took {len(kept)} varied frames of {video} into {folder}.")
    return folder


def most_varied(sketches: Array, most: int) -> list[int]:
    """Each next row is the farthest from those taken. No near copy is taken."""
    taken, distances = list[int](), np.full(len(sketches), np.inf)
    while len(taken) < most and distances.any():
        taken.append(index := int(distances.argmax()))
        changes = np.abs(sketches - sketches[index])
        is_other = changes.max(axis=1) >= _LEAST_CHANGE
        distances = np.minimum(distances, is_other * np.linalg.norm(changes, axis=1))
    return taken


def _write_candidates(
    video: Path, folder: Path, progress: Progress, tell: Callable[[str], None]
) -> dict[Path, Array]:
    """Evenly spaced frames, each with a sketch that does not depend on the exposure."""
    every, sketches = math.ceil(stated_frames(str(video)) / _CANDIDATES) or _UNKNOWN_STEP, {}
    try:
        for frame, pixels, share in read_frames(str(video), every):
            progress(f"Reading {video.name}", share)
            picture, path = Image.fromarray(pixels), folder / f"frame_{frame.number:06}.jpg"
            picture.save(path, quality=95)
            sketch = np.array(picture.resize(_SKETCH_SIZE, Image.Resampling.BOX), np.float32)
            sketches[path] = (sketch - np.median(sketch)).ravel()
    except ImageError as error:
        if not sketches:
            raise
        tell(f"{error} The frames before that are used.")
    return sketches
