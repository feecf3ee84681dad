"""Read and write video files, through OpenCV's FFmpeg."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hmax.errors import ImageError
from hmax.images.files import open_path
from hmax.video.containers import is_cut_off
from hmax.video.opencv import quiet_opencv

_SUFFIXES = ".mp4 .m4v .mov .mkv .webm .avi .mpg .mpeg .ts .mts .wmv .flv .3gp .ogv .mjpeg .h264"
_USUAL_RATE = 25.0

_LEAST_SHARE_READ = 0.9
_MOST_BAD_FRAMES = 10_000  # to step over, in search of a good one


@dataclass(frozen=True)
class Frame:
    number: int
    seconds: float
    rate: float  # of the frames that are searched, per second


def is_video(path: str) -> bool:
    return Path(path).suffix.lower() in _SUFFIXES.split()


def stated_frames(path: str) -> int:
    """As many as the container says it has, or 0."""
    cv2 = quiet_opencv()
    capture = cv2.VideoCapture(_file_name(path), cv2.CAP_FFMPEG)
    count = capture.get(cv2.CAP_PROP_FRAME_COUNT)
    capture.release()
    return int(count) if 0 < count < 10**9 else 0


def read_frames(path: str, every: int) -> Iterator[tuple[Frame, NDArray[np.uint8], float]]:
    """Every so many frames, each with its upright RGB pixels and the share of the video read."""
    open_path(path).close()
    cv2 = quiet_opencv()
    capture = cv2.VideoCapture(_file_name(path), cv2.CAP_FFMPEG)
    try:
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        rate = capture.get(cv2.CAP_PROP_FPS) if capture.get(cv2.CAP_PROP_FPS) > 0 else _USUAL_RATE
        stated = capture.get(cv2.CAP_PROP_FRAME_COUNT)
        count, seconds = 0, 0.0
        while capture.grab():
            seconds = round(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 or count / rate, 3)
            if count % every == 0:
                is_whole, pixels = capture.retrieve()
                if not is_whole:
                    raise ImageError(f"{path} is damaged at frame {count}.")
                share = min(count / stated, 1) if stated > 0 else 0
                rgb = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
                yield Frame(count, seconds, rate / every), rgb, share
            count += 1
        missing = min(int(stated) - count, _MOST_BAD_FRAMES)
        if count and any(capture.grab() for _ in range(missing)):
            raise ImageError(f"{path} is damaged at frame {count}.")
    finally:
        capture.release()
    if count == 0:
        raise ImageError(f"{path} is empty, cut off, or not a video that can be read.")
    if count != stated and os.path.isfile(path):  # noqa: PTH113
        ends_early = max(count, seconds * rate + 1) < _LEAST_SHARE_READ * stated
        with open_path(path) as stream:
            if is_cut_off(stream, ends_early):
                raise ImageError(f"{path} is cut off or damaged after {count} frames.")


@contextmanager
def writing_video(
    path: Path, size: tuple[int, int], rate: float
) -> Iterator[Callable[[NDArray[np.uint8]], None]]:
    """Gives a function that adds an RGB frame to an MPEG-4 file. Raises OSError if that fails."""
    cv2 = quiet_opencv()
    path.touch()  # where this fails, it says why
    rate = max(round(rate, 2), 0.01)  # MPEG-4 cannot state a finer one
    name, codec = _file_name(path), cv2.VideoWriter.fourcc(*"mp4v")
    writer, count = cv2.VideoWriter(name, cv2.CAP_FFMPEG, codec, rate, size), 0

    def add(rgb: NDArray[np.uint8]) -> None:
        nonlocal count
        writer.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
        count += 1

    try:
        if not writer.isOpened():
            raise OSError(errno.EIO, "the encoder does not take this video")
        yield add
    finally:
        writer.release()
    # OpenCV reports no failure, but the index of frames is written last.
    capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
    written = capture.get(cv2.CAP_PROP_FRAME_COUNT)
    capture.release()
    with path.open("rb") as stream:
        if written != count or is_cut_off(stream):
            raise OSError(errno.EIO, "not all of the video reached the disk, which may be full")


def _file_name(path: str | Path) -> str:
    """Absolute, so that FFmpeg cannot take it for a URL."""
    name = str(Path(path).absolute())
    try:
        name.encode()
    except UnicodeError:  # OpenCV would crash
        raise ImageError(f"{path} has a name that is not UTF-8; rename it.") from None
    return name
