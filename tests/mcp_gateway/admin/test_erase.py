import asyncio
import itertools
import json
import shutil

import pytest

from eventlog.embedded import EmbeddedServer
from tests.harness import GatewayProcess, refusal, run_fleetlog

KINDS = (
    "memory",
    "source",
    "handoff",
    "observation",
    "skill",
    "task",
    "node",
    "workflow",
    "message",
    "post",
    "claim",
    "brain",
)


def secret(kind):
    return f"zq{kind}xv"


def text(kind, what="one"):
    # An id keeps a text's first three words.
    return f"Private words number {what} say {secret(kind)}"


def files_with(folder, word):
    return [file for file in folder.rglob("*") if file.is_file() and word.encode() in file.read_bytes()]


def write_one_of_each(call):
    """Puts each kind's secret into every field that takes words, and returns the ids."""
    ids = {"memory": "door", "skill": "open-up", "task": "sweep", "claim": "till", "brain": "brain"}
    call("remember", id="older", content="An older note")
    call(
        "remember",
        id="door",
        title=text("memory"),
        content=text("memory", "two"),
        tags=[secret("memory")],
        metadata={"note": text("memory")},
        sources=[{"ref": "chat", "quote": text("memory")}],
        links=[{"to": "older", "kind": "supersedes"}],
    )
    call("update_memory", id="door", append=text("memory", "three"), reason=text("memory"))
    call("update_memory", id="door", content=text("memory", "four"), propose=True, voters=["ana", "bo", "cy"])
    call("vote", memory_id="door", verdict="approve", comment=text("memory"))

    passage = {
        "origin": "notes.md",
        "part": "1",
        "kind": "doc",
        "title": text("source"),
        "text": text("source"),
    }
    call("ingest", sources=[passage])
    ids["source"] = call("list_records", kind="sources")["records"][0]["id"]
    cited = [{"ref": "notes.md", "id": ids["source"], "quote": text("source")}]
    call("remember", id="citing", content="We lock up at six", sources=cited)
    call("update_memory", id="citing", content="We lock up at seven", sources=cited * 2, propose=True)

    ids["handoff"] = call("leave_handoff", summary=text("handoff"), open_threads=[text("handoff")])["id"]
    ids["observation"] = call("log_observation", content=text("observation"), token=secret("observation"))[
        "id"
    ]
    call("forget", id=ids["observation"], reason=text("observation"))
    for version in ("one", "two"):
        steps = [{"text": text("skill", version), "command": secret("skill")}]
        call("save_skill", slug="open-up", title=text("skill"), steps=steps, gotchas=[text("skill")])

    call("create_task", id="sweep", title=text("task"), description=text("task"), assignee="bo")
    call("claim_task", task_id="sweep", agent_id="bo")
    call("update_task", task_id="sweep", status="completed", comment=text("task"), agent_id="bo")
    nodes = [{"id": "a", "task": text("node")}, {"id": "b", "task": text("workflow"), "deps": ["a"]}]
    run = call("create_workflow_dag", name="close", nodes=nodes)
    ids["node"], ids["workflow"] = run["nodes"][0]["task_id"], run["id"]
    call("update_task", task_id=run["nodes"][1]["task_id"], comment=text("workflow"))

    ids["message"] = call("notify", agent_id="bo", sender="ana", message=text("message"))["id"]
    files = [f"{secret('post')}.py"]
    earlier = call("post_to_board", kind="editing", text="Here first", files=files, agent_id="bo")["id"]
    ids["post"] = call("post_to_board", kind="editing", text=text("post"), files=files)["id"]
    for what in ("one", "two"):
        call("claim_topic", topic_name="till", reason=text("claim", what))
    call("record_brain", summary=text("brain"), state={"note": text("brain")})
    return [*((kind, ids[kind]) for kind in KINDS), ("post", earlier)]


