"""That the files really run a cluster is shown in tests/faults."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PREPARE = Path(__file__).parents[2] / "ops/cluster/prepare.py"

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")


def prepare(out, servers="a b c", gateways="a", options=()):
    hosts = ["--servers", *servers.split(), "--gateways", *gateways.split()]
    return subprocess.run([sys.executable, PREPARE, out, *hosts, *options], capture_output=True, text=True)


def contents(folder):
    return {file: file.read_text() for file in folder.rglob("*") if file.is_file()}


def test_a_gateway_gets_no_secret_but_its_own(tmp_path):
    assert prepare(tmp_path).returncode == 0
    site = json.loads((tmp_path / "admin/site.json").read_text())
    given = "".join(contents(tmp_path / "a.gateway").values())
    assert site["gateway_password"] in given
    for secret in (
        site["admin_password"],
        site["route_password"],
        (tmp_path / "admin/ca-key.pem").read_text(),
    ):
        assert secret not in given
    if sys.platform != "win32":
        assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}


def test_a_gateway_added_later_is_trusted_and_changes_nothing_else(tmp_path):
    prepare(tmp_path)
    before = contents(tmp_path)
    assert prepare(tmp_path, gateways="a d").stdout == f"Made {tmp_path / 'd.gateway'}\n"
    assert before.items() < contents(tmp_path).items()
    subprocess.run(
        ["openssl", "verify", "-CAfile", "a/ca.pem", "d.gateway/cert.pem"], cwd=tmp_path, check=True
    )
    assert "is for the servers a b c" in prepare(tmp_path, servers="a b d").stderr


def test_a_balancer_added_later_is_made_known_to_the_gateways_and_learns_of_new_ones(tmp_path):
    def servers():
        lines = (tmp_path / "front.balancer/haproxy.cfg").read_text().splitlines()
        return {line for line in lines if line.startswith("    server ")}

    balancer = ("--balancer", "front")
    prepare(tmp_path, gateways="d")
    prepare(tmp_path, gateways="d", options=balancer)
    before = servers()
    prepare(tmp_path, gateways="a d", options=balancer)
    assert len(servers()) == 2 and before < servers()
    for gateway in "ad":
        settings = (tmp_path / f"{gateway}.gateway/gateway.env").read_text()
        assert f"FLEETLOG_ALLOW_HOST={gateway},front\n" in settings
    assert prepare(tmp_path, gateways="a d", options=balancer).stdout == ""
    if sys.platform != "win32":
        assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}


@pytest.mark.parametrize("servers", ["a b", "a b B", "a b c:4222", "a b ../c", "a b admin"])
def test_servers_that_cannot_work_are_refused_before_anything_is_written(tmp_path, servers):
    refusal = prepare(tmp_path, servers=servers)
    assert (refusal.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "--servers" in refusal.stderr.splitlines()[-1]


def test_the_admins_certificate_is_renewed_and_its_authority_is_never_replaced(tmp_path):
    prepare(tmp_path)
    before = contents(tmp_path)
    (tmp_path / "admin/cert.pem").unlink()
    away = (tmp_path / "admin/ca-key.pem").rename(tmp_path / "away")
    assert "ca-key.pem" in prepare(tmp_path).stderr
    away.rename(tmp_path / "admin/ca-key.pem")
    assert contents(tmp_path).items() < before.items()
    assert prepare(tmp_path).returncode == 0
    changed = {file for file, text in contents(tmp_path).items() if before[file] != text}
    assert changed == {tmp_path / "admin/cert.pem", tmp_path / "admin/key.pem"}
    subprocess.run(["openssl", "verify", "-CAfile", "a/ca.pem", "admin/cert.pem"], cwd=tmp_path, check=True)

    shutil.rmtree(tmp_path / "admin")
    assert "Put it back" in prepare(tmp_path, gateways="a d").stderr
    assert not (tmp_path / "admin").exists() and not (tmp_path / "d.gateway").exists()


def test_a_later_run_that_leaves_out_a_gateway_or_the_balancer_changes_nothing(tmp_path):
    balancer = ("--balancer", "front.example")
    prepare(tmp_path, gateways="10.0.0.1 d", options=balancer)
    before = contents(tmp_path)
    assert "would lose 10.0.0.1 d." in prepare(tmp_path, gateways="e", options=balancer).stderr
    for options in ((), ("--balancer", "frnot.example")):
        refusal = prepare(tmp_path, gateways="10.0.0.1 d e", options=options)
        assert "--balancer front.example," in refusal.stderr
    assert contents(tmp_path) == before

    shutil.rmtree(tmp_path / "d.gateway")
    assert prepare(tmp_path, gateways="10.0.0.1", options=balancer).returncode == 0
    assert "server d " not in (tmp_path / "front.example.balancer/haproxy.cfg").read_text()
