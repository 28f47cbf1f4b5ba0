import pytest

from tests.plans.bench import Bench


@pytest.fixture
def bench(shell):
    return Bench(shell)
