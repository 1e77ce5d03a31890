"""Fixtures that every test may use. Nothing here reads or writes the user's own settings or data."""

import itertools
import os
import uuid
from functools import partial
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.fleetlog.agents import dismiss_watchers
from tests.harness import GatewayProcess

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

KEPT_VARIABLES = ("FLEETLOG_NATS_SERVER", "FLEETLOG_NATS_RELEASES", "FLEETLOG_TEST_", "FLEETLOG_FAULT")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped_in_ci((yield))


def _failed_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("FLEETLOG_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def scratch_home(tmp_path_factory):
    """A home of the tests' own. Only the caches of downloads stay the user's."""
    from eventlog.embedded import find_server

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FLEETLOG_NATS_SERVER", str(find_server(print)))
        patch.setenv("HF_HOME", os.environ.get("HF_HOME") or str(cache / "huggingface"))
        for name in list(os.environ):
            if name.startswith(("FLEETLOG_", "XDG_")) and not name.startswith(KEPT_VARIABLES):
                patch.delenv(name)
        patch.setenv("HOME", str(home))
        patch.setenv("USERPROFILE", str(home))
        yield home
    dismiss_watchers(home)


@pytest.fixture
def own_host(tmp_path, monkeypatch):
    """The test's process stands for a coding client, so no test may find another's names."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("FLEETLOG_HOOK_WAIT_SECONDS", "30")
    yield tmp_path
    dismiss_watchers(tmp_path)


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def gateway(tmp_path_factory, scratch_home):
    """One gateway with the default model, shared by many tests. Keep to `workspace`, and off `global` and
    tokens."""
    process = GatewayProcess(tmp_path_factory.mktemp("shared") / "data")
    yield process.start()
    process.stop()


@pytest.fixture
def workspace():
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def call(gateway, workspace):
    """Calls an operation on the shared gateway, in this test's own workspace."""
    return partial(gateway.call, workspace=workspace)


@pytest.fixture
def start_gateway(tmp_path):
    """Starts a gateway of the test's own, with `fleetlog serve`'s options. `--model none` is the quickest."""
    started, numbers = [], itertools.count(1)

    def start(*options, data=None, **settings):
        started.append(GatewayProcess(data or tmp_path / f"gateway-{next(numbers)}", *options, **settings))
        return started[-1].start()

    yield start
    for process in reversed(started):
        process.stop()
