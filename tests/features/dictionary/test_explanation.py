import numpy as np
import pytest

from hmax.features.dictionary.explanation import explain_by_occlusion
from hmax.features.dictionary.resampling import Octaves


def test_the_first_match_is_the_part_that_the_score_rests_on():
    image = np.full((200, 300), 100, np.uint8)
    image[46:70:8, 168:192] = 255  # level lines

    def contrast(crops):
        return np.ptp(crops, axis=(1, 2)).astype(np.float32)

    why = explain_by_occlusion(Octaves(image), np.array([100.0, 10, 228, 138]), 64, contrast)
    (match,) = why.matches
    assert match.box == pytest.approx((164, 42, 196, 74))
    assert match.contribution > 50
    assert why.angles[match.pattern.sum(axis=(0, 1)).argmax()] == pytest.approx(0)
