"""An operation, declared once. Its MCP tool, its route, its OpenAPI entry and its page all come from this."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from types import UnionType
from typing import Any, Literal, get_args

from eventlog.events.tokens import Scope
from mcp_gateway.core.arguments import Arguments, Command
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import Refusal, did_you_mean
from mcp_gateway.core.results import Result
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import Home

Group = Literal["memory", "coordination", "work", "knowledge", "audit"]
Handler = Callable[[Call, Any], Awaitable[Result]]


@dataclass(frozen=True)
class Operation:
    name: str
    input: type[Arguments]
    result: type[Result] | UnionType
    handler: Handler
    _: KW_ONLY
    scope: Scope
    group: Group | None = None  # With no group, the operation is served on /api alone.
    home: Home | None = None
    destructive: bool = False
    masks_secrets: bool = False
    searches: bool = False  # By its `query`, whose vector is then started at once.
    # Not tied to a workspace. With scope admin, the caller must be an admin of every workspace.
    whole_gateway: bool = False

    @property
    def results(self) -> tuple[Any, ...]:
        """Some tools answer in another shape when an argument is left out."""
        return get_args(self.result) or (self.result,)

    @property
    def writes(self) -> bool:
        """The scope does not tell, since some of an admin's operations only read."""
        return issubclass(self.input, Command)

    @property
    def description(self) -> str:
        return " ".join(inspect.cleandoc(self.input.__doc__ or "").split())


OperationTable = Mapping[str, Operation]


def tools_among(operations: OperationTable) -> OperationTable:
    return {name: operation for name, operation in operations.items() if operation.group}


def find(name: str, among: OperationTable) -> Operation:
    if name not in among:
        raise Refusal("not_found", f"There is no tool {name[:64]!r}.{did_you_mean(name[:64], among)}")
    return among[name]


def write(rule: Callable[[Draft, Any], Result], *, embed: bool = False) -> Handler:
    """The handler of an operation that is one rule and nothing else."""
    return lambda call, command: call.write(rule, command, embed=embed)
