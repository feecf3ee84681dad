"""Errors that a user can cause and mend. Each message is one sentence that names the cause."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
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


class ConflictError(HmaxError):
    """The change would replace something that its maker has not seen."""


class SaveError(HmaxError):
    """The boxes cannot be written."""


class AccessError(HmaxError):
    """The server's key is missing or wrong."""


class ForeignHostError(AccessError):
    """The request is addressed to a host name that the server does not answer to."""


class BusyError(HmaxError):
    """The server has no room for the request now."""


class ServerError(HmaxError):
    """The server cannot be reached, or gave an answer that is not the service's."""


# A class that is not here has the status of its nearest base.
HTTP_STATUSES: dict[type[Exception], int] = {
    ImageError: 400,
    AccessError: 401,
    ForeignHostError: 403,
    ModelNotFoundError: 404,
    TooLargeError: 413,
    OptionError: 422,
    BusyError: 503,
}


def http_status(error: HmaxError) -> int:
    return next((HTTP_STATUSES[kind] for kind in type(error).__mro__ if kind in HTTP_STATUSES), 400)


@contextmanager
def writing(path: object, kind: type[HmaxError] = HmaxError) -> Iterator[None]:
    """Report a failure to write as an error that names the file."""
    try:
        yield
    except OSError as error:
        raise kind(f"Cannot write {path}: {error.strerror or error}.") from error


def describe_problems(problems: Iterable[Mapping[str, Any]]) -> str:
    """Turn pydantic's list of validation problems into one line."""
    sentences = []
    for problem in problems:
        if problem["type"] == "value_error":  # raised by our validators, already a sentence
            sentences.append(str(problem["ctx"]["error"]))
        else:
            field = ".".join(part for part in problem["loc"] if isinstance(part, str))
            sentences.append(f"{field}: {problem['msg']}.")
    return " ".join(dict.fromkeys(sentences))
