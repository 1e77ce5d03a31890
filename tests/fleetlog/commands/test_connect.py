import argparse
import json
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest

from fleetlog.cli import main
from fleetlog.coding_clients import CLIENTS, command_line
from fleetlog.coding_clients.checkup import check_clients
from fleetlog.coding_clients.hook_entries import hook_line
from fleetlog.formats import jsonc
from fleetlog.host.repository import find_repository
from fleetlog.terminal.server_options import add_log_options

FIRST_RELEASE = json.loads(
    (Path(__file__).parents[2] / "fixtures/connected_by_first_release.json").read_text()
)
THEIRS = {
    ".mcp.json": '{\n    "mcpServers": {\n        "db": {"command": "db-server"}\n    }\n}\n',
    ".claude/settings.json": '{"model": "x", "hooks": {"Stop": [{"hooks": [{"command": "make lint"}]}]},\n'
    '"permissions": {"allow": ["Bash(ls)", "mcp__fleetlog__get_context"]}, "enabledMcpjsonServers": ["db"]}',
    ".cursor/cli.json": '{"permissions": {"allow": [], "deny": ["Shell(rm)"]}}',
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
        (root / name).parent.mkdir(parents=True, exist_ok=True)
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
        ("copilot", ".mcp.json", "mcpServers", ".github/hooks/fleetlog-copilot.json", "SessionStart"),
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
    [handler] = [entry] if client in ("cursor", "vscode", "copilot") else entry["hooks"]
    assert shlex.split(handler["command"].removesuffix("; exit 0"))[1:] == ["hook", client, *options]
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
        ("claude", ".claude/settings.json", '{"permissions": {"allow": "Bash"}}'),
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


def allowed(shop):
    """What the project's files let run without asking."""

    def setting(name, *path):
        value = load(shop / name) if (shop / name).exists() else {}
        for key in path:
            value = (value or {}).get(key)
        return value

    return {
        "claude": setting(".claude/settings.json", "permissions", "allow"),
        "cursor": setting(".cursor/cli.json", "permissions"),
        "codex": setting(".codex/config.toml", "mcp_servers", "fleetlog", "default_tools_approval_mode"),
        "gemini": setting(".gemini/settings.json", "mcpServers", "fleetlog", "trust"),
    }


@pytest.mark.parametrize(
    ("client", "permission"),
    [
        ("claude", ["Bash(ls)", "mcp__fleetlog__get_context", "mcp__fleetlog"]),
        ("cursor", {"allow": ["Mcp(fleetlog:*)"], "deny": ["Shell(rm)"]}),
        ("codex", "approve"),
        ("gemini", True),
    ],
)
def test_only_our_tools_are_allowed_and_ask_takes_that_back(shop, capsys, client, permission):
    write(shop, THEIRS)
    theirs = allowed(shop)
    main(["connect", client, "--ask"])
    asking = tree(shop)
    assert allowed(shop) == theirs
    assert "No tool was allowed" in capsys.readouterr().out
    main(["connect", client])
    assert allowed(shop) == theirs | {client: permission}
    assert "own tools, and no others, now run without asking" in capsys.readouterr().out
    main(["connect", client, "--ask"])
    assert tree(shop) == asking
    assert [check["status"] for check in check_clients(shop)] == ["ok"]


def test_where_no_file_can_allow_the_tools_the_step_is_printed(shop, capsys):
    main(["connect", "copilot"])
    assert "`copilot --trust-folder -p PROMPT --allow-tool=fleetlog`" in capsys.readouterr().out
    main(["connect", "copilot", "--ask"])
    assert "--allow-tool" not in capsys.readouterr().out


def test_a_role_is_written_into_both_entries_and_a_bad_one_is_refused(shop, capsys):
    assert main(["connect", "codex", "--role", "two words"]) == 1
    assert "cannot name a role" in capsys.readouterr().err
    assert tree(shop) == {}
    main(["connect", "codex", "--role", "@Reviewer"])
    assert load(shop / ".codex/config.toml")["mcp_servers"]["fleetlog"]["args"][-2:] == ["--role", "reviewer"]
    assert "hook codex --role reviewer;" in (shop / ".codex/hooks.json").read_text()


@pytest.mark.parametrize("client", CLIENTS)
def test_a_hook_exits_with_0_where_fleetlog_is_not_installed(shop, monkeypatch, client):
    monkeypatch.setattr(command_line, "program", lambda: ["fleetlog"])
    main(["connect", client])
    line = hook_line((shop / CLIENTS[client].hooks_file).read_text())
    ran = subprocess.run(line, shell=True, env={"PATH": str(shop)}, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout, "not found" in ran.stderr) == (0, "", True)


def test_codex_passes_on_all_that_says_where_the_store_is_and_keeps_the_users_choices(shop):
    write(shop, {".codex/config.toml": '[mcp_servers.fleetlog]\nrequired = false\nenv_vars = ["MINE"]\n'})
    main(["connect", "codex"])
    entry = load(shop / ".codex/config.toml")["mcp_servers"]["fleetlog"]
    add_log_options(parser := argparse.ArgumentParser())
    needed = {f"FLEETLOG_{option.upper()}" for option in vars(parser.parse_args([]))}
    assert needed | {"XDG_DATA_HOME", "MINE"} <= set(entry["env_vars"])
    assert entry["required"] is False


@pytest.mark.parametrize(
    ("leaves", "stays"), [("claude", "copilot"), ("copilot", "claude"), ("vscode", "copilot")]
)
def test_removing_one_of_two_clients_leaves_the_other_as_if_it_had_been_alone(shop, leaves, stays):
    main(["connect", stays, "--role", "reviewer"])
    alone = tree(shop)
    main(["connect", leaves, "--agent", "ana"])
    assert [check["status"] for check in check_clients(shop)] == ["ok", "ok"]
    main(["connect", leaves, "--remove"])
    assert tree(shop) == alone


def test_two_clients_with_one_entry_share_its_gateway_but_no_name_or_role(shop, capsys):
    main(["connect", "claude", "--role", "reviewer"])
    main(["connect", "copilot", "--agent", "ana", "--url", "https://fleet.example"])
    assert "Claude Code reads the same entry" in capsys.readouterr().err
    arguments = load(shop / ".mcp.json")["mcpServers"]["fleetlog"]["args"]
    assert arguments == ["mcp", "--client", "claude", "--url", "https://fleet.example"]
    assert (
        "claude --url https://fleet.example --role reviewer;" in (shop / ".claude/settings.json").read_text()
    )


@pytest.mark.parametrize("client", FIRST_RELEASE)
def test_the_first_releases_entries_are_reported_and_renewed_as_if_new(shop, client):
    main(["connect", client, "--workspace", "shop"])
    new = {name: load(shop / name) for name, content in tree(shop).items() if content and name[-3:] != ".md"}
    main(["connect", client, "--remove"])
    write(shop, FIRST_RELEASE[client])
    [check] = check_clients(shop)
    assert check["advice"] == f"Renew them with `fleetlog connect {client} --workspace shop`."
    main(["connect", client, "--workspace", "shop"])
    assert {name: load(shop / name) for name in new} == new
    assert [check["status"] for check in check_clients(shop)] == ["ok"]


def test_doctor_tells_of_entries_to_renew_and_of_a_program_that_is_gone(shop, gateway, capsys, monkeypatch):
    write(shop, FIRST_RELEASE["gemini"])
    monkeypatch.setattr(command_line, "program", lambda: ["/moved/bin/fleetlog"])
    main(["connect", "codex", "--ask"])
    main(["doctor", "--url", gateway.url])
    report = capsys.readouterr().out
    assert "run /moved/bin/fleetlog, which is not found" in report
    assert "`fleetlog connect codex --ask`" in report
    assert "`fleetlog connect gemini --workspace shop`" in report


def test_our_hook_leaves_a_group_whose_matcher_no_longer_suits_it(shop):
    group = {
        "matcher": "write_file",
        "hooks": [{"command": "fleetlog hook gemini"}, {"command": "make lint"}],
    }
    write(shop, {".gemini/settings.json": json.dumps({"hooks": {"AfterTool": [group]}})})
    main(["connect", "gemini"])
    theirs, ours = load(shop / ".gemini/settings.json")["hooks"]["AfterTool"]
    assert theirs == {"matcher": "write_file", "hooks": [{"command": "make lint"}]}
    assert list(ours) == ["hooks"]


@pytest.mark.parametrize(
    ("client", "folder", "start"),
    [
        ("claude", "Ana", "C:/Users/Ana/Scripts/fleetlog.EXE hook"),
        ("claude", "Ana Lee", "'C:/Users/Ana Lee/Scripts/fleetlog.EXE' hook"),
        ("gemini", "Ana O'Lee", "& 'C:/Users/Ana O''Lee/Scripts/fleetlog.EXE' hook"),
    ],
)
def test_on_windows_a_hook_suits_its_shell_and_is_not_doubled(shop, monkeypatch, client, folder, start):
    monkeypatch.setattr(command_line, "_is_windows", lambda: True)
    monkeypatch.setattr(command_line, "program", lambda: [rf"C:\Users\{folder}\Scripts\fleetlog.EXE"])
    main(["connect", client])
    once = tree(shop)
    main(["connect", client])
    assert tree(shop) == once
    assert hook_line((shop / CLIENTS[client].hooks_file).read_text()) == f"{start} {client}; exit 0"
