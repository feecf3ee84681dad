"""Models by name: the user's folder first, then the ones that ship with the package."""

import os
import re
import tempfile
from pathlib import Path

from hmax.errors import ModelFileError, ModelNotFoundError, OptionError, writing
from hmax.models import file
from hmax.models.base import Model
from hmax.models.card import ModelInfo
from hmax.models.registry import model_class
from hmax.settings import model_store_folder
from hmax.threads import thread_count

DEFAULT_MODEL = "street"

_PACKAGE = Path(__file__).resolve().parents[1]
_IN_WHEEL, _IN_CHECKOUT = _PACKAGE / "shipped", _PACKAGE.parents[1] / "model_store"
SHIPPED_FOLDER = _IN_WHEEL if _IN_WHEEL.is_dir() else _IN_CHECKOUT


def is_valid_name(name: str) -> bool:
    """Whether `name` is safe as a file name and in a URL. `list` is kept for a route."""
    return (
        re.fullmatch(r"\w[\w.-]{0,59}", name) is not None
        and name != "list"
        and not name.endswith(file.SUFFIX)
    )


def load_file(path: Path, whole: bytes | None = None) -> Model:
    """The model in a file, named after the file. `whole` spares reading it."""
    content = file.read(path, whole)
    with file.checking(path):
        model = model_class(content.method).from_file(content, path.stem)
    if unknown := content.arrays.unread:
        raise file.too_new(path, f"an unknown array {min(unknown)!r}")
    return model


def load_bytes(content: bytes) -> Model:
    """The inverse of `Model.to_bytes`."""
    return load_file(Path(f"unsaved{file.SUFFIX}"), content)


def describe_file(path: Path) -> ModelInfo:
    """A file's card, name and version, without building the model."""
    content = file.read(path)
    return ModelInfo(name=path.stem, version=content.version, **content.card.model_dump())


class ModelStore:
    """The user's folder (by default HMAX_MODEL_STORE, or their data folder) over the shipped."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = Path(folder or model_store_folder()).expanduser()

    def names(self) -> list[str]:
        """Every model's name, sorted."""
        paths = [*self.folder.glob(f"*{file.SUFFIX}"), *SHIPPED_FOLDER.glob(f"*{file.SUFFIX}")]
        return sorted({path.stem for path in paths if self._find(path.stem)})

    def path(self, name: str) -> Path:
        """The file of the model called `name`, which is never read as a path."""
        if path := self._find(name):
            return path
        raise ModelNotFoundError(
            f"There is no model {name!r}; the models are: {', '.join(self.names()) or 'none'}."
        )

    def locate(self, model: str | os.PathLike[str] | None = None) -> Path:
        """The file for a name, for a path, or by default. For local users, never for requests."""
        if model is None:
            return self.path(DEFAULT_MODEL)
        if isinstance(model, str) and (stored := self._find(model)):
            return stored
        path = Path(model).expanduser()
        if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an over-long name)
            return path
        if isinstance(model, str) and is_valid_name(model):
            return self.path(model)
        raise ModelNotFoundError(f"There is no model file {path}.")

    def load(self, name: str) -> Model:
        """The model called `name`."""
        return load_file(self.path(name))

    def check_name(self, name: str, force: bool = False) -> None:
        """Raise now if `save` would, so that no training run is lost to a name or a folder."""
        if not is_valid_name(name):
            raise OptionError(
                f"{name!r} cannot name a model: use up to 60 letters, digits, '_', '-' and '.', "
                f"starting with a letter or digit, other than 'list' and without {file.SUFFIX}."
            )
        if not force and self._find(name):
            raise OptionError(f"A model named {name!r} exists; use --force to replace it.")
        with writing(self.folder, ModelFileError):
            self.folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.folder).close()

    def save(self, model: Model, name: str, force: bool = False) -> Path:
        """Write `model` to the user's folder, and return its file."""
        self.check_name(name, force)
        path = self.folder / f"{name}{file.SUFFIX}"
        model.save(path)
        return path

    def _find(self, name: str) -> Path | None:
        if is_valid_name(name):
            for folder in (self.folder, SHIPPED_FOLDER):
                path = folder / f"{name}{file.SUFFIX}"
                if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a closed folder)
                    return path
        return None


def load(
    model: str | os.PathLike[str] | None = None,
    *,
    model_store: str | os.PathLike[str] | None = None,
) -> Model:
    """Load a model by its name in the store or by its file's path; with neither, the default."""
    thread_count()  # applies HMAX_THREADS
    return load_file(ModelStore(model_store).locate(model))
