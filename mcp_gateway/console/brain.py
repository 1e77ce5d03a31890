"""The project brain's commands, run for the console as child processes that call back as the caller.

The repository is the one that `serve --repo` named for the workspace: no path comes from a browser.
"""

import asyncio
import contextlib
import os
import sys
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from mcp_gateway.core.arguments import Arguments, Command, Id, one_line
from mcp_gateway.core.records import require_memory
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.results import Result, snippet
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from projections.folds.agents import ANONYMOUS

RUN_SECONDS_MAX = 3600
ASK_SECONDS_MAX = 180
ASKS_AT_ONCE = 2
LINE_BYTES_MAX = 1024 * 1024

Action = Literal["build", "refresh", "check", "verify"]


class RunBrain(Command, frozen=True, kw_only=True):
    """Start `fleetlog brain ACTION` in the gateway's repository. `watch_workspace` tells how it goes."""

    action: Action
    id: Id | None = None


class AskBrain(Arguments, frozen=True, kw_only=True):
    """Answer as `fleetlog ask` does. Only an admin's question goes to the gateway's language model."""

    question: Annotated[str, Meta(max_length=2000, extra={"clean": one_line})]


class BrainRun(Struct):
    action: Action
    id: str | None
    started_at: datetime
    is_running: bool = True
    progress: str = ""
    result: dict[str, Any] | None = None
    error: str | None = None

    @property
    def mark(self) -> int:
        return hash((self.started_at, self.is_running, self.progress))


class BrainAnswer(Result, frozen=True):
    answer: str
    known: bool
    citations: list[dict[str, Any]]


class CommandFailed(Exception):
    """The message says why: usually the command's last line on standard error."""


RUNS: dict[str, BrainRun] = {}  # Each workspace's latest run. A process holds one gateway.
_tasks: set[asyncio.Task[None]] = set()
_asking = asyncio.Semaphore(ASKS_AT_ONCE)


async def run_brain(call: Call, command: RunBrain) -> Result:
    root = call.gateway.options.repositories.get(call.workspace_name)
    if root is None:
        raise Refusal(
            "not_found",
            f"This gateway has no repository for {call.workspace_name!r}. "
            f"Run `fleetlog brain {command.action}` in it, or start the gateway with --repo.",
        )
    if (last := RUNS.get(call.workspace_name)) and last.is_running:
        raise Refusal("conflict", f"`brain {last.action}` is still running. Wait for it to end.")
    if (command.action == "verify") != bool(command.id):
        raise Refusal("invalid", "`verify` needs a decision's `id`, and the other actions take none.")
    subject = [require_memory(call.state, command.id).id] if command.id else []
    RUNS[call.workspace_name] = run = BrainRun(command.action, command.id, call.now)
    arguments = ["brain", command.action, "--json", f"--repo={root}", *(["--", *subject] if subject else [])]
    _tasks.add(task := asyncio.create_task(_carry_out(call, run, arguments)))
    task.add_done_callback(_tasks.discard)
    return Result()


async def _carry_out(call: Call, run: BrainRun, arguments: list[str]) -> None:
    try:
        run.result = await _fleetlog(
            call, arguments, RUN_SECONDS_MAX, lambda line: setattr(run, "progress", line)
        )
    except CommandFailed as failure:
        run.error = str(failure)
    finally:
        run.is_running = False


async def ask_brain(call: Call, command: AskBrain) -> BrainAnswer:
    if _asking.locked():
        raise Refusal("unavailable", "The gateway is answering other questions. Ask again in a moment.")
    provider = [] if call.grant.includes("admin") else ["--provider=none"]
    try:
        async with _asking:
            reply = await _fleetlog(
                call, ["ask", "--json", "--peek", *provider, "--", command.question], ASK_SECONDS_MAX
            )
    except CommandFailed as failure:
        raise Refusal("unavailable", str(failure)) from None
    for warning in reply["warnings"]:
        call.warn(warning)
    return BrainAnswer(reply["answer"], reply["known"], reply["citations"])


async def _fleetlog(
    call: Call, arguments: list[str], seconds_max: float, progress: Callable[[str], None] = lambda _: None
) -> dict[str, Any]:
    """What a command prints as JSON. Raises `CommandFailed`."""
    caller = {
        "FLEETLOG_URL": call.gateway.url,
        "FLEETLOG_WORKSPACE": call.workspace_name,
        "FLEETLOG_AGENT": "" if call.agent == ANONYMOUS else call.agent,
        "FLEETLOG_PERSON": "true" if call.is_person else "",
        "FLEETLOG_TOKEN": call.origin.token or "",
    }
    try:
        child = await asyncio.create_subprocess_exec(
            # -P, so that a file in the gateway's folder is never imported in place of ours.
            *(sys.executable, "-P", "-m", "fleetlog", *arguments),
            env=os.environ | caller | {"PYTHONIOENCODING": "utf-8"},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            limit=LINE_BYTES_MAX,
        )
    except OSError as error:
        raise CommandFailed(f"The gateway could not start `fleetlog {arguments[0]}`: {error}.") from None
    assert child.stdout and child.stderr
    output, last_words = asyncio.create_task(child.stdout.read()), "The command ended without a word."
    try:
        async with asyncio.timeout(seconds_max):
            async for line in child.stderr:
                progress(last_words := snippet(line.decode(errors="replace"), 1000) or last_words)
            if await child.wait():
                raise CommandFailed(last_words.removeprefix("fleetlog: "))
            return msgspec.json.decode(await output, type=dict[str, Any])
    except TimeoutError:
        raise CommandFailed(
            f"It was stopped after {seconds_max / 60:g} minutes. Run it in a terminal."
        ) from None
    finally:
        output.cancel()
        with contextlib.suppress(ProcessLookupError):
            child.kill()


OPERATIONS = [
    Operation("run_brain", RunBrain, Result, run_brain, scope="admin"),
    Operation("ask_brain", AskBrain, BrainAnswer, ask_brain, scope="read"),
]
