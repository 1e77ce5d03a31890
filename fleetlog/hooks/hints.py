"""Fetches hints, and remembers which a conversation holds, since a gateway forgets that when it restarts."""

import re
from functools import partial

from fleetlog.coding_clients.speech import spoken
from fleetlog.hooks import journal, silence
from fleetlog.hooks.agent import HookedAgent
from fleetlog.hooks.payload import HookCall
from fleetlog.host.conversations import call_if_known
from fleetlog.host.paths import EVERYTHING
from fleetlog.host.state import digest, read_note, write_note

CHARACTERS_MAX = 2_000
PROMPT_CHARACTERS_MAX = 8_000
IDS_MAX = 500  # Of those given, and again of those written.
LISTED_ID = re.compile(r"^- \[([^\s\]]{1,128})\]", re.MULTILINE)


def begin_context(hook: HookCall, agent: HookedAgent, opening: str) -> None:
    """A context holds what its opening text lists. A resumed one also holds what it held before."""
    key = _given_key(hook, agent)
    is_new = hook.moment in ("start", "subagent") and hook.cause != "resume"
    before = [] if is_new else read_note(*key).get("ids", [])
    write_note(*key, ids=list(dict.fromkeys([*before, *LISTED_ID.findall(opening)]))[-IDS_MAX:])


def fetch(hook: HookCall, agent: HookedAgent, paths: list[str]) -> str:
    """The hints for the hook's prompt, or for the files that its tool reads or edits."""
    prompt = spoken(hook.prompt, "user")[:PROMPT_CHARACTERS_MAX] if hook.moment == "prompt" else ""
    files = [path for path in paths if path != EVERYTHING and not path.endswith("/")]
    if not (prompt or files):
        return ""
    key = _given_key(hook, agent)
    given = read_note(*key).get("ids", [])
    written = read_note(*journal.written_key(hook.client, agent.session)).get("ids", [])
    hints = call_if_known(
        partial(silence.call_briefly, agent.gateway),
        "get_hints",
        prompt=prompt.encode(errors="replace").decode(),
        files=files,
        held=[*given, *written[-IDS_MAX:]],
        conversation=digest(agent.context),
    )
    if hints.get("ids"):
        write_note(*key, ids=[*given, *hints["ids"]][-IDS_MAX:])
    return str(hints.get("text", ""))


def _given_key(hook: HookCall, agent: HookedAgent) -> tuple[object, ...]:
    return "given", hook.client, agent.context, agent.gateway.workspace
