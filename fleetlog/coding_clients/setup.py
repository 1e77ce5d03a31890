"""What `fleetlog connect` puts in a project's files, and how it takes that out again."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit

from fleetlog.coding_clients import CLIENTS
from fleetlog.coding_clients.files import EditedFile, ProjectFiles
from fleetlog.coding_clients.protocol import add_protocol, remove_protocol
from fleetlog.connection import Json
from fleetlog.formats import jsonc
from fleetlog.formats.text import newline_of
from fleetlog.host.background import python_module

SERVER = "fleetlog"
HOOK_TIMEOUT_SECONDS = 10
FIRST_START_SECONDS = 60  # The first bridge on a host may have to fetch and start a server.
CODEX_VARIABLES = ("URL", "WORKSPACE", "AGENT", "TOKEN", "PROVIDER", "PROVIDER_MODEL", "PROVIDER_KEY")
OUR_HOOK = re.compile(r"""\bfleetlog(\.exe)?["']? hook\b""")


def program() -> list[str]:
    """Plain `fleetlog` suits every clone, but a client does not look in a virtual environment."""
    found = shutil.which("fleetlog")
    in_environment = sys.prefix != sys.base_prefix and found and Path(found).is_relative_to(sys.prefix)
    if found and not in_environment:
        return ["fleetlog"]
    script = shutil.which("fleetlog", path=Path(sys.executable).parent)
    return [script] if script else python_module("fleetlog")


def plan_connection(root: Path, name: str, options: list[str], *, needs_token: bool) -> ProjectFiles:
    client, project = CLIENTS[name], ProjectFiles(root)
    server = _server_entry(name, options, needs_token=needs_token)
    command = [*program(), "hook", name, *options]
    line = subprocess.list2cmdline(command) if os.name == "nt" else shlex.join(command)
    project.edit(client.servers_file, lambda text: _set_server(name, text, server))
    project.edit(client.hooks_file, lambda text: _set_hooks(name, text, line))
    project.edit(client.instructions_file, add_protocol)
    return project


def plan_removal(root: Path, name: str) -> ProjectFiles:
    client, project = CLIENTS[name], ProjectFiles(root)
    project.edit(client.servers_file, lambda text: _set_server(name, text, None))
    project.edit(client.hooks_file, lambda text: _set_hooks(name, text, None))
    instructions = (root / client.instructions_file).resolve()
    still_read = any(
        (root / other.instructions_file).resolve() == instructions
        and OUR_HOOK.search(EditedFile.read(root, other.hooks_file).before.replace('\\"', '"'))
        for other in CLIENTS.values()
        if other is not client
    )
    if not still_read:
        project.edit(client.instructions_file, remove_protocol)
    return project


def _server_entry(name: str, options: list[str], *, needs_token: bool) -> Json:
    client = CLIENTS[name]
    command, *arguments = program()
    arguments += ["mcp", "--client", name, *options]
    if client.is_editor:
        arguments += ["--repo", "${workspaceFolder}"]  # An editor may start its servers anywhere.
    entry: Json = {"command": command, "args": arguments}
    if name == "codex":
        entry["env_vars"] = [f"FLEETLOG_{variable}" for variable in CODEX_VARIABLES]
        entry["startup_timeout_sec"] = FIRST_START_SECONDS
    elif name != "gemini":
        entry = {"type": "stdio", **entry}
    if needs_token and client.token_reference:
        entry["env"] = {"FLEETLOG_TOKEN": client.token_reference}
    return entry


def _set_server(name: str, text: str, entry: Json | None) -> str:
    key = CLIENTS[name].servers_key
    if name == "codex":
        return _set_toml_server(text, key, entry)
    document = text if text.strip() else "{}\n"
    servers = _shaped(_shaped(jsonc.loads(document), dict, "the file").get(key, {}), dict, key)
    if entry is None:
        return _unless_bare(jsonc.drop(document, [key, SERVER])) if SERVER in servers else text
    return jsonc.put(document, [key, SERVER], _merged(servers.get(SERVER), entry))


