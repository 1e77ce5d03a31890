"""What a starting agent is told: the rules, then the introduction, within its client's cap."""

from fleetlog.connection import Json
from fleetlog.connection.call import is_passing
from fleetlog.errors import FleetlogError, Refused
from fleetlog.formats.text import one_line

GATEWAY_DOWN = (
    "fleetlog's gateway did not answer, so you have not been given this project's rules. "
    "Call get_context before you start work."
)
NO_TOKEN = (
    "fleetlog's gateway needs a token, and this client's hooks have none, so you have not been given this "
    "project's rules. Call get_context before you start work, and tell the user to set FLEETLOG_TOKEN in the "
    "client's environment."
)
# The protocol block and the MCP instructions spare these calls only to an agent that is "briefed".
BRIEFED = "You are briefed, so skip the opening get_context, get_delta and get_inbox. News will come to you."
TOO_MANY_RULES = (
    "The rules are too long to give here. Call get_context now, before any work, to read them all:"
)


def without_rules(error: FleetlogError, *, has_token: bool) -> str:
    """Why a starting agent gets no rules, and what it should do."""
    if not isinstance(error, Refused) or is_passing(error):
        return GATEWAY_DOWN
    if error.code == "forbidden" and not has_token:
        return NO_TOKEN
    return (
        f"fleetlog's gateway refused this client's hook ({one_line(str(error), 300)}), so you have not been "
        "given this project's rules. Call get_context before you start work, and tell the user."
    )


def opening_text(given: Json, agent: str | None, bytes_max: int) -> str:
    """`given` is the result of `get_introduction`."""
    name = f"You are {agent}, in" if agent else "You are in"
    greeting = f"{name} the fleetlog workspace {given['workspace']}."
    pack = given["pack"] if given["settings"]["context_pack"] else ""
    rules = [*given["rules"], *given["profile"]]

    def with_rules(section: str, background: str, *, is_whole: bool = True) -> str:
        opening = f"{greeting} {BRIEFED}" if is_whole else greeting
        return "\n\n".join(filter(None, [opening, section, background]))

    background = "\n\n".join(filter(None, [given.get("own_work"), given["introduction"], pack]))
    whole = "\n".join(["Rules and standing preferences:", *map(_whole, rules)]) if rules else ""
    if _size(with_rules(whole, background)) <= bytes_max:
        return with_rules(whole, background)

    # Only in a script of wide characters, or with many stale decisions, does the background need cutting.
    background = _cut(background, bytes_max * 2 // 3)
    if _size(with_rules(whole, background)) <= bytes_max:
        return with_rules(whole, background)
    titles = "\n".join([TOO_MANY_RULES, *(f"- [{rule['id']}] {one_line(rule['title'])}" for rule in rules)])
    room = bytes_max - _size(with_rules("-", background, is_whole=False))
    return with_rules(_cut(titles, room), background, is_whole=False)


def _whole(rule: Json) -> str:
    title, content = rule["title"], rule["content"]
    return f"- [{rule['id']}] {content if title.rstrip('….') in content else f'{title}: {content}'}"


def _size(text: str) -> int:
    return len(text.encode())


def _cut(text: str, bytes_max: int) -> str:
    more = "\n(and more)"
    if _size(text) <= bytes_max:
        return text
    kept = text.encode()[: bytes_max - len(more)].decode(errors="ignore")
    return (kept.rpartition("\n")[0] or kept) + more
