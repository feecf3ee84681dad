"""A model file describes its model, and old files answer as they always have.

The fixtures were saved when their format was new, and are never made again. Those of format 2 have
a small dictionary in place of the real one. `window-street` is the `street` of 0.1.0.
"""

import copy
import hashlib
import json
from contextlib import suppress
from functools import cache

import numpy as np
import pytest
import safetensors.numpy

import hmax
from hmax.errors import ModelFileError
from hmax.models import file
from hmax.models.store import SHIPPED_FOLDER
from tests import shapes
from tests.images.pictures import picture

FACE = shapes.crop(np.random.default_rng(5), "face")


def scene(*second):
    return shapes.scene(0, ("face", 20, 30, 70), second)[0]


# Each fixture's image, and the scores that it gave.
FORMAT_1 = {
    "window-default": (scene("house", 160, 70, 110), [2.133]),
    "window-paper": (scene("face", 160, 70, 110), [1.085, 0.954]),
    "ebim": (scene("face", 170, 70, 100), [1.032, 1.012]),
    "ebim-paper": (scene("face", 170, 70, 100), [1.041, 1.007]),
    "classifier": (FACE, [3.68, -4.66, -4.81, -4.94]),
    "classifier-paper": (FACE, [2.07, -2.37, -3.80, -5.23]),
}
FORMAT_2 = {
    "window-dictionary": (shapes.lamps(0)[0], [0.999, 0.601]),
    "ebim-thresholds": (scene("face", 170, 70, 100), [1.059, 1.023, 0.294]),
    "classifier-dictionary": (FACE, [3.11, -4.13, -4.16, -4.46]),
}
ANSWERS = FORMAT_1 | FORMAT_2


def fixture(name):
    return (SHIPPED_FOLDER if name == "street-ebim" else shapes.FIXTURES) / f"{name}.safetensors"


