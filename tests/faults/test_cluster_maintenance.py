"""Looking after a cluster's log with the admin's settings: moving one there, and erasing from it."""

from tests.faults.cluster import GATEWAYS, SERVERS, running_servers
from tests.faults.network import needs_namespaces
from tests.harness import run_fleetlog

pytestmark = needs_namespaces


def test_a_log_moves_with_its_history_tokens_and_claims_and_then_outlives_a_server(start_gateway, tmp_path):
    alone = start_gateway("--model", "none")
    token = alone.call("create_token", name="owner", scope="admin")["token"]
    with alone.connect(workspace="shop", agent="planner", token=token) as before:
        before.call("remember", content="Never deploy on Fridays", type="rule")
        lease = before.call("claim_topic", topic_name="deploy")
        history = before.call("get_history")["events"]
    alone.stop()
    backup = tmp_path / "move.backup"
    backing_up = run_fleetlog("backup", backup, "--data", alone.data)
    assert backing_up.returncode == 0, backing_up.stderr

    with running_servers(tmp_path) as cluster:
        cluster.run("admin", "restore", backup)
        cluster.start_gateways(token)
        cluster.kill(cluster.settled_leader())
        one, other = map(cluster.endpoint, GATEWAYS)
        for gateway in (one, other):
            assert gateway.result("get_history", workspace="shop")["events"] == history

        claim = {"workspace": "shop", "topic_name": "deploy", "agent_id": "builder"}
        assert one.settle("claim_topic", **claim).code == "held"
        assert one.settle("release_topic", **claim, fencing_token=lease["fencing_token"]).code == "ok"
        assert other.settle("claim_topic", **claim).body["fencing_token"] > lease["fencing_token"]


def test_the_admin_erases_a_text_from_all_three_servers(tmp_path):
    def files_with_the_text():
        stores = [file for server in SERVERS for file in (tmp_path / server).rglob("*.blk")]
        return [file for file in stores if b"lives in Ghent" in file.read_bytes()]

    with running_servers(tmp_path) as cluster:
        cluster.start_gateways()
        gateway = cluster.endpoint(GATEWAYS[0])
        gateway.result("remember", workspace="shop", id="address", content="The customer lives in Ghent")
        assert files_with_the_text()
        for host in GATEWAYS:
            cluster.kill(host)

        cluster.run("admin", "erase", "address")
        cluster.run("gateway", "verify")
        cluster.start_gateways(cluster.token)
        assert files_with_the_text() == []
        assert gateway.settle("remember", workspace="shop", content="The log goes on").code == "ok"
