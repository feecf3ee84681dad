"""The full training, and its model's way into the store."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from hmax.errors import ConflictError, HmaxError, ModelFileError, ModelNotFoundError, OptionError
from hmax.labelling.project import Project
from hmax.labelling.trainer import Trainer
from hmax.models.base import Model
from hmax.models.card import ModelCard
from hmax.models.store import ModelStore, describe_file
from hmax.records import Record


class Finished(Record):
    """A saved model, or why there is none."""

    name: str
    error: str = ""
    path: str = ""
    card: ModelCard | None = None
    commands: Sequence[str] = ()


class Finisher:
    """`commands` gives the ways to use the model of a name."""

    def __init__(
        self, store: ModelStore, commands: Callable[[str], list[str]], tell: Callable[[str], None]
    ) -> None:
        self._store, self._commands, self._tell = store, commands, tell
        self.finished: Finished | None = None

    def start(self, project: Project, trainer: Trainer, name: str, replace: bool) -> None:
        if trainer.step:
            raise OptionError("The full training is already running.")
        if not project.counts():
            raise OptionError("Confirm a photo with a box first.")
        self._store.check_name(name, force=True)
        replaced = self._foreign_version(project, name)
        if replaced is not None and not replace:
            raise _taken(name)
        project.note(name=name)
        self.finished = None
        trainer.finish(project.path, partial(self._save, project, name, replaced))

    def _save(
        self, project: Project, name: str, replaced: str | None, model: Model | HmaxError
    ) -> None:
        try:
            if isinstance(model, HmaxError):
                raise model
            if self._foreign_version(project, name) not in (None, replaced):
                raise _taken(name)
            project.note(saved_versions=(*project.notes.saved_versions, model.version))
            path, commands = self._store.save(model, name, force=True), self._commands(name)
        except HmaxError as error:
            self.finished = Finished(name=name, error=str(error))
            return
        for line in f"Saved {name} as {path}. Use it:", *(f"  {one}" for one in commands):
            self._tell(line)
        self.finished = Finished(name=name, path=str(path), card=model.card, commands=commands)

    def _foreign_version(self, project: Project, name: str) -> str | None:
        """Of a model of this name that did not come from these boxes."""
        with suppress(ModelNotFoundError):
            try:
                version = describe_file(self._store.path(name)).version
            except ModelFileError:
                return ""
            return None if version in project.notes.saved_versions else version
        return None


def _taken(name: str) -> ConflictError:
    return ConflictError(f"A model named {name!r} exists, and it did not come from this page.")
