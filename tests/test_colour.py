"""Colour reaches the kernels from every interface, and only models that learned from it use it."""

import json

import numpy as np
import pytest
from PIL import Image

import hmax
from hmax.datasets import Dataset
from hmax.training.data.colour import shows_colour
from tests import shapes
from tests.cli.running import run

LAMPS, TRUTH = shapes.lamps(0)
GREY = np.array(Image.fromarray(LAMPS).convert("L"))


def test_lamps_of_one_brightness_are_told_apart(lamp_detector):
    for seed in range(5):
        image, truth = shapes.lamps(seed)
        assert len(lamp_detector.detect(image).detections) == 2
        for label, box in zip(("red", "green"), truth, strict=True):
            shapes.assert_finds(lamp_detector.detect(image, labels=label), box[None], 0.7)


def test_a_colour_model_takes_a_grey_image(lamp_detector):
    result = lamp_detector.detect(GREY, min_confidence=0)
    assert (
        result.detections
        == lamp_detector.detect(np.dstack([GREY] * 3), min_confidence=0).detections
    )
    assert result.detections[0].confidence < lamp_detector.detect(LAMPS).detections[-1].confidence


def test_a_model_of_grey_photos_does_not_depend_on_colour(cascade):
    grey = shapes.scene(0, ("face", 20, 30, 70))[0]
    tinted = Image.fromarray((grey[..., None] * [1, 0.5, 0.2]).astype(np.uint8))
    found = cascade.detect(tinted).detections
    assert len(found) == 1
    assert found == cascade.detect(tinted.convert("L")).detections


def test_colour_in_the_backgrounds_alone_is_not_learned(tmp_path, caplog):
    for name, image in (("grey.jpg", np.dstack([GREY] * 3)), ("colour.jpg", LAMPS)):
        Image.fromarray(image).save(tmp_path / name)
    grey, colour = (shapes.sample(tmp_path / name, TRUTH) for name in ("grey.jpg", "colour.jpg"))
    assert shows_colour([grey, colour], ["face"])
    assert not shows_colour([grey, shapes.sample(colour.path)], ["face"])
    assert not shows_colour(
        [grey, shapes.sample(colour.path, TRUTH, ["lamp"] * 2)], ["face", "lamp"]
    )
    assert "'face' is only in grey images" in caplog.text


def test_the_classifier_sees_colour(tmp_path):
    samples = shapes.lamp_scenes(tmp_path, 5).samples
    model = hmax.train(Dataset(samples, ("green", "red")), kind="classifier")
    model.save(tmp_path / "m.safetensors")
    loaded = hmax.load(tmp_path / "m.safetensors")
    assert [loaded.detect(LAMPS, region=box).labels[0].label for box in TRUTH] == ["red", "green"]
    assert loaded.explain(LAMPS, 1, tuple(TRUTH[0])).matches


def test_the_command_line_keeps_a_video_s_colour(lamp_detector, tmp_path):
    lamp_detector.save(model := tmp_path / "m.safetensors")
    output = run("detect", shapes.lamp_video(tmp_path), "--model", model).stdout
    found = {one["label"]: one["box"]["x_min"] for one in json.loads(output)["detections"]}
    assert found == pytest.approx({"red": TRUTH[0, 0], "green": TRUTH[1, 0]}, abs=5)
