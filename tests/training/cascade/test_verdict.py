import numpy as np
import pytest

from hmax.detections import Detections
from hmax.evaluation.matching import match
from hmax.training.cascade.validation import Validation
from hmax.training.cascade.verdict import judge
from tests import shapes

CAT, DOG, ELSEWHERE = (10, 10, 60, 60), (100, 10, 150, 60), (200, 100, 250, 150)


def verdict(cats, photos=30, cat=CAT):
    """Each photo has a cat and a dog. `cats` gives its cat boxes, and its further dog boxes."""
    samples = [
        shapes.sample("a.png", [cat(n) if callable(cat) else cat, DOG], ["cat", "dog"])
        for n in range(photos)
    ]

    def found(boxes):
        every = np.array([*boxes, (0, 150, 9, 159)], np.float32)
        return Detections(every, np.array([1.0] * len(boxes) + [-1.5]))

    predictions = [
        {"cat": found(own), "dog": found([DOG, *dogs])} for own, dogs in map(cats, range(photos))
    ]
    matches = {label: match(samples, predictions, label) for label in ("cat", "dog")}
    return judge(Validation(samples, predictions, matches), ["cat", "dog"])[1]


def test_the_counts_are_those_at_the_threshold():
    fields = verdict(lambda n: ([CAT], []) if n % 3 else ([ELSEWHERE], [CAT] * (n < 12)))
    cat, dog = fields["validation"].values()
    assert (cat.objects, cat.found, cat.false_boxes, cat.taken_for) == (30, 20, 10, {"dog": 4})
    assert (dog.found, dog.false_boxes, dog.taken_for) == (30, 4, {})
    assert cat.interval[0] < cat.ap50 < cat.interval[1]
    assert fields["thresholds"]["cat"] < fields["thresholds"]["dog"] <= 0.5


def test_a_perfect_score_on_few_objects_is_not_called_sure():
    few, many = (verdict(lambda _: ([CAT], []), count)["validation"]["cat"] for count in (4, 100))
    assert few.ap50 == many.ap50 == 100
    assert few.interval[0] < 60 < 95 < many.interval[0]


@pytest.mark.parametrize(
    ("cats", "options", "words"),
    [
        (lambda n: ([CAT], []), {}, "Few mistakes"),
        (lambda n: ([CAT], []), {"photos": 5}, "More photos with 'cat'"),
        (lambda n: ([CAT], []) if n % 2 else ([], [CAT]), {}, "'cat' is often taken for 'dog'"),
        (lambda n: ([ELSEWHERE, CAT], []), {}, "sees 'cat' where there is no box"),
        (lambda n: ([CAT if n % 2 else (10, 10, 60, 30)], []), {}, "draws another box"),
        (lambda n: ([CAT] * (n % 2), []), {}, "misses kinds of 'cat'"),
        (
            lambda n: ([CAT] * (n % 2), []),
            {"cat": lambda n: CAT if n % 2 else (9, 9, 18, 18)},
            "tiny",
        ),
    ],
)
def test_the_advice_names_the_cause(cats, options, words):
    assert words in verdict(cats, **options)["advice"]
