import json

import pytest

from tests.blobs import blob_model
from tests.cli.running import run

pytestmark = pytest.mark.usefixtures("blobs")


def test_the_list_goes_on_past_a_damaged_file(model_store):
    (model_store / "bad.safetensors").write_bytes(b"")
    result = run("models")
    version = blob_model("car", "bus").version
    assert result.stdout.splitlines()[1].split() == ["blobs", "window", version, "car,", "bus"]
    assert "bad.safetensors" in result.stderr


def test_one_card_is_json():
    assert json.loads(run("models", "blobs").stdout)["labels"] == ["car", "bus"]


def test_a_label_cannot_drive_the_terminal(tmp_path):
    blob_model("\x1b[2Jcat").save(tmp_path / "odd.safetensors")
    assert r"\x1b[2Jcat" in run("models", "--model-store", tmp_path).stdout
