"""The pixel limit, with a real model of each method."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from hmax.models import registry, store
from hmax.models.store import SHIPPED_FOLDER
from tests.images.pictures import saved
from tests.shapes import FIXTURES

FILES = [
    SHIPPED_FOLDER / "street.safetensors",
    SHIPPED_FOLDER / "street-ebim.safetensors",
    Path(__file__).parents[1] / "fixtures/window-paper.safetensors",
]
BLANK = saved(Image.new("L", (640, 480)), "PNG")


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_it_counts_what_a_search_enlarges_beyond_the_default(start, model_store, monkeypatch, file):
    monkeypatch.setattr(store, "model_class", registry.model_class)
    shutil.copy(file, model_store / "blobs.safetensors")
    http = start(wait=False, max_megapixels=1)

    def post(query):
        return http.post(f"/v1/detect?{query}", content=BLANK)

    assert "over the limit of 1;" in post("min_size=8").json()["detail"]
    assert "over the limit of 1;" in post("max_size=12").json()["detail"]
    for query in ("", "min_size=200", "min_size=10&region=0,0,40,40", "min_size=5000"):
        assert post(query).status_code == 200, query


def test_a_region_outside_the_image_is_refused_and_not_weighed(start, model_store, monkeypatch):
    monkeypatch.setattr(store, "model_class", registry.model_class)
    shutil.copy(FIXTURES / "window-dictionary.safetensors", model_store / "blobs.safetensors")
    reply = start(wait=False).post("/v1/detect?region=-9,-9,0,0", content=BLANK)
    assert reply.status_code == 422
    assert "region lies outside" in reply.json()["detail"]
