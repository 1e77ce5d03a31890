import pytest

from fleetlog.cli import main


@pytest.fixture
def fleetlog(gateway, workspace, monkeypatch, capsys):
    """Runs a command, and returns all that it printed."""
    monkeypatch.setenv("FLEETLOG_URL", gateway.url)
    monkeypatch.setenv("FLEETLOG_WORKSPACE", workspace)

    def run(*arguments, status=0):
        ended = main(list(arguments))
        printed = "".join(capsys.readouterr())
        assert ended == status, printed
        return printed

    return run
