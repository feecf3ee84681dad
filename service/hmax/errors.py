"""Errors that a user can cause and mend. Each message is one sentence that names the cause."""

from collections.abc import Iterable, Mapping
from typing import Any


class HmaxError(Exception):
    """Base of every error that is the input's fault rather than the program's."""


class ImageError(HmaxError):
    """The input is not a readable image."""


class TooLargeError(ImageError):
    """The input is past a size limit."""


class OptionError(HmaxError):
    """An option or setting has a value that cannot be used."""


class ModelNotFoundError(HmaxError):
    """No model has this name or path."""


class ModelFileError(HmaxError):
    """A model file cannot be read or written."""


class DatasetError(HmaxError):
    """A data set cannot be understood, or holds nothing usable."""


def explain(problems: Iterable[Mapping[str, Any]]) -> str:
    """Turn pydantic's list of validation problems into one line."""
    sentences = []
    for problem in problems:
        if problem["type"] == "value_error":  # raised by our validators, already a sentence
            sentences.append(str(problem["ctx"]["error"]))
        else:
            field = ".".join(part for part in problem["loc"] if isinstance(part, str))
            sentences.append(f"{field.removeprefix('query.')}: {problem['msg']}.")
    return " ".join(dict.fromkeys(sentences))
