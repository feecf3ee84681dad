from collections import Counter

import pytest

from hmax.labelling.photos import Photo
from hmax.labelling.scout import Doubt, worth
from hmax.labelling.trials import Trial, compare, quality, threshold
from tests.labelling.scenes import mark, sheet


def seen(*box, confidence=0.9, label=1):
    return mark(*box, label=label, suggested=True, confidence=confidence)


@pytest.mark.parametrize(
    ("suggestions", "truths", "fates"),
    [
        ([seen(12, 10, 50, 50)], [mark()], ["kept"]),
        ([seen(10, 10, 50, 25)], [mark()], ["mended"]),
        ([seen(label=2)], [mark()], ["mended"]),
        ([seen(), seen(11, 10, 50, 50)], [mark()], ["kept", "deleted"]),
        ([seen(label=2), seen()], [mark()], ["kept", "deleted"]),
        ([seen(60, 60, 90, 90)], [mark()], ["deleted", "drawn"]),
        ([seen(20, 20, 30, 30)], [mark(ignored=True)], []),
        ([], [mark()], ["drawn"]),
        ([seen()], [], ["deleted"]),
    ],
)
def test_each_box_gets_the_edit_that_it_needs(suggestions, truths, fates):
    assert [outcome.fate for outcome in compare(suggestions, truths)] == fates


@pytest.mark.parametrize(("right", "wrong"), [(0.3, 0.1), (0.9, 0.7)])
def test_the_threshold_moves_between_the_right_boxes_and_the_wrong(right, wrong):
    candidates = [seen(confidence=right), seen(60, 60, 90, 90, confidence=wrong)]
    trials = [Trial.of([], candidates, [mark()], frozenset())] * 10
    assert wrong < threshold(trials, 1) < right
    assert threshold([], 1) == pytest.approx(0.45)


def test_quality_is_that_of_the_latest_photos_and_names_the_weakest_label():
    early = Trial(fates={1: {"drawn": 2}})
    late = Trial(fates={1: {"kept": 4}, 2: {"kept": 1, "drawn": 1, "deleted": 1}})
    trials = [early] * 5 + [late] * 10
    judged = quality(trials, [1, 2], Counter({1: 50, 2: 20}))
    assert dict(judged.recent) == {
        "photos": 10,
        "kept": 50,
        "mended": 0,
        "deleted": 10,
        "drawn": 10,
    }
    assert (judged.curve[0], len(judged.curve), judged.neediest) == (0, 15, 2)
    assert judged.curve[-1] == judged.score == pytest.approx(100 / 120)
    assert quality(trials, [1, 2, 3], Counter({1: 50, 2: 20, 3: 1})).neediest == 3
    assert quality(trials, [1], Counter({1: 50})).neediest is None


def test_an_unsure_photo_is_worth_more_than_a_sure_crowd():
    assert worth([seen(confidence=0.5)]) > worth([seen(confidence=0.98)] * 50) > worth([])


def test_each_kind_of_slip_is_doubted():
    boxes = [(x, 0, x + 40, 40) for x in range(0, 200, 50)]
    confirmed = sheet(*(mark(*box) for box in boxes[:3]))
    model = [seen(*boxes[0]), seen(*boxes[1], label=2), seen(*boxes[3])]
    doubts = Doubt.all_of(Photo("a", "a", "a"), confirmed, model)
    assert [(one.kind, one.box) for one in doubts if one.strength > 0] == [
        ("mislabelled", boxes[1]),
        ("unseen", boxes[2]),
        ("missing", boxes[3]),
    ]
