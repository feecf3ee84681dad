"""Read and write video files, through OpenCV's FFmpeg."""

import os
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmax.batch.items import Frame
from hmax.errors import HmaxError, ImageError
from hmax.images.files import open_path

_SUFFIXES = ".mp4 .m4v .mov .mkv .webm .avi .mpg .mpeg .ts .mts .wmv .flv .3gp .ogv .mjpeg .h264"
_USUAL_RATE = 25.0

# A container's length is that of its longest stream, so the picture may end a little early.
_LEAST_SHARE_READ = 0.9


def is_video(path: str) -> bool:
    return Path(path).suffix.lower() in _SUFFIXES.split()


def read_frames(path: str, every: int) -> Iterator[tuple[Frame, NDArray[np.uint8], float]]:
    """Every so many frames, each with its upright RGB pixels and the share of the video read."""
    open_path(path).close()
    cv2 = _opencv()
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
    finally:
        capture.release()
    if count == 0:
        raise ImageError(f"{path} is empty, cut off, or not a video that can be read.")
    if max(count, seconds * rate + 1) < _LEAST_SHARE_READ * stated:
        raise ImageError(f"{path} is cut off or damaged after {count} of {stated:.0f} frames.")


class VideoWriter:
    """An MPEG-4 file, made when its first frame comes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._writer: Any = None

    def write(self, rgb: NDArray[np.uint8], rate: float) -> None:
        cv2 = _opencv()
        if self._writer is None:
            codec, size = cv2.VideoWriter.fourcc(*"mp4v"), (rgb.shape[1], rgb.shape[0])
            rate = max(round(rate, 2), 0.01)  # MPEG-4 cannot state a finer one
            self.path.unlink(missing_ok=True)  # it may be a link to an original
            self._writer = cv2.VideoWriter(_file_name(self.path), cv2.CAP_FFMPEG, codec, rate, size)
            if not self._writer.isOpened():
                raise HmaxError(f"Cannot write {self.path}.")
        self._writer.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()


def _file_name(path: str | Path) -> str:
    """Absolute, so that FFmpeg cannot take it for a URL."""
    name = str(Path(path).absolute())
    try:
        name.encode()
    except UnicodeError:  # OpenCV would crash
        raise ImageError(f"{path} has a name that is not UTF-8; rename it.") from None
    return name


def _opencv() -> ModuleType:
    """Imported only for video. Its own messages are silenced, since ours name the file."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    import cv2

    return cv2
