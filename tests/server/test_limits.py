import json
import random
import urllib.error
import urllib.request

import pytest
from PIL import Image

from tests.blobs import BlobModel
from tests.images.pictures import saved
from tests.images.test_reader import FILES
from tests.server.wire import answer, begin, connect, metric
from tests.waiting import eventually


def blank(width, height=100):
    return saved(Image.new("L", (width, height)), "PNG")


def queue_up(http, *images):
    """Send each image once the one before it is in the queue."""
    connections = []
    for image in images:
        connections.append(begin(http, image))
        eventually(lambda: metric(http, "hmax_queue_requests") == len(connections))
    return connections


@pytest.mark.parametrize("limit", [{"queue_requests": 2}, {"queue_megapixels": 0.025}])
def test_a_full_queue_refuses_while_health_checks_answer(start, gate, limit):
    http = start(wait=False, **limit)
    waiting = queue_up(http, blank(100), blank(100))
    refused = http.post("/v1/detect", content=blank(100))
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert "busy" in refused.json()["detail"]
    camera = http.post("/v1/vision/detection", files={"image": blank(100)})
    assert (camera.status_code, camera.json()["success"]) == (503, False)
    assert http.get("/healthz").is_success
    assert metric(http, "hmax_queue_pixels", model="blobs") == 20_000
    gate.open.set()
    assert [answer(connection)[0] for connection in waiting] == [200, 200]
    assert http.post("/v1/detect", content=blank(100)).is_success


def test_an_empty_queue_takes_an_image_larger_than_itself(start):
    assert start(queue_megapixels=0.001).post("/v1/detect", content=blank(100)).is_success


def test_work_for_a_client_that_left_is_dropped(start, gate):
    http = start(wait=False)
    running, leaving, staying = queue_up(http, blank(101), blank(102), blank(103))
    leaving.close()
    eventually(lambda: metric(http, "hmax_requests_total", status="499") == 1)
    gate.open.set()
    assert answer(running)[0] == answer(staying)[0] == 200
    assert 103 in gate.widths
    assert 102 not in gate.widths
    assert metric(http, "hmax_queue_requests") == metric(http, "hmax_upload_bytes") == 0


def test_a_stalled_upload_times_out_and_holds_up_nobody(start):
    http = start(upload_timeout=0.5, queue_requests=1)
    stalled = begin(http, b"the start", length=1000)
    eventually(lambda: metric(http, "hmax_upload_bytes"))
    assert http.post("/v1/detect", content=blank(100)).is_success
    assert answer(stalled) == (408, {"detail": "The upload stalled for 0.5 seconds."})
    assert metric(http, "hmax_upload_bytes") == 0


@pytest.mark.parametrize("sent", [b"", b"POST /v1/detect HTTP/1.1\r\nHost"])
def test_a_connection_that_stalls_before_its_body_is_closed(start, sent):
    with connect(start(upload_timeout=0.2)) as connection:
        connection.sendall(sent)
        assert connection.recv(1) == b""


def test_endless_headers_are_refused(http):
    with connect(http) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nCookie: " + b"x" * 2**16)
        assert b"too long" in connection.recv(1000)


def test_a_stated_length_is_refused_before_the_body_comes(http):
    status, problem = answer(begin(http, b"", length=64 * 2**20 + 1))
    assert (status, problem["detail"]) == (413, "The upload is over the limit of 64 MB.")


def test_a_body_of_no_stated_length_is_counted(start):
    http = start(max_body_mb=1)
    reply = http.post("/v1/detect", content=(bytes(2**16) for _ in range(17)))
    assert (reply.status_code, metric(http, "hmax_upload_bytes")) == (413, 0)


def test_a_client_that_sends_everything_before_reading_sees_the_refusal(start):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError) as refusal:
        direct.open(f"{start(max_body_mb=1).base_url}/v1/detect", bytes(30 * 2**20))
    with refusal.value as reply:
        assert "1 MB" in json.load(reply)["detail"]


def test_uploads_together_are_bounded(start):
    http = start(max_body_mb=0.01)
    holding = [begin(http, bytes(10_000), length=10_001) for _ in range(4)]
    eventually(lambda: metric(http, "hmax_upload_bytes") == 40_000)
    assert http.post("/v1/detect", content=bytes(5000)).status_code == 503
    for connection in holding:
        connection.close()
    eventually(lambda: metric(http, "hmax_upload_bytes") == 0)


def test_an_image_over_the_pixel_limit_is_refused(start):
    http = start(max_megapixels=0.05)
    assert "0.05 megapixels" in http.post("/v1/detect", content=blank(501)).json()["detail"]


def test_running_out_of_memory_is_a_refusal(http, monkeypatch):
    monkeypatch.setattr(BlobModel, "search", lambda *_: bytes(2**62))
    assert http.post("/v1/detect", content=blank(100)).status_code == 413


def spoil(content, choose):
    """Cut a file off, or change a few bytes of its header or of any part."""
    if choose.random() < 0.3:
        return content[: choose.randrange(len(content))]
    spoiled, reach = bytearray(content), choose.choice([40, 400, len(content)])
    for _ in range(choose.randint(1, 6)):
        spoiled[choose.randrange(min(reach, len(content)))] = choose.randrange(256)
    return bytes(spoiled)


@pytest.mark.filterwarnings("ignore::Warning:PIL")
def test_no_damaged_image_or_form_gives_a_server_error(start):
    http, choose, statuses = start(max_megapixels=1), random.Random(0), set()
    for content in FILES.values():
        form = http.build_request("POST", "/v1/detect", files={"image": content})
        form_type = {"Content-Type": form.headers["Content-Type"]}
        for body, headers in [(content, {})] * 12 + [(form.read(), form_type)] * 3:
            reply = http.post("/v1/detect", content=spoil(body, choose), headers=headers)
            statuses.add(reply.status_code)
    assert statuses == {200, 400, 413}
