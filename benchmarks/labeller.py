"""Run `hmax label` as a process of its own, and call it as its page does."""

import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2

from benchmarks.serving import HMAX, stop
from hmax.labelling.sheets import Mark

Json = dict[str, Any]

_PATIENCE = 240  # seconds; with no cache, the kernels are compiled first


class Labeller:
    def __init__(self, http: httpx2.Client) -> None:
        self.http = http

    def ask(self, method: str, route: str, **json: object) -> Any:
        reply = self.http.request(method, f"/api/{route}", json=json or None)
        return reply.raise_for_status().json()

    def photos(self) -> dict[str, str]:
        """Their ids, by name."""
        return {name: key for key, name in self.ask("GET", "photos")}

    def status(self) -> Json:
        return self.ask("GET", "status")

    def save(self, key: str, marks: Sequence[Mark], action: str = "confirm") -> Json:
        return self.ask(
            "PUT",
            f"photos/{key}",
            action=action,
            marks=[mark.model_dump() for mark in marks],
            revision=self.ask("GET", f"photos/{key}")["revision"],
            labels=[label["id"] for label in self.status()["labels"]],
        )

    def suggestions(self, key: str) -> list[Mark]:
        return [Mark(**mark) for mark in self.ask("GET", f"photos/{key}/suggestions")]

    def wait(self, condition: Callable[[Json], object]) -> Json:
        status, end = self.status(), time.monotonic() + _PATIENCE
        while not condition(status):
            if time.monotonic() > end:
                raise TimeoutError(status)
            time.sleep(0.05)
            status = self.ask("GET", f"status?token={status['token']}") or status
        return status

    def wait_until_learned(self) -> Json:
        return self.wait(lambda status: status["learned"] == status["lesson"])


class Running(Labeller):
    def __init__(self, http: httpx2.Client, process: subprocess.Popen[bytes], log: Path) -> None:
        super().__init__(http)
        self.process, self.log, self.url = process, log, str(http.base_url)


@contextmanager
def labelling(
    *arguments: object, command: Sequence[object] = HMAX, port: int = 0
) -> Iterator[Running]:
    """It is given as soon as it has printed its address."""
    with tempfile.NamedTemporaryFile(suffix=".log") as file:
        words = map(str, [*command, "label", "--no-browser", "--port", port, *arguments])
        process, log = subprocess.Popen(list(words), stdout=file, stderr=file), Path(file.name)
        try:
            end = time.monotonic() + _PATIENCE
            while not (address := re.search(r"http://[\d.]+:\d+/", log.read_text())):
                if process.poll() is not None or time.monotonic() > end:
                    raise RuntimeError(f"hmax label did not start:\n{log.read_text()}")
                time.sleep(0.01)
            with httpx2.Client(base_url=address[0], timeout=_PATIENCE, trust_env=False) as http:
                yield Running(http, process, log)
        finally:
            stop(process)
