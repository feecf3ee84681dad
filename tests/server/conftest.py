import pytest
from fastapi.testclient import TestClient

from hmax.server import create_app


@pytest.fixture
def http(blobs):
    with TestClient(create_app(default_model="blobs")) as client:
        yield client
