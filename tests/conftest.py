import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = os.environ.get("HMAX_DATA")
    if not folder:
        pytest.skip("needs the public data sets: set HMAX_DATA to their folder")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def model_store(tmp_path_factory, monkeypatch):
    """An empty folder in place of the user's model store."""
    folder = tmp_path_factory.mktemp("model_store")
    monkeypatch.setenv("HMAX_MODEL_STORE", str(folder))
    return folder
