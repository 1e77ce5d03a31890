"""One thing that needs a person."""

from datetime import datetime
from typing import Literal, get_args

from mcp_gateway.core.results import Result

# In the order in which they are listed.
Kind = Literal[
    "approval",
    "question",
    "failed_run",
    "stuck_run",
    "failed_task",
    "blocked_task",
    "idle_holder",
    "untaken_work",
    "rule_change",
]
KINDS: tuple[Kind, ...] = get_args(Kind)

NAMED = 3


class Concern(Result, frozen=True, kw_only=True):
    key: str
    kind: Kind
    workspace: str
    summary: str
    since: datetime
    advice: str  # A command that deals with it, or shows more.
    subject: str | None = None  # The memory, message, run or task.
    agent: str | None = None
    text: str | None = None  # What an agent wrote: its question, proposal or last comment.
    task_ids: tuple[str, ...] = ()
    ballot_n: int | None = None
    dismissible: bool = True
    arose_at: datetime | None = None  # Given for `dated`.
