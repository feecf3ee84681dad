import pytest

import hmax
from tests.blobs import BlobModel
from tests.images.pictures import png
from tests.waiting import eventually


def without_time(result):
    return result | {"elapsed_ms": 0}


@pytest.mark.parametrize(
    "content_type",
    ["image/png", "application/x-www-form-urlencoded", "application/json", "multipart/form-data"],
)
def test_a_raw_body_is_read_whatever_its_type_says(http, photo, content_type):
    reply = http.post(
        "/v1/detect", content=photo.read_bytes(), headers={"Content-Type": content_type}
    )
    assert without_time(reply.json()) == without_time(hmax.load("blobs").detect(photo).model_dump())


@pytest.mark.parametrize("file_name", ["photo.png", None])
def test_a_form_is_read_with_or_without_a_file_name(http, photo, file_name):
    reply = http.post("/v1/detect", files={"image": (file_name, photo.read_bytes())})
    assert len(reply.json()["detections"]) == 2


def test_a_client_that_offers_http2_as_javas_does_is_served(http, photo):
    offer = {
        "Connection": "Upgrade, HTTP2-Settings",
        "Upgrade": "h2c",
        "HTTP2-Settings": "AAEAAEAA",
    }
    for _ in range(2):
        reply = http.post("/v1/detect?max_detections=1", content=photo.read_bytes(), headers=offer)
        assert len(reply.json()["detections"]) == 1


def test_options_come_from_the_query(http, photo):
    query = "model=blobs&min_confidence=0&labels=car&labels=bus&region=0,0,140,200&max_size=30"
    found = http.post(f"/v1/detect?{query}", content=photo.read_bytes()).json()["detections"]
    assert [detection["confidence"] for detection in found] == [0.2]


@pytest.mark.parametrize(
    ("query", "status", "detail"),
    [
        ("model=nope", 404, "the models are: blobs"),
        ("model=../blobs", 404, "no model"),
        ("model=%00", 404, "no model"),
        ("min_confidence=2", 422, "min_confidence"),
        ("min_confidence=nan", 422, "min_confidence"),
        ("min_confidense=0.2", 422, "min_confidense"),
        ("min_size=60&min_size=70", 422, "min_size"),
        ("cls=1&self=%ff", 422, "self"),
        ("labels=dog", 422, "no label 'dog'"),
        ("region=1,2", 422, "four numbers"),
    ],
)
def test_a_bad_query_is_named(http, photo, query, status, detail):
    reply = http.post(f"/v1/detect?{query}", content=photo.read_bytes())
    assert reply.status_code == status
    assert detail in reply.json()["detail"]


def test_a_model_is_never_a_path(http, photo, model_store):
    query = {"model": str(model_store / "blobs.safetensors")}
    assert http.post("/v1/detect", params=query, content=photo.read_bytes()).status_code == 404


@pytest.mark.parametrize(
    ("upload", "status", "detail"),
    [
        ({"content": b""}, 400, "empty"),
        ({"content": b"photo.jpg"}, 400, "not an image"),
        ({"content": png(50, 50, 8, 0, bytes(500))[:-20]}, 400, "cut off"),
        ({"content": png(20_000, 20_000, 8, 0)}, 413, "120 megapixels"),
        ({"files": {"file": b"x"}}, 400, "named image"),
        ({"files": {"image": b"x"}, "data": {"model": "blobs"}}, 422, "query string"),
    ],
)
def test_a_bad_upload_is_named(http, upload, status, detail):
    reply = http.post("/v1/detect", **upload)
    assert reply.status_code == status
    assert detail in reply.json()["detail"]


def test_models_are_described(http):
    card = http.get("/v1/models/blobs").json()
    assert (card["kind"], card["labels"]) == ("window", ["car", "bus"])
    assert http.get("/v1/models").json() == {"default": "blobs", "models": [card]}
    assert http.get("/v1/models/nope").status_code == 404


def test_it_is_alive_before_it_is_ready(start, gate):
    http = start(wait=False)
    assert http.get("/healthz").status_code == http.get("/docs").status_code == 200
    early = http.get("/readyz")
    assert (early.status_code, early.headers["Retry-After"]) == (503, "1")
    gate.open.set()
    eventually(lambda: http.get("/readyz").json() == {"status": "ready"})


@pytest.mark.parametrize(("path", "status"), [("/v2/detect", 404), ("/v1/detect", 405)])
def test_a_wrong_route_points_to_the_docs(http, path, status):
    reply = http.get(path)
    assert reply.status_code == status
    assert "/docs" in reply.json()["detail"]


def test_a_fault_of_ours_is_json_and_names_its_log_entry(http, photo, monkeypatch, caplog):
    monkeypatch.setattr(BlobModel, "search", lambda *_: 1 / 0)
    reply = http.post("/v1/detect", content=photo.read_bytes())
    assert reply.status_code == 500
    assert reply.headers["X-Request-ID"] in reply.json()["detail"]
    assert "ZeroDivisionError" in caplog.text
