import secrets

import pytest

from tests.temporal.cluster import development_server


@pytest.fixture(scope="session")
def address():
    with development_server() as address:
        yield address


@pytest.fixture(autouse=True)
def cluster(isolated, address, monkeypatch):
    monkeypatch.setenv("TEMPORAL_ADDRESS", address)
    monkeypatch.setenv("TEMPORAL_TASK_QUEUE", secrets.token_hex(4))
