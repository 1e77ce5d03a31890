import pytest

from fleetlog import AsyncClient
from tests.fleetlog.client.proxy import Proxy


@pytest.fixture
def proxy(gateway):
    proxy = Proxy(gateway.port)
    yield proxy
    proxy.stop()


@pytest.fixture
async def ana(proxy, workspace):
    """An async client that calls through the proxy."""
    async with AsyncClient(proxy.url, workspace=workspace, agent="ana") as client:
        yield client
