"""The server as a process: under load, under a memory cap, and when told to stop."""

import resource
import signal
import socket
import subprocess
import threading

import httpx2
import psutil
import pytest

import hmax
from benchmarks.serving import HMAX, serving
from benchmarks.traffic import one_by_one, send
from tests import shapes
from tests.images.pictures import picture, png, saved
from tests.server.wire import answer, begin, metric
from tests.waiting import eventually


@pytest.mark.parametrize("layer", ["default", "workqueue"])
def test_every_answer_under_load_is_the_serial_one_or_503(detections, layer):
    with serving("--threads", 4, "--queue-requests", 32, NUMBA_THREADING_LAYER=layer) as server:
        serial = one_by_one(server.port, detections)
        few, many = (send(server.port, detections, count, count=600) for count in (8, 256))
    assert (set(few.statuses), set(many.statuses)) == ({200}, {200, 503})
    assert few.differences(serial) == many.differences(serial) == 0


def test_swapping_a_model_under_load_fails_no_request(detections, model_store):
    first = hmax.load("uiuc-car")
    first.save(model_store / "mine.safetensors")
    with serving("--default-model", "mine") as server:

        def swap():
            for number in range(4):
                model = first.with_card(description=str(number))
                (model_store / "mine.safetensors").unlink()
                (model_store / "mine.safetensors").write_bytes(model.to_bytes())
                eventually(lambda model=model: model.version in server.log())

        swapper = threading.Thread(target=swap)
        swapper.start()
        tally = send(server.port, detections[:1], 4, until=lambda: not swapper.is_alive())
    assert set(tally.statuses) == {200}
    assert len(tally.answers[0]) >= 4


def test_sigterm_finishes_the_work_in_flight():
    large = saved(picture().resize((4000, 2400)), "JPEG")
    with serving("--threads", 1) as server, httpx2.Client(base_url=server.url) as http:
        uploading = begin(http, large[:1000], length=len(large))
        waiting = [begin(http, large) for _ in range(6)]
        eventually(lambda: metric(http, "hmax_queue_requests") >= 3)
        server.process.send_signal(signal.SIGTERM)
        statuses = [answer(connection)[0] for connection in waiting]
        uploading.sendall(large[1000:])
        assert [*statuses, answer(uploading)[0]] == [200] * 7
        assert server.process.wait(30) == 0


def test_too_much_gets_413_under_a_memory_cap(car):
    within_limits = png(10_000, 10_000, 8, 6, bytes(40_001 * 10_000))
    with serving("--threads", 1) as server, httpx2.Client(base_url=server.url, timeout=60) as http:
        before = http.post("/v1/detect", content=car.read_bytes()).json()["detections"]
        process = psutil.Process(server.process.pid)
        process.rlimit(resource.RLIMIT_AS, (process.memory_info().vms + 300 * 2**20,) * 2)
        for body in (png(30_000, 30_000, 8, 6), (bytes(2**20) for _ in range(500)), within_limits):
            reply = http.post("/v1/detect", content=body)
            assert (reply.status_code, set(reply.json())) == (413, {"detail"})
        assert http.post("/v1/detect", content=car.read_bytes()).json()["detections"] == before


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as ours:
        port = str(ours.getsockname()[1])
        ended = subprocess.run([*HMAX, "serve", "--port", port], capture_output=True, text=True)
    assert ended.returncode == 1
    assert f"Cannot listen on 127.0.0.1:{port}: Address already in use." in ended.stderr


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_ctrl_c_ends_training_with_no_model_and_no_traceback(tmp_path, model_store, preset):
    shapes.write_crops(tmp_path, face=60, background=60)
    command = [*HMAX, "train", tmp_path, "--name", "mine", "--preset", preset]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as training:
        next(line for line in training.stderr if "%" in line and " 0%" not in line)
        training.send_signal(signal.SIGINT)
        assert "Traceback" not in training.stderr.read()
    assert (training.returncode, list(model_store.iterdir())) == (130, [])
