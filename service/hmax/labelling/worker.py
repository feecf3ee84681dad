"""The training process. It gets jobs and answers through a pipe, and writes no file."""

import multiprocessing
import os
import signal
import threading
from dataclasses import replace
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from hmax.datasets import Dataset, Sample, load_dataset
from hmax.errors import DatasetError, HmaxError, ImageError
from hmax.images.files import inspect_image, turned
from hmax.threads import abandoned_if, set_threads
from hmax.types import Progress

_NICENESS = 5  # the page goes first


class Habits(NamedTuple):
    mirror: bool = True
    rotate: bool = False


class Fit(NamedTuple):
    """A quick fit. One that `can_wait` does more, and ends as soon as anything else is sent."""

    dataset: Dataset
    can_wait: bool


class Finish(NamedTuple):
    """The full training."""

    boxes: Path


class Step(NamedTuple):
    description: str
    share: float


class Done(NamedTuple):
    """Neither, if the job was cut short."""

    model: bytes = b""
    error: str = ""


def work(pipe: Connection, habits: Habits, threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    set_threads(threads)

    from hmax.training import QuickFit

    fits = QuickFit(**habits._asdict())
    with abandoned_if(pipe.poll):
        QuickFit.warm_up()
    while True:
        try:
            job, done = pipe.recv(), Done()
            if isinstance(job, Finish):
                done = _finish(job, habits, lambda *step: pipe.send(Step(*step)))
            elif isinstance(job, Fit):
                with abandoned_if(pipe.poll if job.can_wait else bool):
                    model = fits.fit(_readable(job.dataset), hurried=not job.can_wait)
                    done = Done(model.to_bytes())
            else:  # sent to cut short a job that had ended
                continue
        except HmaxError as error:
            done = Done(error=str(error))
        except EOFError:
            return
        pipe.send(done)


def _finish(job: Finish, habits: Habits, progress: Progress) -> Done:
    from hmax.training import train

    dataset = load_dataset(job.boxes, purpose="train")
    replace(dataset, notes=()).log_problems()  # a note would name the photos that are not done
    model = train(dataset, mirror=habits.mirror, rotate=habits.rotate, progress=progress)
    return Done(model.to_bytes())


def _readable(dataset: Dataset) -> Dataset:
    """Without the photos that have gone, broken or changed their size since they were confirmed."""

    def is_readable(sample: Sample) -> bool:
        try:
            size = _size_of(sample.path, sample.path.stat().st_mtime_ns)
        except (OSError, ImageError):
            return False
        return size == (sample.width, sample.height)

    samples = tuple(filter(is_readable, dataset.samples))
    known = set().union(*(sample.object_labels & sample.annotated for sample in samples))
    if not (labels := tuple(label for label in dataset.labels if label in known)):
        raise DatasetError("The photos that have boxes have gone or changed.")
    return replace(dataset, samples=samples, labels=labels)


@cache
def _size_of(path: Path, _changed: int) -> tuple[int, int]:
    stored, turn = inspect_image(path)
    return turned(stored, turn)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
