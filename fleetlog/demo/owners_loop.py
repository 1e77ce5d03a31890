"""The owner's part of the demo. It runs the real commands, and shows what they print."""

import os
import shlex
import site
import subprocess
from collections.abc import Iterator

from fleetlog.demo.setting import STOP_SECONDS, Stage
from fleetlog.errors import FleetlogError
from fleetlog.host.background import python_module

WORKFLOW = "hotfix"
NODES = (
    {"id": "fix", "task": "Round the total once"},
    {"id": "test", "task": "Test the rounding", "deps": ["fix"]},
    {"id": "notes", "task": "Write the release note", "deps": ["test"]},
)
# It stands in for a coding client. Its arguments are the command that runs fleetlog.
AGENT = """
case $FLEETLOG_TASK in
*.fix) echo 'def total(lines): return round(sum(lines))' > src/total.py; echo 'Sums first, then rounds.';;
*.test) grep -q 'An earlier attempt' || { echo 'TimeoutError: the test database did not answer'; exit 1; }
    cp src/total.py test_total.py; echo 'assert total([0.4, 0.4]) == 1' >> test_total.py; echo '1 passed';;
*) echo 'Totals no longer lose a cent.' > NOTES.md; echo 'In NOTES.md.'
    "$@" inbox send owner 'Shall we tell the customers who lost a cent?' > /dev/null;;
esac
"""
WORK = ("work", "--workflow", WORKFLOW, "--worktree", "--commit", "--until-idle", "--")
COMMAND_SECONDS = 120
REPORT_LINES = 17


def owners_loop(stage: Stage) -> Iterator[str]:
    """Yields each command with its output."""
    planner = stage.agent("planner")
    if os.name != "posix":
        yield "  The scene with `fleetlog work` is skipped, since that does not run on Windows."
        return
    if planner.token and planner.call("await_work", peek=True)["scope"] == "admin":
        yield "  The scene with `fleetlog work` is skipped, since that refuses an admin's token."
        return
    planner.call("create_workflow_dag", name=WORKFLOW, nodes=NODES)
    yield f"  planner   starts the workflow {WORKFLOW!r}, and leaves it to a worker"
    yield _work(stage)
    yield _shown(stage, "status")
    for concern in planner.call("get_status", peek=True)["items"]:
        if (concern["kind"], concern["workspace"]) == ("failed_run", stage.workspace):
            yield _shown(
                stage, "tasks", "update", concern["task_ids"][0], "--status", "pending", "--takeover"
            )
            yield _work(stage)
    yield _shown(stage, "status")
    yield _shown(stage, "report", lines_max=REPORT_LINES) + "\n"


def _work(stage: Stage) -> str:
    output = _output(stage, *WORK, "sh", "-c", AGENT, "agent", *python_module("fleetlog"))
    return _transcript(f"{shlex.join(WORK)} SCRIPTED-AGENT", output)


def _shown(stage: Stage, *arguments: str, lines_max: int | None = None) -> str:
    return _transcript(shlex.join(arguments), _output(stage, *arguments)[:lines_max])


def _transcript(command: str, output: list[str]) -> str:
    return "\n".join([f"\n  $ fleetlog {command}", *(f"    {line}" for line in output if line)])


def _output(stage: Stage, *arguments: str) -> list[str]:
    with subprocess.Popen(
        python_module("fleetlog", *arguments),
        cwd=stage.repository,
        env=_variables(stage),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as child:
        try:
            return child.communicate(timeout=COMMAND_SECONDS)[0].decode(errors="replace").splitlines()
        except subprocess.TimeoutExpired:
            raise FleetlogError(f"The demo's `fleetlog {arguments[0]}` did not finish.") from None
        finally:
            child.terminate()  # A worker then hands its task back, while the gateway is still there.
            try:
                child.wait(STOP_SECONDS)
            finally:
                child.kill()


def _variables(stage: Stage) -> dict[str, str]:
    """With a home in the demo's folder, worktrees go with it, and the user's git settings do not apply."""
    own = {name: value for name, value in os.environ.items() if not name.startswith(("FLEETLOG_", "GIT_"))}
    reach = stage.agent("planner").environment()
    del reach["FLEETLOG_AGENT"]
    git = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    return own | reach | git | {"HOME": str(stage.repository.parent), "PYTHONUSERBASE": site.getuserbase()}
