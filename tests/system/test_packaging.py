"""A wheel and a git URL, each installed outside the checkout, serve and detect."""

import json
import subprocess
from pathlib import Path

import httpx2
import pytest

import hmax
from benchmarks.labeller import labelling
from benchmarks.serving import serving
from tests import shapes
from tests.images.pictures import picture

ROOT = Path(__file__).parents[2]


def wheel(folder):
    subprocess.run(["uv", "build", "--quiet", "--out-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_serves_and_detects(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    subprocess.run(["uv", "venv", "--quiet", "env"], check=True)
    install = ["uv", "pip", "install", "--quiet", "--python", "env"]
    subprocess.run([*install, "-c", ROOT / "constraints.txt", source(tmp_path)], check=True)
    command = [tmp_path / "env/bin/hmax"]
    picture().save("car.png")
    expected = hmax.load("uiuc-car").detect("car.png").model_dump()["detections"]
    assert len(expected) == 1

    printed = subprocess.check_output([*command, "detect", "car.png", "--model", "uiuc-car"])
    assert json.loads(printed)["detections"] == expected
    shapes.write_crops(tmp_path / "classes", face=2, house=2)  # the dictionary is in the package
    train = ["train", "classes", "--kind", "classifier", "--name", "mine", "--model-store", "mine"]
    subprocess.run([*command, *train], check=True)
    with serving(command=command) as server, httpx2.Client(base_url=server.url) as http:
        reply = http.post("/v1/detect?model=uiuc-car", content=Path("car.png").read_bytes())
        assert reply.json()["detections"] == expected
        assert http.get("/page/sample.jpg").status_code == http.get("/docs").status_code == 200
        served = {card["name"] for card in http.get("/v1/models").json()["models"]}
        assert served == {path.stem for path in ROOT.glob("model_store/*.safetensors")}
    with labelling("classes", command=command) as page:
        assert page.http.get("/label/app.js").status_code == 200
