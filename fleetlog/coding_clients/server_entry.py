"""The entry by which a client starts the bridge, `fleetlog mcp`."""

import contextlib
import re
import tomllib
from collections.abc import Iterator
from typing import Any

import tomlkit

from fleetlog.coding_clients import CLIENTS
from fleetlog.coding_clients.command_line import Launch
from fleetlog.coding_clients.documents import opened, shaped, unless_bare
from fleetlog.connection import Json
from fleetlog.formats import jsonc
from fleetlog.formats.text import newline_of

SERVER = "fleetlog"
FIRST_START_SECONDS = 60  # The first bridge on a host may have to fetch and start a server.
# Codex starts without a server's tools, and so without the rules, unless it is `required`.
CODEX_DEFAULTS = {"startup_timeout_sec": FIRST_START_SECONDS, "required": True}
# Codex passes a server only the variables that its entry names. A gateway that the bridge starts must find
# the same store, model and downloads as one that the user starts.
CODEX_VARIABLES = [
    *(f"FLEETLOG_{name}" for name in ("URL", "WORKSPACE", "AGENT", "ROLE", "TOKEN", "HOOKS", "ATTEMPT")),
    *(f"FLEETLOG_PROVIDER{ending}" for ending in ("", "_MODEL", "_KEY")),
    *(f"FLEETLOG_{name}" for name in ("DATA", "REPLICAS", "MAX_STORE_BYTES", "MODEL", "RERANKER")),
    *(f"FLEETLOG_NATS{ending}" for ending in ("", "_CREDS", "_CA", "_CERT", "_KEY", "_SERVER", "_RELEASES")),
    *("XDG_DATA_HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT"),
    *("SSL_CERT_FILE", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"),
]
# Gemini CLI hides names with TOKEN or KEY in them, unless an entry passes them on.
GEMINI_SECRETS = {name: f"${{{name}:-}}" for name in ("FLEETLOG_TOKEN", "FLEETLOG_PROVIDER_KEY")}
# For the clients whose entry itself can let the server's tools run without asking.
APPROVALS: dict[str, Json] = {"codex": {"default_tools_approval_mode": "approve"}, "gemini": {"trust": True}}
OTHER_TRANSPORTS_KEYS = ("url", "httpUrl", "headers", "http_headers", "bearer_token_env_var", "type")


def server_entry(name: str, launch: Launch, *, allow: bool, needs_token: bool) -> Json:
    client = CLIENTS[name]
    command, *arguments = launch.program
    arguments += ["mcp", "--client", name, *launch.server_arguments]
    if client.is_editor:
        arguments += ["--repo", "${workspaceFolder}"]  # An editor may start its servers anywhere.
    entry: Json = {"command": command, "args": arguments}
    if name == "codex":
        entry["env_vars"] = CODEX_VARIABLES
    elif name == "gemini":
        entry["env"] = GEMINI_SECRETS
    else:
        entry = {"type": "stdio", **entry}
    if needs_token and client.token_reference:
        entry["env"] = {"FLEETLOG_TOKEN": client.token_reference}
    return entry | APPROVALS.get(name, {}) if allow else entry


def read_server(name: str, text: str) -> Json:
    """Our entry as it stands, or an empty one."""
    key = CLIENTS[name].servers_key
    settings = tomllib.loads(text) if name == "codex" else opened(text)[1]
    return dict(shaped(shaped(settings.get(key, {}), dict, key).get(SERVER) or {}, dict, SERVER))


def is_approved(name: str, entry: Json) -> bool:
    return name in APPROVALS and APPROVALS[name].items() <= entry.items()


def set_server(name: str, text: str, entry: Json | None) -> str:
    """None takes the entry out."""
    key, existing = CLIENTS[name].servers_key, read_server(name, text)
    wanted = entry and _merged(name, existing, entry)
    if (wanted or {}) == existing:
        return text
    if name == "codex":
        return _set_toml_server(text, key, wanted)
    if wanted is None:
        return unless_bare(jsonc.drop(text, [key, SERVER]))
    return jsonc.put(opened(text)[0], [key, SERVER], wanted)


def _merged(name: str, existing: Json, entry: Json) -> Json:
    """What the user added to our entry stays, but for the keys of another transport."""
    dropped = [*OTHER_TRANSPORTS_KEYS, *(APPROVALS[name] if is_approved(name, existing) else ())]
    kept = {key: value for key, value in existing.items() if key not in dropped}
    merged = entry | (CODEX_DEFAULTS if name == "codex" else {}) | kept | entry
    if "env" in entry:
        merged["env"] = entry["env"] | shaped(kept.get("env", {}), dict, "env")
    if "env_vars" in entry:
        theirs = shaped(kept.get("env_vars", []), list, "env_vars")
        merged["env_vars"] = entry["env_vars"] + [own for own in theirs if own not in entry["env_vars"]]
    return merged


def _set_toml_server(text: str, key: str, entry: Json | None) -> str:
    expected = tomllib.loads(text)
    expected.setdefault(key, {}).pop(SERVER, None)
    if entry:
        expected[key][SERVER] = entry
    # tomlkit can move a neighbour of a dotted key into our table, so each draft is read back.
    for draft in _toml_drafts(text, key, entry):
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
