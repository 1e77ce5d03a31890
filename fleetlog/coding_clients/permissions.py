"""For the clients that keep lists of what may run without asking: fleetlog's items in those lists."""

from typing import NamedTuple

from fleetlog.coding_clients.documents import opened, shaped, unless_bare
from fleetlog.connection import Json
from fleetlog.formats import jsonc


class AllowLists(NamedTuple):
    file: str
    items: dict[tuple[str, ...], str]  # By the path of its list.
    required: tuple[tuple[str, ...], ...] = ()  # Lists that the client wants to be there, even if empty.

    def allows(self, text: str) -> bool:
        return all(item in _list_at(text, path) for path, item in self.items.items())

    def allow(self, text: str) -> str:
        document = opened(text)[0]
        for path, item in self.items.items():
            if item not in (listed := _list_at(document, path)):
                document = jsonc.put(document, [*path, len(listed)], item)
        for path in self.required:
            document = jsonc.put(document, path, _list_at(document, path))
        return document

    def withdraw(self, text: str) -> str:
        document = text
        for path, item in self.items.items():
            while item in (listed := _list_at(document, path)):
                if listed == [item] and path in self.required:
                    document = jsonc.put(document, path, [])
                else:
                    document = jsonc.drop(document, [*path, listed.index(item)])
        return text if document == text else unless_bare(document)


ALLOW_LISTS = {
    "claude": AllowLists(
        ".claude/settings.json",
        {("enabledMcpjsonServers",): "fleetlog", ("permissions", "allow"): "mcp__fleetlog"},
    ),
    # This is for Cursor's command line. The editor's `permissions.json` would replace the user's own list.
    "cursor": AllowLists(
        ".cursor/cli.json",
        {("permissions", "allow"): "Mcp(fleetlog:*)"},
        required=(("permissions", "allow"), ("permissions", "deny")),
    ),
}


def _list_at(text: str, path: tuple[str, ...]) -> list[object]:
    parent: Json = opened(text)[1]
    for key in path[:-1]:
        parent = shaped(parent.get(key, {}), dict, key)
    return list(shaped(parent.get(path[-1], []), list, ".".join(path)))
