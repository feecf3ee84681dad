"""The store's models as the server holds them: loaded once, and again when a file changes."""

import logging
import threading

from hmax.errors import ModelFileError, ModelNotFoundError
from hmax.models.base import Model
from hmax.models.store import ModelStore, load_file

logger = logging.getLogger(__name__)


class Catalogue:
    """Models by name. Its methods may block, so they are called off the event loop."""

    def __init__(self, store: ModelStore, default_name: str | None = None) -> None:
        self.store = store
        self.default_name = default_name or store.default_name()
        self.warm = threading.Event()
        self._loaded: dict[str, tuple[tuple[int, int, int], Model]] = {}

    def get(self, name: str | None = None) -> Model:
        """The model called `name`, which is never read as a path; by default, the default."""
        name = name or self.default_name
        path = self.store.path(name)
        try:
            status = path.stat()
        except FileNotFoundError:
            raise ModelNotFoundError(f"The model {name!r} has just been removed.") from None
        stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
        entry = self._loaded.get(name)
        if entry is None or entry[0] != stamp:
            entry = self._loaded[name] = (stamp, load_file(path))
        return entry[1]

    def usable(self) -> list[Model]:
        """Every model that loads. The others are logged."""
        models = []
        for name in self.store.names():
            try:
                models.append(self.get(name))
            except (ModelFileError, ModelNotFoundError) as error:
                logger.warning("%s", error)
        return models

    def warm_up(self) -> None:
        """Load every model and its kernels, then set `warm`."""
        for model in self.usable():
            model.warm_up()
        self.warm.set()
        logger.info("Ready; the default model is %s", self.default_name)
