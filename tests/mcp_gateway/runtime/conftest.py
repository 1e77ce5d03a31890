import pytest

from eventlog.embedded import EmbeddedServer
from eventlog.jetstream.connection import NatsAddress
from mcp_gateway import expiry
from mcp_gateway.runtime.gateway import Gateway, GatewayOptions


@pytest.fixture
async def new_gateway(tmp_path):
    """Makes gateways on one log, each to be entered."""
    async with EmbeddedServer(tmp_path / "nats", progress=print) as server:

        def make(folder="projections", **options):
            options = GatewayOptions(tmp_path / folder, **{"model": "none", **options})
            return Gateway(NatsAddress(server.url), options, expiry, print)

        yield make


@pytest.fixture
async def live(new_gateway):
    async with new_gateway() as gateway:
        yield gateway
