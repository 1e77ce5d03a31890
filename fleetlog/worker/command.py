"""The user's command, as it runs for one attempt."""

import subprocess
import tempfile
import threading
from pathlib import Path

from fleetlog.worker.guard import Guard
from fleetlog.worker.options import Options
from fleetlog.worker.output import Tail, relay
from fleetlog.worker.stopping import stop_all

DRAIN_SECONDS = 1  # A daemon that the command started may keep the pipes open for good.


class Command:
    def __init__(
        self,
        options: Options,
        brief: str,
        guard: Guard,
        *,
        folder: Path,
        variables: dict[str, str],
        tail: Tail,
        label: str,
    ) -> None:
        # A file and no pipe, so that a command that never reads it holds nothing up.
        with tempfile.TemporaryFile() as given:
            given.write(brief.encode(errors="replace"))
            given.seek(0)
            self._process = subprocess.Popen(
                options.command,
                executable=options.program,
                cwd=folder,
                env=variables,
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
                preexec_fn=guard.tell_own_pid,
            )
        self.answer = Tail()  # Clients print their last words on standard output, and the rest beside it.
        streams = ((self._process.stdout, [tail, self.answer], 1), (self._process.stderr, [tail], 2))
        self._relays = [
            threading.Thread(
                target=relay, args=(pipe, tails), kwargs={"shown_on": file, "label": label}, daemon=True
            )
            for pipe, tails, file in streams
        ]
        for thread in self._relays:
            thread.start()

    def status(self) -> int | None:
        """None while it runs, and a signal's number negated."""
        return self._process.poll()

    def finish(self) -> None:
        """Stop it, or whatever it has left running, and read the rest of its output."""
        stop_all(self._process.pid)
        self._process.poll()
        for thread in self._relays:
            thread.join(DRAIN_SECONDS)
