"""Limits, and the settings that hold in Python as well as on the command line."""

import os
from pathlib import Path

from hmax.errors import OptionError

MAX_PIXELS = 120_000_000

# The defaults of `hmax serve`.
HOST = "127.0.0.1"
PORT = 8000
MAX_BODY_MB = 64
MAX_MEGAPIXELS = MAX_PIXELS // 10**6
QUEUE_REQUESTS = 256
QUEUE_MEGAPIXELS = 240
UPLOAD_TIMEOUT = 15

LABEL_PORT = 8001

MODEL_STORE_VARIABLE = "HMAX_MODEL_STORE"
THREADS_VARIABLE = "HMAX_THREADS"


def model_store_folder() -> Path:
    """The folder of the user's models."""
    if folder := os.environ.get(MODEL_STORE_VARIABLE):
        return Path(folder)
    import platformdirs

    return platformdirs.user_data_path("hmax", appauthor=False) / "models"


def requested_threads() -> int | None:
    """The number of threads that the environment asks for, if it does."""
    text = os.environ.get(THREADS_VARIABLE, "").strip()
    if not text:
        return None
    if not text.isdecimal() or int(text) < 1:
        raise OptionError(f"{THREADS_VARIABLE} must be a whole number from 1 up, not {text!r}.")
    return int(text)