def test_each_kind_of_text_leaves_every_file_and_the_log_still_replays(fleetlog, start_gateway, tmp_path):
    gateway = start_gateway()
    with gateway.connect(workspace="shop", agent="ana") as connection:
        records = write_one_of_each(connection.call)
    head = fleetlog("backup", tmp_path / "before", "--url", gateway.url, "--json").json["head"]
    gateway.kill()  # So that DuckDB's write-ahead file is there too.
    assert all(files_with(gateway.data, secret(kind)) for kind in KINDS)

    # Each erase begins by checking and replaying the log that the one before it left.
    for kind, record_id in records:
        erased = fleetlog("erase", record_id, "--data", gateway.data, "--reason", "Asked to", "--json").json
        assert erased["kinds"] == ["task" if kind == "node" else kind]
        assert kind == "post" or not files_with(gateway.data, secret(kind))

    gateway.start()
    verdict = fleetlog("verify", "--url", gateway.url, "--head", head, "--json").json
    assert verdict["erased"] == {"shop": sorted(record_id for _, record_id in records)}
    with gateway.connect(workspace="shop", agent="bo") as connection:
        reads = (
            "get_context",
            "get_delta",
            "get_inbox",
            "get_board",
            "get_tasks",
            "get_workflow",
            "get_history",
        )
        answers = {
            read: connection.call(read) for read in (*reads, "brain_recall", "render_skill", "get_brain")
        }
        assert not connection.call("brain_recall", query=secret("memory"), min_score=0.5)["results"]
        assert connection.call("get_memory", id="citing")["memory"]["content"] == "We lock up at six"
        assert "erased" in refusal(connection.call, "update_memory", id="door", status="current")["message"]
        [event] = connection.call("get_history", id="door", types=["erased"])["events"]
    assert event["data"]["reason"] == "Asked to"
    assert [ballot["memory_id"] for ballot in answers["get_board"]["ballots"]] == ["citing"]
    assert not answers["get_board"]["posts"]
    assert not any(files_with(gateway.data, secret(kind)) for kind in KINDS)

    fleetlog("backup", tmp_path / "after", "--url", gateway.url)
    before, after = (commits_in(tmp_path / name) for name in ("before", "after"))
    assert {"door", "open-up"} <= {vector["id"] for commit in before for vector in commit["vectors"]}
    assert {vector["id"] for commit in after for vector in commit["vectors"]} == {"older", "citing"}
    # The command that stored `door` ended with an event about `older`, which carried the hash of its text.
    assert [("request" in event, bool(event["salt"])) for event in before[1]["events"]] == [
        (False, True),
        (True, True),
    ]
    assert [(event.get("request"), event["salt"]) for event in after[1]["events"]] == [
        (None, ""),
        ({"id": before[1]["events"][1]["request"]["id"], "hash": ""}, ""),
    ]


def commits_in(backup):
    return [json.loads(line) for line in backup.read_bytes().splitlines()[2:-1:2]]


@pytest.fixture(scope="module")
def two_workspaces(tmp_path_factory, scratch_home):
    gateway = GatewayProcess(tmp_path_factory.mktemp("erase") / "data", "--model", "none").start()
    try:
        for workspace in "ab":
            gateway.call("remember", workspace=workspace, id="door", content=text("memory"))
        gateway.call("create_task", workspace="a", id="sweep", title=text("task"))
    finally:
        gateway.stop()
    return gateway.data


@pytest.fixture
def data(two_workspaces, tmp_path):
    return shutil.copytree(two_workspaces, tmp_path / "data")


def test_erasing_in_one_workspace_leaves_the_same_id_and_text_in_another(data, fleetlog, start_gateway):
    assert "several workspaces: a, b" in fleetlog("erase", "door", "--data", data, status=1).err
    assert "but in: a" in fleetlog("erase", "sweep", "--workspace", "b", "--data", data, status=1).err
    assert "No record" in fleetlog("erase", "dor", "--data", data, status=1).err
    assert (
        "quotes the text"
        in fleetlog("erase", "sweep", "--reason", text("task"), "--data", data, status=1).err
    )

    report = fleetlog("erase", "door", "--workspace", "A", "--data", data).out

    assert "  door in b\n" in report
    assert "Backups" in report
    assert "erased already" in fleetlog("erase", "door", "--workspace", "a", "--data", data).out
    gateway = start_gateway("--model", "none", data=data)
    assert gateway.call("get_memory", id="door", workspace="b")["memory"]["content"] == text("memory")
    assert secret("memory") not in json.dumps(gateway.call("get_history", workspace="a"))

    assert "Stop it" in fleetlog("erase", "sweep", "--data", data, status=1).err
    assert "Would erase the task sweep" in fleetlog("erase", "sweep", "--data", data, "--dry-run").out
    assert gateway.call("get_tasks", task_id="sweep")["tasks"][0]["title"] == text("task")


