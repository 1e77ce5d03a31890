"""How long a coding client waits for a hook, from the start of its process to the exit."""

import json
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from fleetlog.coding_clients.command_line import program
from fleetlog.host.seat import STATE_FOLDER
from ops.bench.corpus import BenchError
from ops.bench.processes import WORKSPACE, environment, gateway
from ops.bench.report import Report
from ops.bench.setting import Setting, ingest
from ops.bench.stats import Timings

RUNS = 40
MEMORIES = 300
PAUSE_SECONDS = 0.5  # A model thinks between hooks, while what the last one began in the background finishes.
LEAVING_SECONDS = 60
EDIT = {"tool_name": "Edit", "tool_input": {"file_path": "cart.py"}}
HOOKS: list[
    tuple[str, Mapping[str, object], bool]
] = [  # Its name, its payload, and whether it has something to say.
    ("A hook with nothing to say, after a tool", {"hook_event_name": "PostToolUse", **EDIT}, False),
    ("The same before an edit, which it posts", {"hook_event_name": "PreToolUse", **EDIT}, False),
    ("The same after a turn", {"hook_event_name": "Stop", "last_assistant_message": "Added it."}, False),
    ("A start hook, after compaction", {"hook_event_name": "SessionStart", "source": "compact"}, True),
]
FIRST = {"hook_event_name": "SessionStart", "source": "startup"}


async def hooks(setting: Setting, report: Report) -> None:
    home, runs = setting.scratch("home"), setting.scaled(RUNS)
    subprocess.run(["git", "init", "-q", home / "shop"], check=True)
    bare = Timings([_timed([sys.executable, "-c", "import re"], environment())[0] for _ in range(runs)])
    report.add("Python starting and leaving, as under any command", str(bare))
    async with gateway(setting.scratch("fleetlog"), "--model", "none") as server:
        await ingest(server, [f"Kite {number} is in stock." for number in range(setting.scaled(MEMORIES))])
        client = Client(home, f"http://127.0.0.1:{server.port}")
        firsts = []
        for _ in range(setting.scaled(RUNS // 4)):
            firsts.append(client.run(FIRST, speaks=True))
            client.leave()
        client.run(FIRST, speaks=True)
        for name, payload, speaks in HOOKS:
            timings = Timings([client.run(payload, speaks=speaks) for _ in range(runs)])
            if speaks:
                report.add(name, str(timings))
            else:
                report.add(name, str(timings), "50 ms", timings.median < 50)
        client.leave()
    report.add("A client's first hook, which starts its watcher", str(Timings(firsts)))


class Client:
    """This process stands for Claude Code, and runs the command that `connect` would write."""

    def __init__(self, home: Path, url: str) -> None:
        self._home, self._command = (
            home,
            [*program(), "hook", "claude", "--url", url, "--workspace", WORKSPACE],
        )
        self._variables = environment({"HOME": str(home)})

    def run(self, fields: Mapping[str, object], *, speaks: bool) -> float:
        """In milliseconds."""
        payload = json.dumps({"session_id": "one", "cwd": str(self._home / "shop"), **fields}).encode()
        milliseconds, ran = _timed(self._command, self._variables, payload)
        # A hook that fails is silent too, and may be quick.
        log = self._home.joinpath(*STATE_FOLDER, "hooks.log").read_text()
        if log or ran.stderr or (b"You are" in ran.stdout) != speaks:
            raise BenchError(f"A hook went wrong: {log or ran.stderr or ran.stdout!r}")
        return milliseconds

    def leave(self) -> None:
        """End the conversation, and wait for its watcher to go."""
        self.run({"hook_event_name": "SessionEnd"}, speaks=False)
        deadline = time.monotonic() + LEAVING_SECONDS
        while any(self._home.joinpath(*STATE_FOLDER).glob("notes/watcher-*.json")):
            if time.monotonic() > deadline:
                raise BenchError("The watcher did not leave after its last conversation.")
            time.sleep(PAUSE_SECONDS / 10)


def _timed(
    command: list[str], variables: Mapping[str, str], payload: bytes = b""
) -> tuple[float, subprocess.CompletedProcess[bytes]]:
    time.sleep(PAUSE_SECONDS)
    started = time.perf_counter()
    ran = subprocess.run(command, input=payload, env=variables, capture_output=True, check=True)
    return (time.perf_counter() - started) * 1000, ran
