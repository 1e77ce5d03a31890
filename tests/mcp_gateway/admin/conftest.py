import json
from dataclasses import dataclass

import pytest
import structlog

from eventlog.jetstream import requests
from fleetlog.cli import main


@dataclass
class Done:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def fleetlog(capsys):
    """Runs a command in this process, which saves importing the gateway each time, and checks its status."""

    def run(*arguments, status=0):
        capsys.readouterr()
        done = Done(main([str(argument) for argument in arguments]), *capsys.readouterr())
        assert done.status == status, done
        return done

    yield run
    structlog.reset_defaults()


class PowerCut(BaseException):
    """No handler of errors catches this, so nothing is tidied up."""


@pytest.fixture
def cut_off(fleetlog):
    """Runs a command until it is about to make its nth change to NATS. False if it ended before that."""

    def is_change(subject):
        return subject.startswith("fleetlog.") or any(
            f"STREAM.{verb}.FLEETLOG_" in subject for verb in ("CREATE", "UPDATE", "DELETE")
        )

    def run(nth, *arguments):
        request, changes = requests.request, []

        async def failing(client, subject, *rest, **options):
            changes.extend([subject] * is_change(subject))
            if len(changes) >= nth:
                raise PowerCut
            return await request(client, subject, *rest, **options)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(requests, "request", failing)
            try:
                fleetlog(*arguments)
            except PowerCut:
                return True
        return False

    return run
