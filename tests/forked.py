"""Runs a fleetlog command in a fork of a process that has already imported the gateway.

Importing is about half of a gateway's start, and the tests start hundreds.
"""

import atexit
import multiprocessing
import os
import subprocess
import sys

# None of these reads a setting when it is imported.
MODULES = ["fleetlog.cli", "mcp_gateway.serve", "mcp_gateway.web.app", "uvicorn", "uvloop"]

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(MODULES)


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, output_file):
        output_file.write_text("")
        self._process = _FORKS.Process(
            target=_run, args=(arguments, output_file, dict(os.environ)), daemon=True
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, seconds):
        self._process.join(seconds)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("fleetlog", seconds)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self._process.kill()


def _run(arguments, output_file, variables):
    os.environ.clear()
    os.environ.update(variables)
    with output_file.open("w") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())

    from fleetlog.cli import main

    status = main(arguments)
    atexit._run_exitfuncs()  # A forked process would end without them.
    sys.exit(status)
