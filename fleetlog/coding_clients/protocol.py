"""The block that `fleetlog connect` keeps in an instruction file such as `CLAUDE.md`."""

import re

from fleetlog.formats.text import newline_of

START, END = "<!-- fleetlog:start -->", "<!-- fleetlog:end -->"
PROTOCOL = f"""{START}
## Shared memory (fleetlog)

Other agents work on this project, and share the `fleetlog` MCP server with you.

- Unless a hook says you are briefed, start with `get_context` (query: your task), `get_delta`, `get_inbox`.
- Follow the rules. Other memories are dated hints: check them against the code, and cite them by `[id]`.
- Before you decide or investigate, ask `brain_recall`.
- `remember` corrections, decisions with their reasons, and facts that were hard to find. Never credentials.
- `claim_topic` before work that two agents must not do at once, and `release_topic` after it.
- If you stop with work unfinished, `leave_handoff`.
- Pass `agent_id` only if the connection has not named you. Here it has.
{END}"""


def add_protocol(text: str) -> str:
    newline = newline_of(text)
    block = PROTOCOL.replace("\n", newline)
    if span := _protocol_span(text):
        return text[: span[0]] + block + text[span[1] :]
    if not text:
        return block + newline
    return f"{text}{newline}{block}{newline}" if text.endswith("\n") else f"{text}{newline * 2}{block}"


def remove_protocol(text: str) -> str:
    if not (span := _protocol_span(text)):
        return text
    newline = newline_of(text)
    before, after = text[: span[0]].removesuffix(newline), text[span[1] :]
    return before + after.removeprefix(newline) if after else before.removesuffix(newline)


def blank_protocol(text: str) -> str:
    """For readers of memory: the block is about fleetlog, not the project. Line numbers stay as they are."""
    return re.sub(f"(?ms)^{START}.*?{END}", lambda block: "\n" * block[0].count("\n"), text)


def _protocol_span(text: str) -> tuple[int, int] | None:
    start, end = (re.search(rf"^{mark}(?=[ \t\r]*$)", text, re.MULTILINE) for mark in (START, END))
    if start and end and start.start() < end.start():
        return start.start(), end.end()
    if start or end:
        raise ValueError(f"{START} and {END} do not pair up")
    return None
