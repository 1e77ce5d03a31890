from functools import partial

import pytest

from fleetlog.host.repository import find_repository
from tests.fleetlog.agents import ClientProcess, connected_repository


@pytest.fixture
def connect(tmp_path, gateway):
    return partial(connected_repository, tmp_path / "shop", gateway.url)


@pytest.fixture
def call_in_shop(tmp_path, gateway):
    def call(operation, **arguments):
        return gateway.call(operation, workspace=find_repository(tmp_path / "shop").workspace(), **arguments)

    return call


@pytest.fixture
def client_process(own_host):
    started = []

    def start():
        started.append(ClientProcess())
        return started[-1]

    yield start
    for process in started:
        process.kill()
