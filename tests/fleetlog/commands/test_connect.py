import json
import shlex
import subprocess
import tomllib

import pytest

from fleetlog.cli import main
from fleetlog.coding_clients import CLIENTS
from fleetlog.formats import jsonc
from fleetlog.host.repository import find_repository

THEIRS = {
    ".mcp.json": '{\n    "mcpServers": {\n        "db": {"command": "db-server"}\n    }\n}\n',
    ".claude/settings.json": '{"model": "x", "hooks": {"Stop": [{"hooks": [{"command": "make lint"}]}]}}',
    ".codex/config.toml": '# mine\nmodel = "x"\n\n[mcp_servers.db]\ncommand = "db-server"\n\n[tui]\nx = 1\n',
    ".codex/hooks.json": '{"hooks": {"Stop": [{"hooks": [{"command": "make lint"}]}]}}\n',
    ".cursor/hooks.json": '{\n  "version": 1,\n  "hooks": {"preCompact": [{"command": "make lint"}]}\n}\n',
    ".vscode/mcp.json": '{\n\t// mine\n\t"servers": {\n\t\t"db": {"command": "db-server"},\n\t},\n}\n',
    ".gemini/settings.json": '{\n  "ui": {"theme": "Café"} // mine\n}\n',
    "CLAUDE.md": "# Café\n\nBe brief.\n",
    "AGENTS.md": "No newline at the end",
}


@pytest.fixture
def shop(tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write(root, texts, save=str.encode):
    for name, text in texts.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(save(text))


def tree(root):
    paths = (path for path in root.rglob("*") if ".git" not in path.parts)
    return {path.relative_to(root).as_posix(): path.is_file() and path.read_bytes() for path in paths}


def load(path):
    return (tomllib.loads if path.suffix == ".toml" else jsonc.loads)(path.read_text())


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    "save", [None, str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_connecting_twice_is_connecting_once_and_removing_restores_every_byte(shop, client, save):
    if save:
        write(shop, THEIRS, save)
    before = tree(shop)
    assert main(["connect", client]) == 0
    connected = tree(shop)
    assert b"get_context" in connected[CLIENTS[client].instructions_file]
    assert main(["connect", client]) == 0
    assert tree(shop) == connected
    assert main(["connect", client, "--remove"]) == 0
    assert tree(shop) == before


@pytest.mark.parametrize(
    ("client", "servers_file", "key", "hooks_file", "event"),
    [
        ("claude", ".mcp.json", "mcpServers", ".claude/settings.json", "SessionStart"),
        ("codex", ".codex/config.toml", "mcp_servers", ".codex/hooks.json", "SessionStart"),
        ("cursor", ".cursor/mcp.json", "mcpServers", ".cursor/hooks.json", "sessionStart"),
        ("vscode", ".vscode/mcp.json", "servers", ".github/hooks/fleetlog.json", "SessionStart"),
        ("gemini", ".gemini/settings.json", "mcpServers", ".gemini/settings.json", "SessionStart"),
    ],
)
def test_each_client_gets_its_own_format_and_no_token(
    shop, monkeypatch, client, servers_file, key, hooks_file, event
):
    write(shop, THEIRS)
    monkeypatch.setenv("FLEETLOG_TOKEN", "hush-hush")
    main(["connect", client, "--url", "https://me:hush@fleet.example/mcp?workspace=Shop&agent=ana's"])
    options = ["--url", "https://fleet.example", "--workspace", "shop", "--agent", "ana's"]
    assert load(shop / servers_file)[key]["fleetlog"]["args"][:9] == ["mcp", "--client", client, *options]
    [entry] = load(shop / hooks_file)["hooks"][event]
    [handler] = [entry] if client in ("cursor", "vscode") else entry["hooks"]
    assert shlex.split(handler["command"])[1:] == ["hook", client, *options]
    assert handler["timeout"] == (10_000 if client == "gemini" else 10)
    assert not any(b"hush" in content for content in tree(shop).values() if content)
    assert find_repository(shop).pinned_workspace() == "shop"


def test_a_dry_run_shows_the_change_and_writes_nothing(shop, capsys):
    main(["connect", "claude", "--dry-run"])
    assert '+  "mcpServers": {' in capsys.readouterr().out
    assert tree(shop) == {}
    assert find_repository(shop).pinned_workspace() is None


@pytest.mark.parametrize(
    ("client", "name", "text"),
    [
        ("claude", ".claude/settings.json", '{"hooks": '),
        ("claude", ".claude/settings.json", '{"hooks": {"Stop": {}}}'),
        ("claude", ".mcp.json", "[]"),
        ("claude", "CLAUDE.md", "<!-- fleetlog:start -->\nMy own words"),
        ("codex", ".codex/config.toml", "[unclosed"),
        ("codex", ".codex/config.toml", "[a]\nb = 1\nb = 2\n"),
    ],
)
def test_a_broken_file_is_named_and_nothing_is_half_written(shop, capsys, client, name, text):
    write(shop, {name: text})
    before = tree(shop)
    assert main(["connect", client]) == 1
    assert name in capsys.readouterr().err
    assert tree(shop) == before


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = {db = {command = "db"}}\n',
        'mcp_servers.db.command = "db"\nmodel = "x"\n',
        '[mcp_servers.db]\ncommand = "db"\n[tui]\nx = 1\n[mcp_servers.web]\ncommand = "web"\n',
    ],
)
def test_every_way_to_spell_a_toml_table_is_kept(shop, text):
    write(shop, {".codex/config.toml": text})
    assert main(["connect", "codex"]) == 0
    settings = load(shop / ".codex/config.toml")
    assert settings["mcp_servers"].pop("fleetlog")["args"][0] == "mcp"
    assert settings == tomllib.loads(text)
    main(["connect", "codex", "--remove"])
    assert load(shop / ".codex/config.toml") == tomllib.loads(text)


def test_a_new_address_replaces_the_old_and_keeps_what_the_user_added(shop):
    write(
        shop, {".mcp.json": '{"mcpServers": {"fleetlog": {"type": "http", "url": "x", "env": {"A": "1"}}}}'}
    )
    main(["connect", "claude", "--url", "old.example"])
    main(["connect", "claude", "--url", "new.example"])
    server = load(shop / ".mcp.json")["mcpServers"]["fleetlog"]
    assert (server["type"], server["env"], "url" in server) == ("stdio", {"A": "1"}, False)
    hooks = json.dumps(load(shop / ".claude/settings.json"))
    assert (hooks.count("old.example"), hooks.count("new.example")) == (0, len(CLIENTS["claude"].events))


def test_shared_instructions_stay_until_the_last_client_leaves(shop):
    write(shop, {"AGENTS.md": "Ours\n"})
    (shop / "CLAUDE.md").symlink_to("AGENTS.md")
    for client in ("claude", "codex", "cursor"):
        main(["connect", client])
    for client in ("codex", "cursor", "claude"):
        assert (shop / "AGENTS.md").read_text().count("fleetlog:start") == 1
        main(["connect", client, "--remove"])
    assert (shop / "CLAUDE.md").is_symlink()
    assert (shop / "AGENTS.md").read_text() == "Ours\n"
