import asyncio
import inspect
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import hmax
from hmax import errors
from hmax.client import AsyncClient, Client
from hmax.models.registry import model_class
from tests import shapes
from tests.server.test_limits import blank, queue_up
from tests.server.wire import answer, metric
from tests.waiting import eventually


def call_sync(url, method, *arguments, settings=None, **options):
    with Client(str(url), **settings or {}) as client:
        return getattr(client, method)(*arguments, **options)


def call_async(url, method, *arguments, settings=None, **options):
    async def call():
        async with AsyncClient(str(url), **settings or {}) as client:
            return await getattr(client, method)(*arguments, **options)

    return asyncio.run(call())


@pytest.fixture(params=[call_sync, call_async])
def call(request):
    return request.param


@pytest.mark.parametrize("client", [Client, AsyncClient])
def test_detect_has_the_local_models_signature(client):
    def shape(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    assert shape(client.detect) == shape(hmax.Model.detect)


def test_every_kind_of_image_gives_the_local_result(http, photo, call):
    options = {"min_confidence": 0.1, "labels": ["car", "bus"], "region": (0, 0, 140.5, 200)}
    local = hmax.load("blobs").detect(photo, **options)
    assert len(local.detections) == 2
    with Image.open(photo) as opened:
        for image in (photo, photo.read_bytes(), opened, np.array(opened.convert("RGBA"))):
            remote = call(http.base_url, "detect", image, **options)
            assert remote.model_copy(update={"elapsed_ms": local.elapsed_ms}) == local


def test_an_array_keeps_its_colour(start, lamp_detector, model_store, call, monkeypatch):
    monkeypatch.setattr("hmax.models.store.model_class", model_class)
    lamp_detector.save(model_store / "blobs.safetensors")
    url, image = start().base_url, shapes.lamps(0)[0]
    local = lamp_detector.detect(image).detections
    assert {found.label for found in local} == {"red", "green"}
    for sent in (image, Image.fromarray(image)):
        assert call(url, "detect", sent).detections == local


def test_the_key_and_the_model_are_sent(start, photo, call):
    url = start(api_key="open").base_url
    assert call(url, "models", settings={"api_key": "open"}) == [hmax.load("blobs").info()]
    with pytest.raises(errors.AccessError):
        call(url, "models")
    with pytest.raises(errors.ModelNotFoundError, match="the models are: blobs"):
        call(url, "detect", photo, settings={"api_key": "open", "model": "nope"})


def test_errors_are_the_local_ones(http, photo, call):
    with pytest.raises(errors.ImageError, match="not an image"):
        call(http.base_url, "detect", b"junk")
    with pytest.raises(errors.ImageError, match="cannot be opened"):
        call(http.base_url, "detect", "nowhere.jpg")
    with pytest.raises(errors.OptionError, match="no label 'dog'"):
        call(http.base_url, "detect", photo, labels="dog")


def test_a_server_that_is_not_there_is_named(call):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(errors.ServerError, match=f"No answer from {url}"):
            call(url, "models")


def test_it_retries_while_the_server_is_busy(start, gate, photo, call, monkeypatch):
    monkeypatch.setattr("hmax.client.random", SimpleNamespace(uniform=lambda *_: 0.01))
    http = start(wait=False, queue_requests=1)
    (first,) = queue_up(http, blank(100))
    with pytest.raises(errors.BusyError):
        call(http.base_url, "detect", photo, settings={"retries": 1})
    eventually(lambda: metric(http, "hmax_requests_total", route="/v1/detect", status="503") == 2)
    with ThreadPoolExecutor() as pool:
        patient = pool.submit(call, http.base_url, "detect", photo, settings={"retries": 100})
        eventually(lambda: metric(http, "hmax_requests_total", status="503") > 2)
        gate.open.set()
        assert len(patient.result().detections) == 2
    assert answer(first)[0] == 200


def test_importing_it_loads_neither_numba_nor_numpy():
    code = "import sys, hmax; hmax.Client(); print({'numba', 'numpy', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
