"""The camera protocol, through its real clients and as Frigate uses it."""

import codeprojectai.core
import deepstack.core
import pytest
import requests

from tests.blobs import blob_model, paint

CAR = {"label": "car", "confidence": 1, "x_min": 10, "y_min": 20, "x_max": 110, "y_max": 60}


@pytest.mark.parametrize(
    "client", [deepstack.core.DeepstackObject, codeprojectai.core.CodeProjectAIObject]
)
def test_the_real_clients(http, photo, model_store, client):
    blob_model("cat").save(model_store / "pets.safetensors")
    place, image = {"ip": http.base_url.host, "port": http.base_url.port}, photo.read_bytes()
    assert client(**place, min_confidence=0.9).detect(image) == [CAR]
    found = client(**place, custom_model="pets", min_confidence=0.1).detect(image)
    assert [prediction["label"] for prediction in found] == ["cat"] * 3
    with pytest.raises(Exception, match="404"):
        client(**place, custom_model="nope").detect(image)


def test_the_real_client_with_a_key(start, photo):
    url = start(api_key="open").base_url
    assert deepstack.core.DeepstackObject(url.host, url.port, "open").detect(photo.read_bytes())
    with pytest.raises(deepstack.core.DeepstackException, match="401"):
        deepstack.core.DeepstackObject(url.host, url.port).detect(photo.read_bytes())


def as_frigate(http, image, path="detection", **fields):
    """An empty key, and a part with no file extension and no content type."""
    url = f"{http.base_url}/v1/vision/{path}"
    return requests.post(url, data={"api_key": "", **fields}, files={"image": image}, timeout=30)


@pytest.fixture
def crowd(tmp_path):
    """320×320, with 25 blobs of confidence 0.4 and up in no order, and one just below."""
    levels = [101, *(102 + 6 * (7 * n % 25) for n in range(25))]
    places = [(n % 6 * 50, n // 6 * 50) for n in range(26)]
    blobs = [(x, y, x + 30, y + 30, level) for (x, y), level in zip(places, levels, strict=True)]
    return paint(tmp_path / "crowd.png", *blobs, size=(320, 320)).read_bytes()


def test_frigate_gets_at_most_twenty_best_first_in_whole_pixels(http, crowd):
    answer = as_frigate(http, crowd).json()
    assert (set(answer), answer["success"]) == ({"success", "predictions", "duration"}, True)
    confidences = [prediction["confidence"] for prediction in answer["predictions"]]
    assert confidences == pytest.approx([(246 - 6 * n) / 255 for n in range(20)])
    numbers = [
        p[key] for p in answer["predictions"] for key in ("x_min", "y_min", "x_max", "y_max")
    ]
    assert {type(number) for number in [*numbers, answer["duration"]]} == {int}


@pytest.mark.parametrize(
    ("fields", "count"),
    [
        ({"max_detections": 100}, 25),
        ({"max_detections": 100, "min_confidence": "", "camera": "porch"}, 25),
        ({"max_detections": 100, "min_confidence": "0,3"}, 26),
        ({"labels": "bus"}, 0),
    ],
)
def test_options_come_from_the_form(http, crowd, fields, count):
    assert len(as_frigate(http, crowd, **fields).json()["predictions"]) == count


@pytest.mark.parametrize(
    ("path", "image", "fields", "status"),
    [
        ("detection", b"junk", {}, 400),
        ("custom/nope", b"junk", {}, 404),
        ("face", b"junk", {}, 404),
        ("detection", bytes(2**21), {}, 413),
        ("detection", b"junk", {"min_confidence": 40}, 422),
    ],
    ids=range(5),
)
def test_every_error_is_json_with_a_true_status(start, path, image, fields, status):
    reply = as_frigate(start(max_body_mb=1), image, path, **fields)
    answer = reply.json()
    assert answer.pop("error").endswith(".")
    assert (reply.status_code, answer) == (status, {"success": False, "duration": 0})


def test_list_and_ping(http):
    assert http.post("/v1/vision/custom/list").json() == {"success": True, "models": ["blobs"]}
    for path in ("/v1/status/ping", "/v1/server/status/ping"):
        assert http.get(path).json() == {"success": True}


@pytest.mark.parametrize(
    ("path", "fields", "label"),
    [
        ("detection?model=pets", {}, "cat"),
        ("detection", {"model": "pets"}, "cat"),
        ("custom/pets", {"model": "pets"}, "cat"),
        ("detection?labels=car&labels=bus", {}, "car"),
        ("detection?labels=bus", {"labels": ["car", "bus"]}, "car"),
        ("detection?min_confidence=0.5", {"min_confidence": "0,5"}, "car"),
    ],
)
def test_the_model_and_repeated_options_are_used(http, crowd, model_store, path, fields, label):
    blob_model("cat").save(model_store / "pets.safetensors")
    assert as_frigate(http, crowd, path, **fields).json()["predictions"][0]["label"] == label


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("custom/blobs?model=pets", {}),
        ("detection?min_confidence=0.2", {"min_confidence": 0.8}),
        ("detection", {"max_detections": [1, 2]}),
    ],
)
def test_two_values_for_one_option_are_refused(http, crowd, path, fields):
    reply = as_frigate(http, crowd, path, **fields)
    assert (reply.status_code, "is given twice" in reply.json()["error"]) == (422, True)
