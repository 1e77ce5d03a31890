import time

import pytest

from mcp_gateway.admin.doctor import nats_check
from tests.harness import eventually, free_port


def findings(done):
    return {check["name"]: check for check in done.json["checks"]}


def test_a_working_gateway_passes_and_french_under_a_fixed_model_gets_the_hint(
    fleetlog, start_gateway, workspace
):
    gateway = start_gateway("--model", "default")
    for day in ("lundi", "mardi", "jeudi", "vendredi", "samedi", "dimanche"):
        gateway.call(
            "remember",
            workspace=workspace,
            content=f"Nous ne livrons pas les commandes le {day}, parce que le dépôt est fermé.",
        )

    gateway.call("remember", workspace="autre", content="Le serveur redémarre chaque lundi")

    eventually(lambda: str(gateway.call("list_workspaces")).count("language_hint") == 2)
    done = fleetlog("doctor", "--url", gateway.url, "--workspace", workspace, "--json")

    [language] = (check for check in done.json["checks"] if check["name"] == "language")
    assert "autre" in language["finding"]
    checks = findings(done)
    assert {
        checks[name]["status"] for name in ("gateway", "token", "workspace", "log", "clock", "model")
    } == {"ok"}
    assert any(
        workspace in check["finding"] and "multilingual" in check.get("advice", "")
        for check in done.json["checks"]
    )
    assert "holds nothing yet" in fleetlog("doctor", "--url", gateway.url, "--workspace", "no-such").out
    assert "try http://" in fleetlog("doctor", "--url", gateway.url.replace("http", "https"), status=1).out


def test_it_finds_a_missing_token_a_filling_store_and_a_wrong_clock(fleetlog, start_gateway, monkeypatch):
    gateway = start_gateway("--model", "none", "--max-store-bytes", 300_000)
    for _ in range(5):
        gateway.call("create_task", title="Sweep", description="dust " * 10_000)
    checks = findings(fleetlog("doctor", "--url", gateway.url, "--json"))
    assert "--max-store-bytes" in checks["log"]["advice"]
    assert checks["model"]["status"] == "warn"

    token = fleetlog("token", "create", "reader", "--scope", "read", "--url", gateway.url).out
    assert (
        "--data" in findings(fleetlog("doctor", "--url", gateway.url, "--json", status=1))["token"]["advice"]
    )

    monkeypatch.setenv("FLEETLOG_TOKEN", token)
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 600)
    assert "ahead of the gateway's" in fleetlog("doctor", "--url", gateway.url).out
    assert "ahead of NATS's" in fleetlog("doctor", "--data", gateway.data).out


def test_it_warns_of_a_token_whose_agents_get_no_private_messages(fleetlog, start_gateway, monkeypatch):
    gateway = start_gateway("--model", "none")
    secret = gateway.call("create_token", name="owner", scope="admin")["token"]
    owner = gateway.connect(token=secret).call
    kinds = {"any": {}, "host": {"agent_prefix": "oak"}, "one": {"agent": "bo"}, "viewer": {"scope": "read"}}
    tokens = {name: owner("create_token", name=name, **kind)["token"] for name, kind in kinds.items()}
    advice = {}
    for name, token in (tokens | {"owner": secret}).items():
        monkeypatch.setenv("FLEETLOG_TOKEN", token)
        if check := findings(fleetlog("doctor", "--url", gateway.url, "--json")).get("messages"):
            advice[name] = check["advice"]
    assert list(advice) == ["any"] and "--agent-prefix" in advice["any"]


def test_with_no_gateway_it_checks_what_serve_needs_and_fetches_nothing(fleetlog, monkeypatch, tmp_path):
    monkeypatch.delenv("FLEETLOG_NATS_SERVER")
    for name in ("PATH", "XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("FLEETLOG_NATS_RELEASES", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))

    checks = findings(fleetlog("doctor", "--url", f"127.0.0.1:{free_port()}", "--json", status=1))

    assert "fleetlog serve" in checks["gateway"]["advice"]
    assert checks["program"]["finding"] == "nats-server is not installed."
    assert "not downloaded" in checks["model"]["finding"]


def test_a_model_whose_download_was_cut_off_is_not_taken_for_cached(fleetlog, monkeypatch, tmp_path):
    cached = tmp_path / "models--sentence-transformers--paraphrase-multilingual-MiniLM-L12-v2"
    for name, text in {"refs/main": "abc", "snapshots/abc/config.json": "{}"}.items():
        (cached / name).parent.mkdir(parents=True)
        (cached / name).write_text(text)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("FLEETLOG_MODEL", "multilingual")

    checks = findings(fleetlog("doctor", "--data", tmp_path / "data", "--json"))

    assert "not downloaded" in checks["model"]["finding"]


def test_a_data_folder_that_cannot_be_made_fails(fleetlog, tmp_path):
    (tmp_path / "file").touch()
    assert "not a folder" in fleetlog("doctor", "--data", tmp_path / "file/data", status=1).out


@pytest.mark.parametrize(
    ("version", "replicas", "status"),
    [
        ((2, 9, 10), 1, "warn"),
        ((2, 10, 27), 1, "ok"),
        ((2, 12, 11), 3, "warn"),
        ((2, 12, 12), 3, "ok"),
        ((2, 14, 2), 3, "warn"),
        ((2, 15, 1), 3, "ok"),
    ],
)
def test_an_old_nats_server_gets_a_warning(version, replicas, status):
    assert nats_check(version, replicas=replicas, is_embedded=False).status == status
