import numpy as np
import pytest
from PIL import Image

from hmax.datasets import load_dataset
from hmax.training.data.cache import ImageCache
from hmax.training.data.mosaics import make_mosaic
from tests import shapes
from tests.blobs import paint


@pytest.mark.parametrize("size", [(1, 1), (1, 500), (3, 2)])
def test_a_tiny_background_does_not_fill_a_mosaic_pixel_by_pixel(tmp_path, monkeypatch, size):
    shapes.write_crops(tmp_path, face=2, background=1)
    Image.new("L", size).save(next(tmp_path.glob("background/*")))
    ground, *crops = load_dataset(tmp_path, purpose="train").samples
    cache, reads = ImageCache(50, False), []
    read = cache.read
    monkeypatch.setattr(cache, "read", lambda sample: reads.append(sample) or read(sample))
    mosaic = make_mosaic(cache, crops, [ground], True, np.random.default_rng(0))
    assert len(reads) < mosaic.pixels.size / 100


@pytest.mark.parametrize("seed", range(5))
def test_each_box_lies_on_its_crop(tmp_path, seed):
    for index in range(3):
        paint(tmp_path / f"block/{index}.png", (10, 10, 50, 40, 255), size=(60, 50))
    paint(tmp_path / "background/0.png", size=(90, 90))
    background, *crops = load_dataset(tmp_path, purpose="train", margin=10).samples
    mosaic = make_mosaic(
        ImageCache(50, False), crops, [background], True, np.random.default_rng(seed)
    )
    assert mosaic.sample.labels == ("block",) * 3
    for left, top, right, bottom in mosaic.sample.boxes.round().astype(int):
        assert mosaic.pixels[top:bottom, left:right].mean() > 240
        assert mosaic.pixels[top - 2, left:right].mean() < 128