def test_an_erase_that_is_cut_off_at_any_step_loses_nothing_and_can_be_run_again(
    two_workspaces, fleetlog, cut_off, tmp_path
):
    head = fleetlog("verify", "--data", two_workspaces, "--json").json["head"]
    for step in itertools.count(2):
        data = shutil.copytree(two_workspaces, tmp_path / str(step))
        if not cut_off(step, "erase", "sweep", "--data", data):
            break
        fleetlog("verify", "--data", data, "--head", head)
        fleetlog("erase", "sweep", "--data", data)
        verdict = fleetlog("verify", "--data", data, "--head", head, "--json").json
        assert (verdict["events"], verdict["erased"]) == (4, {"a": ["sweep"]})
        assert not files_with(data, secret("task"))
    assert step == 10  # A trial change, making the copy, its four commits, the seal, the mark, the deletion.


def test_a_half_erased_log_is_not_served_and_the_doctor_says_why(data, fleetlog, cut_off):
    assert cut_off(8, "erase", "sweep", "--data", data)
    assert "Run it again" in run_fleetlog("serve", "--data", data, "--port", 0, "--model", "none").stderr
    assert "An erase was cut off" in fleetlog("doctor", "--data", data, status=1).out


def test_running_it_again_clears_the_files_that_a_cut_after_the_deletion_left(data, two_workspaces, fleetlog):
    fleetlog("erase", "sweep", "--data", data)
    [old] = two_workspaces.glob("nats/store/jetstream/*/streams/FLEETLOG_1")
    shutil.copytree(old, (data / old.relative_to(two_workspaces)).with_name(".FLEETLOG_1"))
    shutil.copytree(two_workspaces / "projections", data / "projections", dirs_exist_ok=True)

    fleetlog("erase", "sweep", "--data", data)

    assert not files_with(data, secret("task"))


@pytest.mark.anyio
async def test_on_a_shared_server_it_waits_for_the_gateways_of_other_hosts(fleetlog, start_gateway, tmp_path):
    def story(url):
        gateway = start_gateway("--model", "none", "--nats", url)
        gateway.call("create_task", id="sweep", title=text("task"))
        assert "on every host" in fleetlog("erase", "sweep", "--nats", url, status=1).err
        gateway.stop()
        assert "Other data folders" in fleetlog("erase", "sweep", "--nats", url).out
        assert gateway.start().call("get_tasks", task_id="sweep")["tasks"][0]["title"] == ""
        gateway.stop()
        assert not files_with(gateway.data, secret("task"))

    async with EmbeddedServer(tmp_path / "nats", progress=print) as server:
        await asyncio.to_thread(story, server.url)


@pytest.mark.anyio
async def test_a_store_with_no_room_for_the_copy_is_left_as_it_was(fleetlog, start_gateway, tmp_path):
    def story(url):
        gateway = start_gateway("--model", "none", "--nats", url)
        for number in range(12):
            gateway.call("create_task", id=f"task{number}", title="Sweep", description="dust " * 10_000)
        gateway.stop()
        assert "store is full" in fleetlog("erase", "task1", "--nats", url, status=1).err
        assert gateway.start().call("create_task", title="Still writable")["id"]
        gateway.stop()

    async with EmbeddedServer(tmp_path / "nats", progress=print, max_store_bytes=1_000_000) as server:
        await asyncio.to_thread(story, server.url)
