"""The OpenAPI document: a client generated from it works, and no request from it gives a 5xx."""

import json
import subprocess
import sys

import httpx2
import pytest

from benchmarks.serving import serving
from tests.images.test_reader import FIXTURES

USE_THE_CLIENT = """
import json, sys
from generated import AuthenticatedClient
from generated.api.deepstack import detect_with_named_model
from generated.api.detection import detect, explain
from generated.api.models import list_models
from generated.models import DetectWithNamedModelBody, DetectFilesBody
from generated.types import File

def photo():
    return File(open(sys.argv[2], "rb"), "car.jpg")

client = AuthenticatedClient(sys.argv[1], token="open")
options = dict(client=client, model="uiuc-car")
form = detect.sync(body=DetectFilesBody(photo()), labels=["car"], region="0,0,390,230", **options)
why = explain.sync(body=photo(), label="car", box="70,100,280,190", **options)
fields = DetectWithNamedModelBody(photo(), min_confidence=0.6)
camera = detect_with_named_model.sync("uiuc-car", client=client, body=fields)
print(json.dumps({
    "labels": [
        form.detections[0].label,
        detect.sync(body=photo(), **options).detections[0].label,
        camera.predictions[0].label,
    ],
    "explained": bool(why.matches[0].pattern),
    "listed": "uiuc-car" in [card.name for card in list_models.sync(client=client).models],
    "error": detect.sync(body=photo(), client=client, model="nope").detail[:17],
}))
"""


@pytest.fixture(scope="module")
def server():
    """The fixtures are its store, so that it has a model of every kind."""
    with serving("--model-store", FIXTURES, HMAX_API_KEY="open") as server:
        yield server


def test_a_generated_client_works(server, car, tmp_path):
    (tmp_path / "openapi.json").write_bytes(httpx2.get(f"{server.url}/openapi.json").content)
    tools = ["uvx", "--quiet", "--from", "openapi-python-client", "--with", "ruff"]
    generate = "openapi-python-client generate --path openapi.json --meta none --fail-on-warning"
    subprocess.run(
        [*tools, *generate.split(), "--output-path", "generated"], cwd=tmp_path, check=True
    )
    use = [*tools, "--with", "python-dateutil", "python", "-c", USE_THE_CLIENT, server.url, car]
    assert json.loads(subprocess.check_output(use, cwd=tmp_path)) == {
        "labels": ["car"] * 3,
        "explained": True,
        "listed": True,
        "error": "There is no model",
    }


def test_schemathesis_finds_no_server_error(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance,ignored_auth"
    options = ["--checks", checks, "--max-examples", "100", "--seed", "0", "--workers", "1"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    subprocess.run(
        [*command, *options, "-H", "Authorization: Bearer open"], cwd=tmp_path, check=True
    )
    assert server.log().count("method=POST") > 500
    assert "status=5" not in server.log().partition("Ready")[2]


@pytest.mark.parametrize("route", ["detect", "explain"])
def test_extreme_options_with_a_real_image_give_no_server_error(server, car, route):
    """Generated bodies are never images, so they stop short of the models."""
    numbers = ["0", "1e-300", "0.5", "1", "3", "399.5", "1e9", "1e308"]
    boxes = [f"-{a},-{a},{b},{b}" for a in ("0", "1e308") for b in numbers]
    boxes += ["0,0,400,1", "0,0,1,240", "399,239,400,240", "-1e6,100,2,102"]
    queries = [{"box": box} for box in boxes]
    if route == "detect":
        queries = [{"region": box} for box in boxes] + [{"max_detections": 10**30}]
        queries += [{name: size} for name in ("min_size", "max_size") for size in numbers]
        queries += [{"region": "0,0,9,9", "min_size": 1, "max_size": size} for size in numbers]
    with httpx2.Client(base_url=server.url, headers={"X-API-Key": "open"}, timeout=120) as http:
        for card in http.get("/v1/models").json()["models"]:
            for query in queries:
                params = query | {"model": card["name"]}
                if route == "explain":
                    params["label"] = card["labels"][0]
                reply = http.post(f"/v1/{route}", params=params, content=car.read_bytes())
                assert reply.status_code in (200, 413, 422), (params, server.log()[-2000:])
