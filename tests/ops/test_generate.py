import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from mcp_gateway.catalog import TOOLS
from mcp_gateway.core.arguments import Command
from mcp_gateway.core.results import Result
from mcp_gateway.pipeline.operation import Operation
from ops.client_code.files import FOLDER, client_files
from ops.generate import generated_files


def test_the_generated_files_are_current():
    stale = [path.name for path, text in generated_files().items() if path.read_text("utf-8") != text]
    assert stale == [], "Run `python -m ops.generate`."


class Stop(Struct, frozen=True):
    place: str
    at: datetime | None = None


class PlanTrip(Command, frozen=True, kw_only=True):
    """Plan a "trip" through C:\\new, and end on a "quote\""""

    goal: str
    where: str | None = None
    results: tuple[str, ...] = ()
    stops: tuple[Stop, ...] = ()
    pace: Literal["slow", "fast"] = "slow"


class Task(Result, frozen=True):
    """It has the name of a released type."""

    sender: str = field(name="from")
    parts: "tuple[Task, ...]" = ()


class Trip(Result, frozen=True):
    start: datetime = field(name="from")
    first: Task | None
    note: str | None = None


class NotifyUrgently(TOOLS["notify"].input, frozen=True, kw_only=True):
    urgent: bool = False


class Delivered(TOOLS["notify"].result, frozen=True, kw_only=True):
    readers: int


USERS_CODE = """
from typing import assert_type

from fleetlog import AsyncClient, Client

def use(fleet: Client) -> None:
    trip = fleet.plan_trip("Rome", where="south", results=["a"], stops=["Pisa", {"place": "b", "at": "2h"}])
    assert_type((trip["from"], trip["note"], trip["workspace"]), tuple[str, str, str])
    if first := trip["first"]:
        assert_type(first["from"], str)
    assert_type(fleet.notify("ana", "Hello", urgent=True)["readers"], int)
    assert_type(fleet.get_tasks()["tasks"][0]["title"], str)

async def use_async(fleet: AsyncClient) -> None:
    assert_type((await fleet.plan_trip("Rome", workspace="shop"))["from"], str)

assert "C:\\\\new" in str(Client.plan_trip.__doc__)
"""


def test_a_new_tool_argument_or_result_field_needs_only_the_command(tmp_path):
    tools = {
        "plan_trip": Operation("plan_trip", PlanTrip, Trip, None, scope="write", group="work"),
        **TOOLS,
        "notify": replace(TOOLS["notify"], input=NotifyUrgently, result=Delivered),
    }
    shutil.copytree(FOLDER.parent, tmp_path / "fleetlog", ignore=shutil.ignore_patterns("__pycache__"))
    for path, text in client_files(tools).items():
        (tmp_path / "fleetlog" / "client" / path.name).write_text(text, encoding="utf-8")
    (tmp_path / "use.py").write_text(USERS_CODE)
    for command in (["use.py"], ["-m", "mypy", "--strict", "use.py"]):
        run = subprocess.run([sys.executable, *command], cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr
