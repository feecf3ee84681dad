import numpy as np
import pytest

from hmax.features.dictionary.explanation import dictionary_explanation
from hmax.features.dictionary.resampling import Octaves
from hmax.features.dictionary.shipped import load_dictionary


@pytest.mark.parametrize("degrees", [0, 45, 90, 135])
def test_c1_shows_an_edge_at_its_angle(degrees):
    y, x = np.indices((96, 96)) - 47.3
    across = y * np.cos(np.radians(degrees)) - x * np.sin(np.radians(degrees))
    image = Octaves(np.where(np.abs(across) < 9, 220, 40).astype(np.uint8))
    why = dictionary_explanation(load_dictionary().layers, image, 4, [])
    energies = why.orientations.sum(axis=(0, 1))
    mean = np.angle(energies @ np.exp(2j * np.array(why.angles)), deg=True) / 2
    assert abs((mean - degrees + 90) % 180 - 90) < 20
