import numpy as np
import pytest

from hmax.models.cascade.hog.proposals import ProposalFilter


def select(scores, sides=None, places=None, quota=0.05):
    """An image of 10 squares of the smallest size, so the usual quota lets 2 pass."""
    corners = np.outer(places or range(len(scores)), [1000, 0])
    boxes = np.hstack([corners, corners + np.array(sides or [50] * len(scores))[:, None]])
    filter_ = ProposalFilter(min_size=50, threshold=-1, quota=quota)
    return filter_.select(boxes.astype(np.float32), np.array(scores), 50, 25_000).tolist()


@pytest.mark.parametrize(
    ("case", "passed"),
    [
        pytest.param({"scores": [-0.5, -0.2, -0.9, -0.3]}, [1, 3], id="top k"),
        pytest.param({"scores": [-1.1, -0.9], "quota": 1}, [1], id="threshold"),
        pytest.param({"scores": [0.5, 0.2, 0.1, 0.9, 0.3]}, [3, 0, 4, 1], id="a sure crowd"),
        pytest.param({"scores": [-0.2, -0.3, -0.4], "sides": [50, 50, 200]}, [2, 0], id="large"),
        pytest.param({"scores": [-0.1, -0.2, -0.3], "places": [0, 0, 1]}, [0, 2], id="duplicate"),
    ],
)
def test_which_peaks_pass(case, passed):
    assert select(**case) == passed
