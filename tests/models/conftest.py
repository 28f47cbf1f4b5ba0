from contextlib import AsyncExitStack

import pytest

from tests.models.asking import model_for
from tests.models.servers import SERVERS


@pytest.fixture(params=SERVERS, ids=lambda kind: kind.model.partition(":")[0])
def server(request):
    """Each provider's stand-in in turn, unless the test names some with `only`."""
    with request.param() as server:
        yield server
    assert not server.broken


@pytest.fixture
async def connect():
    """Makes a model from its settings, and closes it after the test."""
    async with AsyncExitStack() as stack:

        def connect(settings):
            model = model_for(settings)
            stack.push_async_callback(model.aclose)
            return model

        yield connect