def leaves(value, path=()):
    """Each number or text in a spec, by its path. The first of a list of parts stands for all."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield from leaves(value[0], (*path, 0))
    else:
        yield path, value


def load_changed(folder, name, path, value):
    """A fixture with all constants written out and one entry of its manifest set."""
    model = hmax.load(fixture(name))
    spec, arrays = model.state()
    blank = "0" * 64
    manifest = {"checksum": blank, "format": 1, "card": model.card.model_dump(), "spec": spec}
    part = manifest = copy.deepcopy(manifest)
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    content = safetensors.numpy.save(arrays, {"hmax": json.dumps(manifest)})
    checksum = hashlib.sha256(content).hexdigest()
    (folder / "m.safetensors").write_bytes(content.replace(blank.encode(), checksum.encode()))
    return hmax.load(folder / "m.safetensors")


def implied(name):
    """The constants that a format 1 file leaves out, with the values that it gets."""
    written = dict(leaves(file.read(fixture(name)).spec))
    every = leaves(hmax.load(fixture(name)).state()[0])
    return {path: value for path, value in every if path not in written}


@pytest.mark.parametrize("name", ANSWERS)
def test_a_fixture_answers_as_it_did(name):
    image, scores = ANSWERS[name]
    result = hmax.load(fixture(name)).detect(image)
    found = result.detections or result.labels
    allowed = 0.05 if name == "classifier-dictionary" else 0.02  # OpenCV 4 warps more coarsely
    assert [each.score for each in found] == pytest.approx(scores, abs=allowed)
    assert found[0].label == ("red" if image.ndim == 3 else "face")


def test_the_first_street_answers_as_it_did():
    (found,) = hmax.load(fixture("window-street")).detect(picture()).detections
    assert (found.label, found.score) == ("car", pytest.approx(1.650, abs=0.02))


@pytest.mark.parametrize(
    "path",
    [*map(fixture, ANSWERS), *SHIPPED_FOLDER.glob("*.safetensors")],
    ids=lambda path: path.stem,
)
def test_a_loaded_model_saves_as_the_same_file(path):
    assert hmax.load(path).to_bytes() == path.read_bytes()


@pytest.mark.parametrize("name", FORMAT_2)
def test_format_2_leaves_no_constant_out(name):
    assert [path for path, value in implied(name).items() if value is not None] == []


@pytest.mark.parametrize(
    ("trained", "needed"),
    [("mutch_lowe", 1), ("ebim_paper", 2), ("cascade", 2), ("four_classes", 2)],
)
def test_a_file_has_the_lowest_format_that_holds_it(request, trained, needed):
    assert f'"format\\":{needed}'.encode() in request.getfixturevalue(trained).to_bytes()


@pytest.mark.parametrize("name", FORMAT_1)
def test_what_format_1_means_never_changes(name):
    recorded = json.loads((shapes.FIXTURES / "format-1.json").read_text())[name]
    values = {".".join(map(str, path)): value for path, value in implied(name).items()}
    assert {key: values[key] for key in recorded} == recorded


@pytest.mark.parametrize(
    ("trained", "name"),
    [
        ("mutch_lowe", "window-paper"),
        ("ebim_default", "ebim"),
        ("ebim_paper", "ebim-paper"),
    ],
)
def test_a_new_file_states_its_constants(request, tmp_path, trained, name):
    """With other values it needs format 2, as the first release would not see them."""
    request.getfixturevalue(trained).save(tmp_path / "m.safetensors")
    written = dict(leaves(file.read(tmp_path / "m.safetensors").spec))
    assert {path: written[path] for path in implied(name)} == implied(name)


CROWD = shapes.scene(1, *(("face", 5 + 50 * x, 9, 64) for x in range(3)), height=90, width=190)[0]
SEARCHES = [
    (FACE, {}),
    (CROWD, {}),
    (CROWD, {"min_size": 70}),
    (FACE[:44], {}),
    (FACE[:12], {"min_size": 10}),
]
LARGE_SEARCHES = [(np.tile(FACE, (12, 12)), {}), (FACE.repeat(40, 0).repeat(40, 1), {})]


def answers(model):
    is_quick = model.card.preset == "default" or model.card.kind == "classifier"
    for image, options in SEARCHES + (LARGE_SEARCHES if is_quick else []):
        result = model.detect(image, min_confidence=0, **options)
        yield result.detections, result.labels


@cache
def usual_answers(name):
    return list(answers(hmax.load(fixture(name))))


def decides_answers(folder, name, path, value):
    """Some other value changes an answer, or the kernels take no other."""
    is_fixed = True
    others = [0, 1, 2 * value, value // 10, 0.9, 50, -50] if np.isscalar(value) else [[0, 0.1]]
    for other in (other for other in others if other != value):
        with suppress(ModelFileError):
            changed, is_fixed = load_changed(folder, name, ("spec", *path), other), False
            if any(
                new != old for new, old in zip(answers(changed), usual_answers(name), strict=True)
            ):
                return True
    return is_fixed


@pytest.mark.parametrize(
    "names",
    [
        ["window-default", "window-street"],
        ["window-paper", "classifier-paper", "ebim", "ebim-paper", "street-ebim", "classifier"],
    ],
    ids=["cascade", "others"],
)
def test_each_constant_is_read_from_the_file(tmp_path, names):
    """Not every model uses every constant, so it is enough that one does."""
    is_read = {}
    for name in names:
        for path, value in implied(name).items():
            key = path[-2:]
            is_read[key] = is_read.get(key) or decides_answers(tmp_path, name, path, value)
    assert len(is_read) > 30
    assert [key for key in is_read if not is_read[key]] == []


@pytest.mark.parametrize("name", ANSWERS)
def test_an_unknown_field_anywhere_asks_for_an_upgrade(tmp_path, name):
    spec = hmax.load(fixture(name)).state()[0]
    parts = {("spec", *path[:depth]) for path, _ in leaves(spec) for depth in range(len(path))}
    for part in [(), ("card",), *parts]:
        if (*part, 0) not in parts:
            with pytest.raises(ModelFileError, match=r"unknown field '.*flavour', so upgrade hmax"):
                load_changed(tmp_path, name, (*part, "flavour"), True)


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("window-default", ("spec", "method"), "dictionary"),
        ("window-default", ("card", "kind"), "segmenter"),
        ("window-default", ("spec", "scanner", "proposals", "signed_bins"), 16),
        ("ebim", ("spec", "method"), "cascade"),
        ("classifier", ("spec", "method"), "deep"),
        ("classifier", ("spec", "patches", 0, "engine"), "serre"),
        ("window-paper", ("spec", "scanner", "windows", 0, "c1", "pooling"), "mean"),
    ],
)
def test_an_unknown_method_or_choice_asks_for_an_upgrade(tmp_path, name, path, value):
    with pytest.raises(ModelFileError, match=r"m\.safetensors: it has .*, so upgrade hmax"):
        load_changed(tmp_path, name, path, value)


def test_an_unknown_array_asks_for_an_upgrade(tmp_path):
    model = hmax.load(fixture("window-default"))
    spec, arrays = model.state()
    path = tmp_path / "m.safetensors"
    path.write_bytes(file.encode(model.card, spec, arrays | {"colour": np.ones(3)})[0])
    with pytest.raises(ModelFileError, match="unknown array 'colour', so upgrade hmax"):
        hmax.load(path)
