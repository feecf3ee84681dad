"""Training the default detector on drawn pictures."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

import hmax
from hmax.datasets import Dataset, Sample
from hmax.errors import DatasetError, OptionError
from hmax.threads import thread_count
from hmax.training.cascade.plan import make_plan
from hmax.training.request import Request
from tests import shapes

SCENE, TRUTH = shapes.scene(0, ("face", 20, 30, 70), ("house", 160, 70, 110))


def sample_of(path, image, boxes, /, label="thing", **fields):
    Image.fromarray(image).save(path)
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    never = np.zeros(len(boxes), np.bool_)
    labels = (label,) * len(boxes)
    sample = Sample(path, *image.shape[::-1], boxes, labels, never, never, frozenset([label]))
    return replace(sample, **fields)


def train_on(samples, **options):
    return hmax.train(Dataset(tuple(samples), ("thing",)), **options)


@pytest.fixture
def threads():
    before = thread_count()
    yield hmax.set_threads
    hmax.set_threads(before)


def test_one_model_finds_each_of_its_labels_with_tight_boxes(cascade):
    result = cascade.detect(SCENE)
    shapes.assert_finds(result, TRUTH, overlap=0.75)
    by_place = sorted(result.detections, key=lambda found: found.box.x_min)
    assert [found.label for found in by_place] == ["face", "house"]
    assert result.labels[0].score == result.detections[0].score
    assert not cascade.detect(shapes.scene(5, ("star", 50, 50, 80))[0]).detections
    assert [box.label for box in cascade.detect(SCENE, labels="house").detections] == ["house"]
    assert cascade.card.accuracy.keys() == {"held-out AP50 face", "held-out AP50 house"}
    assert min(cascade.card.accuracy.values()) > 90
    assert cascade.card.thresholds.keys() == cascade.card.validation.keys() == {"face", "house"}


def test_the_seed_alone_decides_the_model_and_progress_reaches_the_end(
    cascade, two_label_scenes, threads
):
    threads(1 if thread_count() > 1 else 3)
    shares = []
    again = hmax.train(two_label_scenes, progress=lambda _, share: shares.append(share))
    assert again.version == cascade.version
    assert (min(shares), max(shares)) == (0, pytest.approx(1))


@pytest.mark.parametrize("backgrounds", [20, 0])
def test_crops_train_a_detector_even_with_no_background(tmp_path, backgrounds):
    counts = {"face": 15} | ({"background": backgrounds} if backgrounds else {})
    trained = hmax.train(shapes.write_crops(tmp_path, **counts))
    result = trained.detect(SCENE)
    shapes.assert_finds(result, TRUTH[:1], overlap=0.65)
    assert len(result.detections) == 1


def test_objects_that_fill_their_photos_still_train(tmp_path):
    rng = np.random.default_rng(0)
    whole = [0, 0, shapes.CROP, shapes.CROP]
    trained = train_on(
        sample_of(tmp_path / f"{n}.png", shapes.crop(rng, "face"), whole) for n in range(9)
    )
    shapes.assert_finds(trained.detect(SCENE), TRUTH[:1])


def test_a_very_long_object(tmp_path):
    def scene(seed):
        rng = np.random.default_rng(seed)
        image, (x, y) = shapes.ground(rng, 260, 1000), rng.integers(20, 190, 2).tolist()
        image[y : y + 61, x : x + 771] = 230
        for step in range(6):
            shapes.draw(image, "house", x + 30 + 130 * step, y + 5, 50)
        return image, np.array([[x, y, x + 771, y + 61]], np.float32)

    trained = train_on(sample_of(tmp_path / f"{n}.png", *scene(n)) for n in range(8))
    image, truth = scene(99)
    shapes.assert_finds(trained.detect(image), truth, overlap=0.7)


def test_small_objects_in_a_few_large_photos_among_many(tmp_path):
    empty = sample_of(tmp_path / "empty.png", shapes.scene(1)[0], [], annotated=frozenset())
    samples = [replace(empty) for _ in range(1500)]
    for n in range(3):
        places = [("face", 100 + 310 * x, 90 + 400 * n, 40) for x in range(5)]
        image, boxes = shapes.scene(n, *places, height=1200, width=1600)
        samples.append(sample_of(tmp_path / f"{n}.png", image, boxes))
    trained = train_on(samples)
    shapes.assert_finds(trained.detect(SCENE), TRUTH[:1])
    assert trained.card.validation["thing"].objects == 15


def test_without_mirroring_the_mirror_image_scores_lower(tmp_path):
    def scene(seed):
        image = shapes.ground(np.random.default_rng(seed), 160, 220)
        for x, mark in ((30, "house"), (95, "face")):
            shapes.draw(image, mark, x + 3 * seed % 40, 50, 60)
        return image, [30 + 3 * seed % 40, 50, 155 + 3 * seed % 40, 110]

    samples = [sample_of(tmp_path / f"{n}.png", *scene(n)) for n in range(9)]
    image = scene(50)[0]

    def ratio(trained):
        return (
            trained.detect(image[:, ::-1]).labels[0].score / trained.detect(image).labels[0].score
        )

    assert ratio(train_on(samples, mirror=False)) < 0.5 < 0.75 < ratio(train_on(samples))


def test_a_label_with_no_image_to_take_negatives_from_is_refused(tmp_path):
    with pytest.raises(DatasetError, match="Every image has a skipped box of 'thing'"):
        train_on([sample_of(tmp_path / "a.png", SCENE, TRUTH, annotated=frozenset())])


def test_objects_that_are_ignored_or_not_annotated_are_no_negatives(tmp_path):
    def samples(name, count, **fields):
        return [
            sample_of(
                tmp_path / f"{name}{n}.png", *shapes.scene(n, ("face", 9 * n, 50, 80)), **fields
            )
            for n in range(count)
        ]

    none = {"boxes": np.empty((0, 4), np.float32), "labels": (), "ignored": np.empty(0, bool)}
    trained = train_on(
        samples("labelled", 6)
        + samples("ignored", 15, ignored=np.ones(1, bool))
        + samples("other", 15, annotated=frozenset(["other"]), **none)
    )
    assert trained.detect(SCENE).detections[0].score > 0.6


def assert_precise(result, truth, overlap=0.5):
    shapes.assert_finds(result, truth, overlap)
    assert len(result.detections) == len(truth)


def test_one_box_is_enough_with_a_warning_in_place_of_a_score(tmp_path, caplog):
    trained = train_on([sample_of(tmp_path / "a.png", *shapes.scene(7, ("face", 90, 40, 80)))])
    image, truth = shapes.scene(8, ("face", 20, 30, 65), ("face", 170, 70, 105))
    assert_precise(trained.detect(image), truth)
    assert "none can be held out" in caplog.text
    assert trained.card.accuracy == {}
    assert "Label more photos with 'thing'" in trained.card.advice


def test_objects_of_ten_pixels_that_touch(tmp_path):
    def scene(seed):
        corners = np.random.default_rng(seed).permutation(24)[:6]
        places = [
            (10 + 48 * (at % 6) + 10 * pair, 20 + 45 * (at // 6))
            for at in corners
            for pair in (0, 1)
        ]
        return shapes.scene(seed, *(("face", x, y, 10) for x, y in places))

    trained = train_on(sample_of(tmp_path / f"{n}.png", *scene(n)) for n in range(4))
    image, truth = scene(50)
    assert_precise(trained.detect(image), truth)


def test_rotate_finds_what_lies_on_its_side_or_head(tmp_path):
    samples = [
        sample_of(tmp_path / f"{n}.png", *shapes.scene(n, ("house", 20 * n, 40, 80)))
        for n in range(4)
    ]
    trained, upright = (
        train_on(samples, rotate=True),
        shapes.scene(9, ("house", 60, 60, 80), width=200),
    )
    for angle in (35, 90, 180):
        turn = cv2.getRotationMatrix2D((100, 100), angle, 1)
        image = cv2.warpAffine(upright[0], turn, (200, 200), borderMode=cv2.BORDER_REFLECT)
        assert_precise(trained.detect(image), upright[1], 0.6)


@pytest.mark.parametrize("options", [{"kind": "ebim"}, {"kind": "classifier"}, {"preset": "paper"}])
def test_the_other_methods_refuse_rotate(two_label_scenes, options):
    with pytest.raises(OptionError, match="leave out rotate"):
        hmax.train(two_label_scenes, rotate=True, **options)


def test_negatives_teach_away_a_false_box_in_a_few_of_many_large_photos(tmp_path):
    def decoy(image, x, y):
        """A face with no mouth."""
        shapes.draw(image, "face", x, y, 40)
        image[y + 23 : y + 33, x + 10 : x + 30] = 235
        return image

    samples = [
        sample_of(tmp_path / f"{n}.png", *shapes.scene(n, ("face", 30 * n, 60, 40)))
        for n in range(6)
    ]
    wide = shapes.ground(np.random.default_rng(0), 700, 1000)
    plain = sample_of(tmp_path / "plain.png", wide, [])
    hard = [
        sample_of(tmp_path / f"hard{n}.png", decoy(wide.copy(), 200 + 300 * n, 90), [])
        for n in range(3)
    ]
    trained = train_on([*samples, *hard, *(replace(plain) for _ in range(100))])
    image, truth = shapes.scene(20, ("face", 40, 40, 40))
    assert_precise(trained.detect(decoy(image, 200, 90)), truth)


def test_one_stray_box_does_not_set_the_size_of_the_search(tmp_path, caplog):
    samples = [sample_of(tmp_path / f"{n}.png", SCENE, [(9, 9, 200, 190)] * 5) for n in range(3)]
    slip = sample_of(tmp_path / "slip.png", SCENE, [(9, 9, 12, 12)], "other")
    assert make_plan(Dataset((*samples, slip), ("other", "thing")), Request()).cells.min_size > 20
    assert "'other', as in slip.png, are too small" in caplog.text


@pytest.mark.parametrize(
    ("boxes", "labels"), [([], ()), ([], ("thing",)), ([(5, 5, 5, 9)], ("thing",))]
)
def test_a_label_with_no_real_box_is_refused(tmp_path, boxes, labels):
    with pytest.raises(DatasetError, match="Every label needs a box"):
        hmax.train(Dataset((sample_of(tmp_path / "a.png", SCENE, boxes),), labels))
