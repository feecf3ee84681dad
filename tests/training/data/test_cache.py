import numpy as np
import pytest
from PIL import Image

from hmax.datasets import Sample
from hmax.training.data.cache import ImageCache


@pytest.fixture
def sample(tmp_path):
    Image.new("L", (1600, 1200), 90).save(path := tmp_path / "photo.png")
    box, no = np.array([[400, 400, 1200, 1200]], np.float32), np.zeros(1, np.bool_)
    return Sample(path, 1600, 1200, box, ("thing",), no, no, frozenset(["thing"]))


def test_another_smallest_size_keeps_only_the_images_that_are_sharp_enough(sample):
    cache = ImageCache(400, colour=False)
    cache.read(sample)
    assert sample not in cache.resized(50)
    sample.path.unlink()
    for min_size in (360, 1000):
        image = cache.resized(min_size).read(sample)
        scale = image.pixels.shape[1] / 1600
        assert image.min_size == pytest.approx(min_size * scale, rel=0.02)
        np.testing.assert_allclose(image.sample.boxes, sample.boxes * scale, rtol=0.02)
