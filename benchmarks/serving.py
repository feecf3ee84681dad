"""Run `hmax serve` as a process of its own, on a free loopback port."""

import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

HMAX = (sys.executable, "-m", "hmax")

_SECONDS_TO_START = 240  # with no cache, the kernels are compiled first


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    log_file: Path
    port: int = 0
    seconds_to_ready: float = 0

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def log(self) -> str:
        return self.log_file.read_text()

    def is_ready(self) -> bool:
        if bound := re.search(r"http://[\d.]+:(\d+)", self.log()):
            self.port = int(bound[1])
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with suppress(OSError):
                try:
                    direct.open(f"{self.url}/readyz", timeout=5).close()
                    return True
                except urllib.error.HTTPError as refusal:
                    refusal.close()
        return False


@contextmanager
def serving(
    *arguments: object, command: Sequence[object] = HMAX, port: int = 0, **env: str
) -> Iterator[Server]:
    """A server that is ready. Keywords are added to its environment."""
    with tempfile.NamedTemporaryFile(suffix=".log") as log:
        started = time.monotonic()
        words = list(map(str, [*command, "serve", "--port", port, *arguments]))
        process = subprocess.Popen(words, stdout=log, stderr=log, env=os.environ | env)
        server = Server(process, Path(log.name))
        try:
            while not server.is_ready():
                if process.poll() is not None or time.monotonic() > started + _SECONDS_TO_START:
                    raise RuntimeError(f"The server did not start:\n{server.log()}")
                time.sleep(0.02)
            server.seconds_to_ready = time.monotonic() - started
            yield server
        finally:
            stop(process)


def stop(process: subprocess.Popen[bytes]) -> None:
    """End a process that we started, and whatever it started."""
    if process.poll() is None:
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]
        for member in reversed(family):
            with suppress(psutil.NoSuchProcess):
                member.terminate()
        for member in psutil.wait_procs(family, timeout=30)[1]:
            member.kill()
    process.wait()
