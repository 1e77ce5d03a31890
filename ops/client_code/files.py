"""The client's generated files, formatted as the rest of the code is."""

import subprocess
import sys
from pathlib import Path

from mcp_gateway.pipeline.operation import OperationTable
from ops.client_code.methods import method, shared_type
from ops.client_code.shapes import Shapes

FOLDER = Path(__file__).resolve().parents[2] / "fleetlog" / "client"
NOTICE = "# Generated from the operation table by `python -m ops.generate`. Do not edit.\n"

RESULTS = '''\
"""The shapes of arguments and results. They are plain dictionaries, and times are RFC 3339 text in UTC."""

from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypedDict

from fleetlog.client.arguments import When
from fleetlog.connection import Json

{definitions}
'''

ARGUMENTS = '''\
"""What any call may be given. The workspace and the agent stand in for the client's own."""

from datetime import date
from typing import TypedDict

from fleetlog.connection import Json

When = date | str | float
"""A datetime, a date, ISO 8601 text, Unix seconds, or an age such as `14d`."""

{definitions}
'''

TOOLS = '''\
# `call` returns plain JSON, and each method's return type says which keys that has.
# mypy: disable-error-code="return-value"
"""One {kind} for each tool."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, Unpack

from fleetlog.client import results
from fleetlog.client.arguments import When, {shared}
from fleetlog.connection import Json

class {name}(ABC):
    @abstractmethod
    {define} call(self, operation: str, /, **arguments: Any) -> Json: ...

{methods}
'''


def client_files(tools: OperationTable) -> dict[Path, str]:
    shapes = Shapes(tools)
    shared = dict(shared_type(tool, shapes) for tool in tools.values())

    def methods(name: str, *, is_async: bool) -> str:
        return TOOLS.format(
            name=name,
            kind="coroutine" if is_async else "method",
            define="async def" if is_async else "def",
            shared=", ".join(shared),
            methods="\n".join(method(tool, shapes, is_async=is_async) for tool in tools.values()),
        )

    sources = {
        "tools.py": methods("Tools", is_async=False),
        "async_tools.py": methods("AsyncTools", is_async=True),
        "arguments.py": ARGUMENTS.format(definitions="\n".join(shared.values())),
        # Last, because writing the methods is what gathers the definitions.
        "results.py": RESULTS.format(definitions="\n".join(shapes.definitions)),
    }
    return {FOLDER / name: _tidied(NOTICE + source, FOLDER / name) for name, source in sources.items()}


def _tidied(source: str, path: Path) -> str:
    """Without the imports that it does not use, and formatted."""
    for step in (["check", "--fix-only", "--select", "I,F401"], ["format"]):
        command = [sys.executable, "-m", "ruff", *step, "--quiet", "--stdin-filename", str(path)]
        source = subprocess.check_output(command, input=source, encoding="utf-8", cwd=FOLDER.parents[1])
    return source
