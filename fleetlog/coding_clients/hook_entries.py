"""The entries by which a client runs `fleetlog hook`: one for each of its events, among the user's own."""

from collections.abc import Iterator
from typing import NamedTuple

from fleetlog.coding_clients import CLIENTS
from fleetlog.coding_clients.command_line import OUR_HOOK
from fleetlog.coding_clients.documents import opened, shaped, unless_bare
from fleetlog.coding_clients.server_entry import GEMINI_SECRETS
from fleetlog.connection import Json, as_object
from fleetlog.formats import jsonc

TIMEOUT_SECONDS = 10
CODEX_END_SECONDS = 3  # The most that Codex allows.
WITHOUT_GROUPS = ("cursor", "vscode", "copilot")  # The others list groups, each with a matcher and handlers.
VERSIONED = ("cursor", "copilot")


class OurHook(NamedTuple):
    event: str
    position: int  # Of its entry, in the event's list.
    entry: Json
    place_in_group: int | None

    @property
    def handler(self) -> Json:
        return self.entry if self.place_in_group is None else self.entry["hooks"][self.place_in_group]

    @property
    def shares_group(self) -> bool:
        return self.place_in_group is not None and len(self.entry["hooks"]) > 1

    @property
    def path(self) -> list[str | int]:
        """Of all that is ours alone: the whole entry, or only the handler in a group that has others."""
        if self.place_in_group is not None and self.shares_group:
            return ["hooks", self.event, self.position, "hooks", self.place_in_group]
        return ["hooks", self.event, self.position]


def hook_line(text: str) -> str | None:
    """The command line of our hooks, if there are any."""
    return next((str(hook.handler["command"]) for hook in _our_hooks(text)), None)


def set_hooks(name: str, text: str, line: str) -> str:
    document, settings = opened(text)
    if name in VERSIONED and "version" not in settings:
        document = jsonc.put(document, ["version"], 1)
    events = CLIENTS[name].events
    for event in events:
        document = _set_hook(name, document, event, line)
    for hook in reversed(list(_our_hooks(document))):
        if hook.event not in events:
            document = jsonc.drop(document, hook.path)
    return document


def remove_hooks(text: str) -> str:
    if not hook_line(text):
        return text
    while ours := list(_our_hooks(text)):
        text = jsonc.drop(text, ours[-1].path)
    return unless_bare(text)


def _set_hook(name: str, document: str, event: str, line: str) -> str:
    while len(ours := [hook for hook in _our_hooks(document) if hook.event == event]) > 1:
        document = jsonc.drop(document, ours[-1].path)
    # What the user set on our handler, such as a longer timeout, stays.
    handler = _handler(name, event, line) | (ours[0].handler if ours else {}) | {"command": line}
    handler.pop("matcher", None)
    matcher = CLIENTS[name].matcher(event)
    if ours and ours[0].shares_group:
        if ours[0].entry.get("matcher", "") == (matcher or ""):
            return jsonc.put(document, ours[0].path, handler)
        document, ours = jsonc.drop(document, ours[0].path), []  # That matcher is the other handlers' too.
    entry = handler if name in WITHOUT_GROUPS else {"hooks": [handler]}
    listed = shaped(
        shaped(jsonc.loads(document).get("hooks", {}), dict, "hooks").get(event, []), list, f"hooks.{event}"
    )
    path: jsonc.Path = ours[0].path if ours else ["hooks", event, len(listed)]
    return jsonc.put(document, path, {"matcher": matcher, **entry} if matcher else entry)


def _handler(name: str, event: str, line: str) -> Json:
    handler: Json = {"type": "command", "command": line}
    if name == "gemini":
        return handler | {"timeout": TIMEOUT_SECONDS * 1000, "env": GEMINI_SECRETS}
    is_codex_end = name == "codex" and CLIENTS[name].events[event] == "end"
    return handler | {"timeout": CODEX_END_SECONDS if is_codex_end else TIMEOUT_SECONDS}


def _our_hooks(text: str) -> Iterator[OurHook]:
    for event, entries in as_object(opened(text)[1].get("hooks")).items():
        for position, entry in enumerate(entries if isinstance(entries, list) else ()):
            group = as_object(entry).get("hooks")
            for place, handler in enumerate(group) if isinstance(group, list) else [(None, entry)]:
                if OUR_HOOK.search(str(as_object(handler).get("command"))):
                    yield OurHook(event, position, entry, place)
