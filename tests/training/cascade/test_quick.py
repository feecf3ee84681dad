from dataclasses import replace

import pytest

import hmax
from hmax.datasets import Dataset, load_dataset
from hmax.errors import DatasetError
from hmax.training import QuickFit
from tests import shapes

SCENE, TRUTH = shapes.scene(0, ("face", 20, 30, 70), ("house", 160, 70, 110))


def labels_found(model):
    return [
        found.label
        for found in sorted(model.detect(SCENE).detections, key=lambda one: one.box.x_min)
    ]


def test_it_starts_from_one_box_and_follows_new_labels_and_corrections(two_label_scenes, tmp_path):
    fits, samples = QuickFit(), two_label_scenes.samples[:12]
    first = fits.fit(Dataset(samples[1:2], ("face",)))
    shapes.assert_finds(first.detect(SCENE, min_confidence=0), TRUTH[:1])
    both = fits.fit(Dataset(samples, ("face", "house")))
    assert labels_found(both) == ["face", "house"]
    version = both.version

    other = {"face": "house", "house": "face"}
    swapped = tuple(replace(one, labels=tuple(map(other.get, one.labels))) for one in samples)
    corrected = fits.fit(Dataset(swapped, ("face", "house")))
    assert labels_found(corrected) == ["house", "face"]
    both.save(tmp_path / "both.safetensors")
    assert hmax.load(tmp_path / "both.safetensors").version == version


def test_crops_are_refused(face_crops):
    with pytest.raises(DatasetError, match="takes photos with boxes"):
        QuickFit().fit(load_dataset(face_crops, purpose="train"))
