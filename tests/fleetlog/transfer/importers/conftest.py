import json

import pytest

from fleetlog.cli import main
from fleetlog.transfer.bulk import list_records


@pytest.fixture
def fleetlog(gateway, workspace, capsys):
    """Runs a command in this test's workspace, and gives its status, output and error output."""

    def run(*arguments):
        status = main([*map(str, arguments), "--url", gateway.url, "--workspace", workspace])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def imported(fleetlog):
    """Imports without a problem, and gives the outcomes counted for each kind that was met."""

    def run(*arguments):
        status, output, errors = fleetlog("import", "--json", *arguments)
        assert status == 0, errors
        return {kind: counts for kind, counts in json.loads(output)["counts"].items() if counts}

    return run


@pytest.fixture
def held(gateway, workspace):
    """The workspace's records of a kind, by title."""

    def read(kind="memories"):
        with gateway.connect(workspace=workspace) as connection:
            return {record.get("title") or record["id"]: record for record in list_records(connection, kind)}

    return read
