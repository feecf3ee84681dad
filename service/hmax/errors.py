"""Errors that a user can cause and mend. Each message is one sentence that names the cause."""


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
