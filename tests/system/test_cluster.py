"""`hmax detect` when processes are killed: its own, and a worker of a real Dask cluster."""

import json
import subprocess
import sys
from contextlib import ExitStack

import distributed
import pytest

from benchmarks.serving import HMAX
from tests import shapes
from tests.cli.running import records
from tests.cli.test_detect_video import film
from tests.images.pictures import picture
from tests.system.processes import running
from tests.waiting import eventually

DETECT = [*HMAX, "detect", "photos", "clip.avi", "missing.jpg", "--min-confidence", "0.01"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("batch")
    (folder / "photos").mkdir()
    for number in range(600):
        picture().resize((400 + number // 3, 240 + number % 90)).save(
            folder / f"photos/{number}.jpg"
        )
    (folder / "photos/3.jpg").write_bytes((folder / "photos/3.jpg").read_bytes()[:2000])
    (folder / "photos/500.jpg").write_bytes(b"junk")
    film(folder / "clip.avi")
    return folder


@pytest.fixture(scope="module")
def local(folder):
    lines = records(subprocess.run(DETECT, cwd=folder, capture_output=True, text=True).stdout)
    assert (len(lines), sum("error" in line for line in lines)) == (621, 3)
    return lines


def lines_in(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


def test_a_run_that_is_killed_twice_loses_and_doubles_nothing(folder, local, tmp_path):
    out = tmp_path / "out.jsonl"
    for least in (50, 250):
        with running(*DETECT, "--output", out, cwd=folder) as process:
            eventually(lambda least=least: lines_in(out) > least)
            process.kill()
        assert lines_in(out) < len(local)
    subprocess.run([*DETECT, "--output", out], cwd=folder)
    assert records(out.read_text()) == local


def test_a_cluster_that_loses_a_worker_gives_the_local_output(folder, local, tmp_path):
    out, address_file = tmp_path / "out.jsonl", tmp_path / "scheduler.json"
    dask = [sys.executable, "-m", "dask"]
    shared = ["--host", "127.0.0.1", "--scheduler-file", address_file, "--no-dashboard"]
    shared += ["--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        # The workers' folder has neither the photos nor the model.
        stack.enter_context(running(*dask, "scheduler", "--port", 0, *shared, cwd=tmp_path))
        worker = [*dask, "worker", "--nthreads", 1, "--no-nanny", *shared]
        workers = [stack.enter_context(running(*worker, cwd=tmp_path)) for _ in range(2)]
        eventually(lambda: address_file.exists() and address_file.read_text().endswith("}"))
        address = json.loads(address_file.read_text())["address"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=60)
            with running(*DETECT, "--output", out, "--scheduler", address, cwd=folder) as process:
                eventually(lambda: lines_in(out) > 100, 120)
                executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
                workers[0].kill()
                assert lines_in(out) < len(local)
                assert process.wait(180) == 1
    assert min(executed.values()) > 0
    assert records(out.read_text()) == local


def test_a_cluster_sees_a_video_s_colour(lamp_detector, tmp_path):
    lamp_detector.save(model := tmp_path / "m.safetensors")
    detect = [*HMAX, "detect", shapes.lamp_video(tmp_path), "--model", model]
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        remote = subprocess.check_output([*detect, "--scheduler", cluster.scheduler_address])
    (line,) = records(remote.decode())
    assert {found["label"] for found in line["detections"]} == {"red", "green"}
    assert [line] == records(subprocess.check_output(detect, text=True))
