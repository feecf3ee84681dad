import os
import pickle

import numpy as np
import pytest
import safetensors.numpy

import hmax
from hmax.errors import ModelFileError, ModelNotFoundError, OptionError
from hmax.models import file, store
from tests.blobs import BlobModel, blob_model

pytestmark = pytest.mark.usefixtures("blobs")


def test_a_saved_model_loads_by_name_and_by_path(model_store):
    model = blob_model("cat", description="Finds cats.", accuracy={"AP50": 0.5})
    path = store.ModelStore().save(model, "mine")
    assert path == model_store / "mine.safetensors"
    for loaded in (hmax.load("mine"), hmax.load(path), hmax.load(str(path))):
        assert (loaded.name, loaded.version, loaded.card) == ("mine", model.version, model.card)


def test_the_version_follows_the_content():
    assert blob_model("cat").version == blob_model("cat").version != blob_model("dog").version
    assert blob_model("cat").with_card(labels=["dog"]).version == blob_model("dog").version


def test_the_users_models_come_before_the_shipped_ones():
    blob_model("shipped").save(store.SHIPPED_FOLDER / "street.safetensors")
    assert hmax.load().labels == ("shipped",)
    with pytest.raises(OptionError, match="--force"):
        store.ModelStore().save(blob_model("mine"), "street")
    store.ModelStore().save(blob_model("mine"), "street", force=True)
    assert hmax.load().labels == ("mine",)
    assert store.ModelStore().names() == ["blobs", "street"]


def test_a_missing_model_lists_those_that_exist():
    with pytest.raises(ModelNotFoundError, match="no model 'nope'; the models are: blobs"):
        hmax.load("nope")
    with pytest.raises(ModelNotFoundError, match="no model file"):
        hmax.load("folder/nope.safetensors")


@pytest.mark.parametrize("name", ["", "list", "../up", "a/b", ".hidden", "a\n", "x" * 300, "a\0"])
def test_a_name_is_never_a_path(name):
    with pytest.raises(OptionError, match="cannot name a model"):
        store.ModelStore().save(blob_model("cat"), name)
    with pytest.raises(ModelNotFoundError):
        store.ModelStore().path(name)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda good: b"", "empty"),
        (lambda good: good[:40], "cut off"),
        (lambda good: good[:-1], "cut off"),
        (lambda good: good[:-1] + b"\1", "checksum"),
        (lambda good: good.replace(b"bus", b"van"), "checksum"),
        (lambda good: good.replace(b'format\\":1', b'format\\":3'), "newer format 3"),
        (lambda good: pickle.dumps({"weights": [1.0]}), "not a safetensors file"),
        (lambda good: safetensors.numpy.save({"w": np.ones(3)}), "not an hmax model"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_reason(model_store, spoil, reason):
    good = (model_store / "blobs.safetensors").read_bytes()
    (model_store / "bad.safetensors").write_bytes(spoil(good))
    with pytest.raises(ModelFileError, match=rf"bad\.safetensors: .*{reason}"):
        hmax.load("bad")


def test_no_changed_byte_goes_unnoticed(model_store):
    good = (model_store / "blobs.safetensors").read_bytes()
    path = model_store / "bad.safetensors"
    for position in range(len(good)):
        path.write_bytes(good[:position] + bytes([good[position] ^ 1]) + good[position + 1 :])
        with pytest.raises(ModelFileError):
            file.read(path)


def test_parts_that_do_not_agree_are_refused(monkeypatch):
    monkeypatch.setattr(BlobModel, "from_state", lambda card, spec, arrays: arrays["weights"])
    with pytest.raises(ModelFileError, match="it lacks 'weights'"):
        hmax.load("blobs")


def test_a_failed_save_leaves_the_old_file_and_nothing_else(model_store, monkeypatch):
    def fill_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_disk)
    with pytest.raises(ModelFileError, match="No space left"):
        store.ModelStore().save(blob_model("cat"), "blobs", force=True)
    assert hmax.load("blobs").labels == ("car", "bus")
    assert [path.name for path in model_store.iterdir()] == ["blobs.safetensors"]