def _set_toml_server(text: str, key: str, entry: Json | None) -> str:
    expected = tomllib.loads(text)
    servers = _shaped(expected.setdefault(key, {}), dict, key)
    existing = servers.pop(SERVER, None)
    if entry:
        servers[SERVER] = _merged(existing, entry)
    if servers.get(SERVER) == existing:
        return text
    # tomlkit can move a neighbour of a dotted key into our table, so each draft is read back.
    for draft in _toml_drafts(text, key, servers.get(SERVER)):
        with contextlib.suppress(ValueError):
            if {key: {}} | tomllib.loads(draft) == expected:
                return re.sub(r"\r?\n", newline_of(text), draft.rstrip() + "\n") if draft.strip() else ""
    raise ValueError(f"its {key} are laid out in a way that fleetlog cannot edit")


def _toml_drafts(text: str, key: str, entry: Json | None) -> Iterator[str]:
    if entry:
        yield f"{text.rstrip()}\n\n{tomlkit.dumps({key: {SERVER: entry}})}".lstrip("\n")
    document: Any = tomlkit.parse(text)
    if entry:
        document[key][SERVER] = entry
    else:
        del document[key][SERVER]
    yield tomlkit.dumps(document)


def _merged(existing: object, entry: Json) -> Json:
    """What the user added to our entry stays, but for the keys of another transport."""
    remote = ("url", "httpUrl", "headers", "http_headers", "bearer_token_env_var", "type")
    kept = {key: value for key, value in _shaped(existing or {}, dict, SERVER).items() if key not in remote}
    merged = kept | entry
    if "env" in entry:
        merged["env"] = _shaped(kept.get("env", {}), dict, "env") | entry["env"]
    if "env_vars" in entry:
        theirs = _shaped(kept.get("env_vars", []), list, "env_vars")
        merged["env_vars"] = theirs + [name for name in entry["env_vars"] if name not in theirs]
    return merged


def _set_hooks(name: str, text: str, command: str | None) -> str:
    document = text if text.strip() else "{}\n"
    settings = _shaped(jsonc.loads(document), dict, "the file")
    if command is None:
        if not _our_hooks(document):
            return text
        while ours := _our_hooks(document):
            document = _drop_hook(document, ours[-1])
        return _unless_bare(document)

    if name == "cursor" and "version" not in settings:
        document = jsonc.put(document, ["version"], 1)
    hooks = _shaped(settings.get("hooks", {}), dict, "hooks")
    for event in CLIENTS[name].events:
        ours = [path for path in _our_hooks(document) if path[1] == event]
        for path in ours:
            document = jsonc.put(document, [*path, "command"], command)
        if not ours:
            end = len(_shaped(hooks.get(event, []), list, f"hooks.{event}"))
            document = jsonc.put(document, ["hooks", event, end], _hook_entry(name, event, command))
    return document


def _hook_entry(name: str, event: str, command: str) -> Json:
    client = CLIENTS[name]
    matcher = {"matcher": client.edit_tools} if client.events[event] == "edit" and client.edit_tools else {}
    timeout = HOOK_TIMEOUT_SECONDS * 1000 if name == "gemini" else HOOK_TIMEOUT_SECONDS
    handler = {"type": "command", "command": command, "timeout": timeout}
    return handler | matcher if client.is_editor else {**matcher, "hooks": [handler]}


def _our_hooks(document: str) -> list[list[str | int]]:
    """The path of each handler that runs `fleetlog hook`, in a group of handlers or by itself."""
    found: list[list[str | int]] = []

    def visit(value: object, path: list[str | int]) -> None:
        if isinstance(value, dict) and OUR_HOOK.search(str(value.get("command"))):
            found.append(path)
        elif isinstance(value, dict | list):
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
                visit(inner, [*path, key])

    visit(jsonc.loads(document).get("hooks"), ["hooks"])
    return [path for path in found if len(path) >= 3]


def _drop_hook(document: str, path: list[str | int]) -> str:
    group = jsonc.loads(document)["hooks"][path[1]][path[2]]
    is_shared = len(group.get("hooks", ())) > 1
    return jsonc.drop(document, path if is_shared else path[:3])


def _unless_bare(document: str) -> str:
    return "" if "".join(document.split()) in ("{}", '{"version":1}') else document


def _shaped(value: object, kind: type, what: str) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"{what} is not {'an object' if kind is dict else 'a list'}")
    return value
