"""A camera or a stream, read on a thread of its own so that its user never falls behind."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from datetime import UTC, datetime
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmax.errors import ImageError, OptionError
from hmax.threads import thread_count
from hmax.video.addresses import SCHEMES, public_name, scheme_of
from hmax.video.opencv import quiet_opencv

PATIENCE_SECONDS = 10  # for a connection, and for each frame
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 5  # seconds between tries
_MOST_DECODERS = 4  # each thread holds one frame back


class LiveFrame(NamedTuple):
    """
    Attributes:
        number: Of all the frames that were received, from 0.
        seconds: Since the first.
        received: In ISO 8601.
    """

    number: int
    seconds: float
    received: str
    pixels: NDArray[np.uint8]


class LiveSource:
    """`tell` gets a sentence when the source is lost, and when it is back."""

    def __init__(self, address: str, tell: Callable[[str], None]) -> None:
        self.name, self._tell, self._scheme = public_name(address), tell, scheme_of(address)
        if self._scheme not in (None, *SCHEMES):
            schemes = ", ".join(f"{scheme}://" for scheme in SCHEMES)
            raise OptionError(f"{self.name} is not a file, and a stream starts with {schemes}.")
        if not address.isprintable():  # OpenCV would crash
            raise OptionError(f"{self.name} has a character that no URL can have.")
        self._address = address
        self._changed, self._stopped = threading.Condition(), threading.Event()
        self._newest: LiveFrame | Exception | None = None

    def frames(self, every: int = 1) -> Generator[LiveFrame, None, None]:
        """Always the newest, in RGB, of those whose number is a multiple of `every`.

        They go on for ever, unless the URL is that of a photo or a recording.
        """
        cv2, reader = quiet_opencv(), threading.Thread(target=self._run, args=[every], daemon=True)
        reader.start()
        try:
            while True:
                with self._changed:
                    # With a timeout, as not every system wakes a waiting thread for Ctrl-C.
                    while not (self._newest or self._stopped.is_set()):
                        self._changed.wait(0.1)
                    frame, self._newest = self._newest, None
                    self._changed.notify()
                if frame is None:
                    return
                if isinstance(frame, Exception):
                    raise frame
                yield frame._replace(pixels=cv2.cvtColor(frame.pixels, cv2.COLOR_BGR2RGB))
        finally:
            self._stop()
            reader.join(1)

    def _run(self, every: int) -> None:
        start = None
        try:
            for number, (pixels, position) in enumerate(self._pictures()):
                start = start or time.monotonic()
                if number % every == 0:
                    seconds = time.monotonic() - start if position is None else position
                    now = datetime.now(UTC).isoformat(timespec="milliseconds")
                    frame = LiveFrame(number, round(seconds, 3), now, pixels)
                    self._offer(frame, in_turn=position is not None)
        except Exception as error:
            self._offer(error, in_turn=True)
        finally:
            self._stop()

    def _offer(self, frame: LiveFrame | Exception, in_turn: bool) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not (in_turn and self._newest) or self._stopped.is_set())
            self._newest = frame
            self._changed.notify()

    def _stop(self) -> None:
        with self._changed:
            self._stopped.set()
            self._changed.notify_all()

    def _pictures(self) -> Iterator[tuple[NDArray[np.uint8], float | None]]:
        """BGR, through any number of connections, and in a recording its time."""
        cv2 = quiet_opencv()
        is_web, pause = (self._scheme or "").startswith("http"), _FIRST_PAUSE
        for attempt in count():
            capture, received = self._open(), 0
            try:
                is_recorded = is_web and capture.get(cv2.CAP_PROP_FRAME_COUNT) > 0
                while not self._stopped.is_set() and (answer := capture.read())[0]:
                    if attempt and not received:
                        self._tell(f"{self.name} is back.")
                    received += 1
                    position = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 if is_recorded else None
                    yield answer[1], position
            finally:
                capture.release()
            if not (attempt or received):
                raise ImageError(self._why_not())
            is_photo = is_web and received == 1
            if self._stopped.is_set() or (not attempt and (is_recorded or is_photo)):
                return
            if received:
                self._tell(f"Lost {self.name}; trying again.")
            pause = _FIRST_PAUSE if received else min(2 * pause, _LONGEST_PAUSE)
            if self._stopped.wait(pause):
                return

    def _open(self) -> Any:
        cv2 = quiet_opencv()
        if not self._scheme:
            return cv2.VideoCapture(int(self._address))
        settings = [
            *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, int(1000 * PATIENCE_SECONDS)),
            *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, int(1000 * PATIENCE_SECONDS)),
            *(cv2.CAP_PROP_N_THREADS, min(thread_count(), _MOST_DECODERS)),
        ]
        url = self._scheme + self._address[len(self._scheme) :]
        return cv2.VideoCapture(url, cv2.CAP_FFMPEG, settings)

    def _why_not(self) -> str:
        if not self._scheme:
            return f"There is no file named {self.name}, and camera {self.name} gives no picture."
        return (
            f"{self.name} gives no picture: check the address, the user and the password, in "
            "which /, ?, # and % are written %2F, %3F, %23 and %25."
        )
