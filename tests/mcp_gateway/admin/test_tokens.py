import pytest

from tests.harness import eventually, free_port, refusal, run_fleetlog


def call(gateway, token, operation, **arguments):
    with gateway.connect(token=token) as connection:
        return connection.call(operation, **arguments)


def test_the_first_token_is_made_on_the_log_before_a_gateway_may_be_exposed(
    fleetlog, start_gateway, tmp_path
):
    data = tmp_path / "data"
    for exposure in (("--host", "0.0.0.0"), ("--allow-host", "fleet.test")):
        refused = run_fleetlog("serve", *exposure, "--port", 0, "--data", data, "--model", "none")
        assert refused.returncode == 1
        assert f"fleetlog token create owner --scope admin --data {data}" in refused.stderr

    token = fleetlog("token", "create", "owner", "--scope", "admin", "--data", data).out.strip()
    gateway = start_gateway("--model", "none", "--allow-host", "fleet.test", data=data)

    assert refusal(gateway.call, "get_context")["code"] == "forbidden"
    assert call(gateway, token, "remember", content="Ship on Tuesdays")["created"]
    assert not any(token.encode() in file.read_bytes() for file in data.rglob("*") if file.is_file())
    call(gateway, token, "revoke_token", id="owner")
    assert refusal(gateway.call, "get_context")["code"] == "forbidden"  # No tokens again, but still exposed.


def test_a_locked_out_owner_is_told_the_way_back_in_and_gets_in(fleetlog, start_gateway, monkeypatch):
    gateway = start_gateway("--model", "none")
    monkeypatch.setenv("FLEETLOG_URL", gateway.url)
    options = ("--workspace", "Shop", "--workspaces", "docs,site", "--agent", "builder", "--json")
    made = fleetlog("token", "create", "builder", *options).json
    assert (made["scope"], made["workspaces"], made["agent"]) == (
        "write",
        ["shop", "docs", "site"],
        "builder",
    )

    assert "--data" in fleetlog("token", "list", status=1).err
    owner = fleetlog("token", "create", "owner", "--scope", "admin", "--data", gateway.data, "--json").json
    monkeypatch.setenv("FLEETLOG_TOKEN", owner["token"])

    listed = fleetlog("token", "list", "--json").json
    assert [token["name"] for token in listed["tokens"]] == ["builder", "owner"]
    assert listed == fleetlog("token", "list", "--nats", gateway.nats_url, "--json").json
    assert "already a token" in fleetlog("token", "create", "owner", "--data", gateway.data, status=1).err
    assert "write in shop, docs, site, as builder" in fleetlog("token").out


def test_revoking_reaches_a_second_gateway_at_once(fleetlog, start_gateway, monkeypatch):
    first = start_gateway("--model", "none")
    second = start_gateway("--model", "none", "--nats", first.nats_url)
    owner = fleetlog("token", "create", "owner", "--scope", "admin", "--url", first.url).out.strip()
    monkeypatch.setenv("FLEETLOG_TOKEN", owner)
    token = fleetlog("token", "create", "builder", "--url", first.url).out.strip()
    call(second, token, "remember", content="Ship on Tuesdays", workspace="shop")

    fleetlog("token", "revoke", "builder", "--url", first.url)

    assert "revoked" in refusal(call, second, token, "get_context", workspace="shop")["message"]
    assert "revoked" in refusal(call, second, token, "remember", content="x", workspace="shop")["message"]
    eventually(lambda: second.request("/metrics", headers={"Authorization": f"Bearer {token}"})[0] == 401)

    assert "--nats" in fleetlog("token", "create", "lost", "--data", second.data, status=1).err
    second.stop()
    assert "--nats" in fleetlog("token", "create", "lost", "--data", second.data, status=1).err


def test_with_no_gateway_the_error_offers_the_data_folder(fleetlog):
    assert "--data" in fleetlog("token", "list", "--url", f"127.0.0.1:{free_port()}", status=1).err


def test_a_mistyped_folder_is_not_made_by_listing_it(fleetlog, tmp_path):
    assert "holds no log" in fleetlog("token", "list", "--data", tmp_path / "typo", status=1).err
    assert not (tmp_path / "typo").exists()


@pytest.mark.parametrize("option", ["--workspaces", "--agent"])
def test_an_empty_binding_does_not_make_an_unbound_token(fleetlog, option, tmp_path):
    with pytest.raises(SystemExit):
        fleetlog("token", "create", "builder", option, "", "--data", tmp_path / "data")
    assert not (tmp_path / "data").exists()
