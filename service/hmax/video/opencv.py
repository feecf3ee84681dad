"""OpenCV, for video."""

import os
from types import ModuleType


def quiet_opencv() -> ModuleType:
    """Its own messages are silenced: ours name the source, and its may hold a password."""
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    return cv2
