"""What somebody really said in a turn.

Clients and hooks, ours too, put text into the user's turn that nobody said. Remembering it would feed the
memory its own output. They mark it with tags, and each release has new ones, so it is known by its shape.
"""

import re
from typing import Literal

Role = Literal["user", "assistant"]
ROLES: tuple[Role, ...] = ("user", "assistant")

OUR_TAG = "fleetlog-context"
# Some clients pass this on as the user's words, so it says nothing that another agent wrote.
MESSAGE_WAITS = "A message waits for you in fleetlog. Read it with get_inbox before you stop."

ALWAYS_INJECTED = (OUR_TAG, "system-reminder", "system_reminder", "hook_context")
INJECTED_OPENINGS = ("# AGENTS.md instructions for", "[Request interrupted by user", "Stop hook feedback:")
FENCE_OR_TAG = re.compile(r"^[ \t]*```|<(?P<name>[A-Za-z][\w:-]{0,63})(?:\s[^<>]{0,1000})?>", re.MULTILINE)
LINE_END = re.compile(r"[ \t\r]*(?:\n|\Z|(?=<))")


def spoken(text: str, role: Role) -> str:
    text = _without_elements(text.replace(MESSAGE_WAITS, ""), role).strip()
    return "" if text.startswith(INJECTED_OPENINGS) else text


def _without_elements(text: str, role: Role) -> str:
    kept: list[str] = []
    kept_to = place = 0
    unclosed: set[str] = set()  # Or a text of many such tags would be searched to its end for each.
    while found := FENCE_OR_TAG.search(text, place):
        name, place = found["name"], found.end()
        closing = f"</{name}>" if name else "```"
        end = -1 if closing in unclosed else text.find(closing, place)
        if end < 0:
            unclosed.add(closing)
        else:
            end += len(closing)
        if not name:
            place = max(place, end)  # Code is quoted, whatever tags it has.
            continue
        before = text[max(kept_to, found.start() - 80) : found.start()].rstrip(" \t")
        opens_line = not before or before.endswith("\n")
        if end < 0:
            # It was cut short. One in mid-sentence is only being talked about.
            is_injected, end = opens_line and name in ALWAYS_INJECTED, len(text)
        else:
            is_injected = _is_injected(name, role, opens_line, bool(LINE_END.match(text, end)))
        if is_injected:
            kept.append(text[kept_to : found.start()])
            kept_to = place = end
    return "".join([*kept, text[kept_to:]])


def _is_injected(name: str, role: Role, opens_line: bool, ends_line: bool) -> bool:
    if name in ALWAYS_INJECTED:
        return True
    is_compound = "-" in name or "_" in name  # As the clients' tags mostly are, and HTML's are not.
    return role == "user" and ((opens_line or ends_line) if is_compound else (opens_line and ends_line))
