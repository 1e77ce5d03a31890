# Generated from the operation table by `python -m ops.generate`. Do not edit.
"""What any call may be given. The workspace and the agent stand in for the client's own."""

from datetime import date
from typing import TypedDict

When = date | str | float
"""A datetime, a date, ISO 8601 text, Unix seconds, or an age such as `14d`."""


class Where(TypedDict, total=False):
    workspace: str
    agent_id: str
    request_id: str
    max_tokens: int
    peek: bool


class WhereWithoutAgentId(TypedDict, total=False):
    workspace: str
    request_id: str
    max_tokens: int
    peek: bool
