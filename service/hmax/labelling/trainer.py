"""Keeps the training process at work on the newest boxes, and starts another if it dies."""

import multiprocessing
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hmax.datasets import Dataset
from hmax.errors import HmaxError
from hmax.labelling.worker import Done, Finish, Fit, Habits, Step, work
from hmax.models.base import Model
from hmax.models.store import load_bytes
from hmax.threads import thread_count

_FURTHER_FITS = 4  # on the same boxes, while the user is busy
_CRASHED = "Training stopped unexpectedly. Your boxes are safe."


class Learned(NamedTuple):
    model: Model | None
    lesson: int


class Trainer:
    """
    Attributes:
        lesson: Counts the changes to what there is to learn.
        learned: The newest quick model, and the lesson that it has had.
        trouble: Why the last fit failed.
        step: Of the full training, while it runs.
    """

    def __init__(self, habits: Habits, on_model: Callable[[], None]) -> None:
        self.lesson, self.learned, self.trouble = 0, Learned(None, 0), ""
        self.step: Step | None = None
        self._habits, self._on_model = habits, on_model
        self._dataset: Dataset | None = None
        self._finish: tuple[Finish, Callable[[Model | HmaxError], None]] | None = None
        self._begun = self._fits_left = 0
        self._can_wait = self._is_closed = False
        self._changed = threading.Condition()
        self._start_process()
        threading.Thread(target=self._run, name="hmax-trainer", daemon=True).start()

    @property
    def is_behind(self) -> bool:
        return self.learned.lesson < self.lesson

    def learn(self, dataset: Dataset | None) -> None:
        """With None, it forgets."""
        with self._changed:
            self.lesson, self._dataset = self.lesson + 1, dataset
            self._interrupt()

    def finish(self, boxes: Path, then: Callable[[Model | HmaxError], None]) -> None:
        with self._changed:
            self.step, self._finish = Step("Starting", 0), (Finish(boxes), then)
            self._interrupt()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()
            self.process.kill()
        self.process.join()

    def _interrupt(self) -> None:
        if self._can_wait:
            self._can_wait = False
            with suppress(OSError):
                self._pipe.send(None)
        self._changed.notify()

    def _start_process(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        arguments = theirs, self._habits, thread_count()
        self.process = context.Process(target=work, args=arguments, daemon=True)
        self.process.start()
        theirs.close()

    def _has_work(self) -> bool:
        return bool(self._finish or self._begun < self.lesson or self._fits_left or self._is_closed)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(self._has_work)
                if self._is_closed:
                    self._pipe.close()
                    return
                finish, self._finish = self._finish, None
                lesson, dataset = self.lesson, self._dataset
            if finish:
                done = self._ask(finish[0])
                finish[1](load_bytes(done.model) if done.model else HmaxError(done.error))
                self.step = None
            else:
                self._fit(lesson, dataset)

    def _fit(self, lesson: int, dataset: Dataset | None) -> None:
        is_further, self._begun = lesson == self._begun, lesson
        done = self._ask(Fit(dataset, is_further)) if dataset else Done()
        if done.error == _CRASHED and dataset and not (self.trouble or self._is_closed):
            self.trouble = done.error
            done = self._ask(Fit(dataset, False))
        self._fits_left = (self._fits_left - 1 if is_further else _FURTHER_FITS) * bool(done.model)
        if done.model or not is_further:
            kept = self.learned.model if dataset else None
            self.learned = Learned(load_bytes(done.model) if done.model else kept, lesson)
            self._on_model()
        self.trouble = done.error

    def _ask(self, job: Fit | Finish) -> Done:
        try:
            self._pipe.send(job)
            with self._changed:
                self._can_wait = isinstance(job, Fit) and job.can_wait
                if self._finish or self._begun < self.lesson:
                    self._interrupt()
            while isinstance(answer := self._pipe.recv(), Step):
                self.step = answer
            assert isinstance(answer, Done)
            return answer
        except (OSError, EOFError):
            with self._changed:
                if not self._is_closed:
                    self.process.kill()
                    self.process.join()
                    self._pipe.close()
                    self._start_process()
            return Done(error=_CRASHED)
        finally:
            with self._changed:
                self._can_wait = False
