import cv2
import numpy as np
import pytest

import hmax
from hmax import boxes as geometry
from hmax.detections import FLOOR_SCORE
from hmax.errors import TooLargeError
from hmax.models.cascade.detector import CascadeDetector
from tests import shapes

SCENE, TRUTH = shapes.scene(0, ("face", 20, 30, 70), ("house", 160, 70, 110))


@pytest.fixture(params=["trained", "format 1"])
def either(request):
    if request.param == "trained":
        return request.getfixturevalue("cascade")
    return hmax.load(shapes.FIXTURES / "window-default.safetensors")


def test_a_saved_model_answers_the_same(cascade, tmp_path):
    cascade.save(tmp_path / "mine.safetensors")
    loaded = hmax.load(tmp_path / "mine.safetensors")
    assert loaded.detect(SCENE).detections == cascade.detect(SCENE).detections


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("window-default", "templates.weights"),
        ("window-default", "verifier0.s3_codebook"),
        ("window-default", "verifier0.weights"),
        ("window-dictionary", "layer0.weights"),
        ("window-dictionary", "layer33.biases"),
    ],
)
def test_arrays_that_would_send_a_kernel_out_of_bounds_are_refused(name, array):
    model = hmax.load(shapes.FIXTURES / f"{name}.safetensors")
    spec, arrays = model.state()
    with pytest.raises(ValueError, match=f"{array}|layer .* does not fit"):
        CascadeDetector.from_state(model.card, spec, arrays | {array: arrays[array][..., 1:]})


@pytest.mark.parametrize(("stage", "output"), [("cells", 1), ("cells", 999), ("crops", 70)])
def test_a_head_that_is_another_map_is_refused(cascade, stage, output):
    spec, arrays = cascade.state()
    spec["scanner"][stage]["output"] = output
    with pytest.raises(ValueError, match="output"):
        CascadeDetector.from_state(cascade.card, spec, arrays)


def test_each_label_has_its_own_default_threshold(cascade):
    strict = cascade.with_card(thresholds={"face": 1, "house": 0.5})
    assert [found.label for found in strict.detect(SCENE).detections] == ["house"]
    assert len(strict.detect(SCENE, min_confidence=0.5).detections) == 2
    assert strict.with_card(labels=["a", "b"]).info().thresholds == {"a": 1, "b": 0.5}
    assert hmax.load("uiuc-car").info().thresholds == {"car": 0.5}


def test_a_label_gets_the_same_boxes_whichever_others_are_wanted(cascade):
    every = cascade.detect(SCENE, min_confidence=0).detections
    houses = cascade.detect(SCENE, min_confidence=0, labels="house").detections
    assert houses == [found for found in every if found.label == "house"]
    assert houses[0].box.xyxy == pytest.approx(TRUTH[1], abs=8)


@pytest.mark.parametrize(
    ("low", "high", "found"),
    [
        (70, 70, ["face"]),
        (60, 75, ["face"]),
        (112, None, ["house"]),
        (None, 30, []),
        (190, None, []),
    ],
)
def test_only_the_sizes_asked_for_are_searched(cascade, low, high, found):
    image, _ = shapes.scene(0, ("face", 20, 30, 70), ("house", 130, 40, 120))
    result = cascade.detect(image, min_size=low, max_size=high)
    assert [box.label for box in result.detections] == found


def test_a_small_min_size_enlarges_the_image_up_to_a_limit(either):
    small = cv2.resize(SCENE, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    assert not either.detect(small, labels="face").detections
    shapes.assert_finds(either.detect(small, labels="face", min_size=16), TRUTH[:1] * 0.25)
    with pytest.raises(TooLargeError, match="raise min_size to"):
        either.detect(np.tile(SCENE, (3, 3)), min_size=1)


@pytest.mark.parametrize(
    "image", [np.full((200, 300), 99, np.uint8), SCENE[:8], SCENE[:, :8], SCENE[:30, :30]]
)
def test_a_blank_or_small_image_has_no_window(either, image):
    result = either.detect(image, min_confidence=0)
    assert result.detections == []
    assert {(verdict.score, verdict.confidence) for verdict in result.labels} == {(FLOOR_SCORE, 0)}


def test_a_rejected_window_is_no_detection_but_gives_a_graded_verdict(cascade):
    strict = cascade.with_filters(threshold=20)
    present, absent = (
        strict.detect(image, min_confidence=0) for image in (SCENE, shapes.scene(5)[0])
    )
    assert present.detections == []
    assert FLOOR_SCORE < absent.labels[0].score < present.labels[1].score < -5


def test_a_crowd_across_several_tiles_has_one_box_for_each_object(either):
    places = [("face", 10 + 75 * x, 10 + 75 * y, 64) for x in range(36) for y in range(4)]
    image, truth = shapes.scene(3, *places, height=320, width=2720)
    result = either.detect(image)
    shapes.assert_finds(result, truth)
    assert len(result.detections) == len(truth)


def test_the_prototypes_of_an_explanation_lie_on_the_object(either):
    explanation = either.explain(SCENE, 0, tuple(TRUTH[0]))
    places = np.array([match.box for match in explanation.matches])
    assert len(places) >= 5
    assert (geometry.intersections(places, TRUTH[:1]) > 0).all()
    assert explanation.orientations.shape[1] * explanation.cell == pytest.approx(300, abs=6)
