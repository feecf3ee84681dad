"""The command around the trainer, which has tests of its own and is stood in for here."""

import logging
from types import SimpleNamespace

import pytest

from tests.blobs import blob_model, paint, small_uiuc
from tests.cli.running import run


@pytest.fixture
def trainer(monkeypatch):
    def train(dataset, progress, **options):
        trainer.calls.append((dataset, options))
        progress("Fitting", 0.5)
        logging.getLogger("hmax").warning("Skipped late.jpg")
        if trainer.interrupt:
            raise KeyboardInterrupt
        return blob_model(*dataset.labels, accuracy={"AP50": 0.75 + options["seed"] / 100})

    trainer = SimpleNamespace(calls=[], interrupt=False)
    monkeypatch.setattr("hmax.training.train", train)
    return trainer


def train(folder, *arguments):
    return run("train", folder, "--name", "mine", *arguments)


def test_it_says_what_it_read_and_how_to_use_the_model(tmp_path, trainer, model_store):
    (small_uiuc(tmp_path) / "TrainImages/pos-2.pgm").write_bytes(b"")
    result = train(tmp_path, "--rename", "car=auto", "--no-mirror", "--seed", "3")
    assert (model_store / "mine.safetensors").is_file()
    for message in ("split train", "pos-2.pgm: is empty", "50% Fitting", "Skipped late.jpg"):
        assert message in result.stderr
    for line in ("Saved mine (auto)", "AP50: 0.78", "hmax detect photo.jpg --model mine"):
        assert line in result.stdout
    assert trainer.calls[0][1]["mirror"] is False


def test_a_model_is_replaced_only_by_a_finished_forced_run(tmp_path, trainer, model_store):
    train(small_uiuc(tmp_path))
    saved = model_store / "mine.safetensors"
    first = saved.read_bytes()
    assert "--force" in train(tmp_path, "--seed", "1").stderr
    assert len(trainer.calls) == 1
    trainer.interrupt = True
    assert train(tmp_path, "--seed", "1", "--force").exit_code != 0
    assert saved.read_bytes() == first
    trainer.interrupt = False
    assert train(tmp_path, "--seed", "1", "--force").exit_code == 0
    assert saved.read_bytes() != first


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--rename", "car"], "takes OLD=NEW"),
        (["--rename", "cat=dog"], "no label 'cat'; its labels are: car"),
        (["--label", "bus"], "no label 'bus'"),
        (["--split", "val"], "no split named 'val'"),
        (["--negatives", "nowhere"], "no images in nowhere"),
    ],
)
def test_a_bad_option_stops_it_before_training(tmp_path, trainer, arguments, message):
    result = train(small_uiuc(tmp_path), *arguments)
    assert result.exit_code != 0
    assert message in result.stderr
    assert not trainer.calls


@pytest.mark.parametrize(
    ("kind", "labels"), [("ebim", ("cat",)), ("classifier", ("background", "cat"))]
)
def test_crops_reach_the_trainer_as_the_kind_needs_them(tmp_path, trainer, kind, labels):
    for name in ("cat/1.png", "background/1.png"):
        paint(tmp_path / name)
    train(tmp_path, "--kind", kind, "--margin", "10,20")
    dataset = trainer.calls[0][0]
    assert dataset.labels == labels
    assert dataset.samples[1].boxes.tolist() == [[10, 20, 290, 180]]


def test_it_prints_the_verdict(tmp_path, monkeypatch):
    figures = {"ap50": 61.5, "interval": (40, 80), "objects": 20, "found": 13, "false_boxes": 4}
    model = blob_model(
        "car",
        "van",
        accuracy={"held-out AP50 car": 61.5},
        thresholds={"car": 0.31},
        validation={"car": figures | {"taken_for": {"van": 3}}},
        advice="Add photos.",
    )
    calls = []
    monkeypatch.setattr("hmax.training.train", lambda _, **options: calls.append(options) or model)
    lines = train(small_uiuc(tmp_path), "--rotate").stdout.splitlines()
    assert " ".join(lines[3].split()) == "car 61.5 40 to 80 0.31 13 of 20 4 van (3)"
    assert (lines[4], calls[0]["rotate"]) == ("Add photos.", True)
