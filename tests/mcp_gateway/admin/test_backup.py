import io
import itertools
import json
import re
import shutil
import sys
import threading

import pytest

from eventlog.format.chain import Damaged
from eventlog.maintenance.backup import Backup
from tests.harness import GatewayProcess, run_fleetlog


@pytest.fixture(scope="module")
def backup(tmp_path_factory, scratch_home):
    """Three commits in two workspaces, with vectors."""
    folder = tmp_path_factory.mktemp("backup")
    gateway = GatewayProcess(folder / "data").start()
    try:
        gateway.call("remember", workspace="shop", id="ship", content="Ship on Tuesdays")
        gateway.call("remember", workspace="docs", content="Write in the present tense")
        gateway.call(
            "remember",
            workspace="shop",
            content="Ship on Fridays",
            links=[{"to": "ship", "kind": "supersedes"}],
        )
        assert run_fleetlog("backup", folder / "fleet.backup", "--url", gateway.url).returncode == 0
    finally:
        gateway.stop()
    return folder / "fleet.backup"


def fault_in(content):
    with pytest.raises(Damaged) as raised:
        list(Backup(io.BytesIO(content)))
    return str(raised.value)


def test_every_changed_byte_is_named_by_its_event_or_its_commit(backup):
    content, expected = backup.read_bytes(), {}
    for number, line in enumerate(content.splitlines()[2:-1:2], 1):
        commit, start = json.loads(line), content.index(line)
        assert commit["vectors"]
        expected |= dict.fromkeys(range(start, start + len(line) + 1), rf"commit {number} \(event")
        for event in commit["events"]:
            stored = json.dumps(event, separators=(",", ":")).encode()
            at = content.index(stored)
            expected |= dict.fromkeys(
                range(at, at + len(stored)), f"event {event['n']} of workspace '{commit['workspace']}'"
            )

    for at, byte in enumerate(content):
        for other in {byte ^ 1, ord("\n")} - {byte}:
            changed = content[:at] + bytes([other]) + content[at + 1 :]
            assert re.search(expected.get(at, r"commit \d"), fault_in(changed)), at


def test_a_file_that_is_cut_anywhere_or_lacks_a_commit_is_refused(backup):
    content = backup.read_bytes()
    lines = content.splitlines(keepends=True)
    for length in range(len(lines[0]), len(content)):
        assert re.search(r"cut off (in|after) commit \d", fault_in(content[:length]))
    assert "Commit 2 is missing" in fault_in(b"".join(lines[:3] + lines[5:]))
    assert "Commit 3 is missing" in fault_in(b"".join(lines[:5] + lines[7:]))
    assert "follows the end marker" in fault_in(content * 2)


def test_verify_names_the_event_and_restore_takes_none_of_the_file(backup, fleetlog, tmp_path):
    damaged = tmp_path / "damaged"
    damaged.write_bytes(backup.read_bytes().replace(b"on Fridays", b"on Fridayz", 1))

    assert "event 2 of workspace 'shop'" in fleetlog("verify", damaged, status=1).out
    assert (
        "event 2 of workspace 'shop'"
        in fleetlog("restore", damaged, "--data", tmp_path / "new", status=1).err
    )
    assert not (tmp_path / "new").exists()


def test_a_backup_under_load_holds_every_write_acknowledged_before_it(fleetlog, start_gateway, tmp_path):
    gateway, acknowledged, is_done = start_gateway("--model", "none"), [], threading.Event()
    has_written = threading.Event()

    def write():
        with gateway.connect(workspace="shop") as connection:
            while not is_done.is_set():
                acknowledged.append(connection.call("create_task", title="Sweep")["id"])
                if len(acknowledged) == 150:
                    has_written.set()

    writer = threading.Thread(target=write)
    writer.start()
    try:
        assert has_written.wait(120)
        before = len(acknowledged)
        made = fleetlog("backup", tmp_path / "file", "--url", gateway.url, "--json").json
        assert fleetlog("verify", "--url", gateway.url, "--head", made["head"], "--json").json["compared"]
        fleetlog("backup", tmp_path / "direct", "--data", gateway.data)
    finally:
        is_done.set()
        writer.join()

    fleetlog("verify", tmp_path / "direct", "--head", made["head"])
    fleetlog("restore", tmp_path / "file", "--data", tmp_path / "restored")
    restored = start_gateway("--model", "none", data=tmp_path / "restored")
    ids = [
        row[0]
        for row in restored.call(
            "query_sql", sql="SELECT id FROM tasks ORDER BY n", limit=1000, max_tokens=100_000
        )["rows"]
    ]
    assert made["events"] >= before
    assert ids == acknowledged[: min(made["events"], 1000)]
    restored.call("create_task", title="Go on")
    fleetlog("verify", "--url", restored.url, "--head", made["head"])


def test_only_an_admin_of_every_workspace_may_back_up_or_verify(
    fleetlog, start_gateway, tmp_path, monkeypatch
):
    gateway = start_gateway("--model", "none")

    def use_token(name, *grant):
        monkeypatch.setenv(
            "FLEETLOG_TOKEN", fleetlog("token", "create", name, *grant, "--data", gateway.data).out
        )

    for name, *grant in (("writer",), ("local", "--scope", "admin", "--workspace", "shop")):
        use_token(name, *grant)
        assert "This needs" in fleetlog("backup", tmp_path / "file", "--url", gateway.url, status=1).err
        assert "This needs" in fleetlog("verify", "--url", gateway.url, status=1).err
    assert gateway.request("/backup")[0] == 401
    assert not list(tmp_path.glob("*file*"))

    use_token("owner", "--scope", "admin")
    fleetlog("backup", tmp_path / "file", "--url", gateway.url)
    assert sys.platform == "win32" or (tmp_path / "file").stat().st_mode & 0o077 == 0


def test_a_failed_backup_leaves_the_earlier_one_and_other_files_alone(backup, fleetlog, tmp_path):
    earlier, notes = shutil.copy(backup, tmp_path / "earlier"), tmp_path / "notes.md"
    notes.write_text("# Notes")
    data = backup.with_name("data")

    assert "holds no log" in fleetlog("backup", earlier, "--data", tmp_path / "typo", status=1).err
    assert "not a backup" in fleetlog("backup", notes, "--data", data, status=1).err
    assert "not a file" in fleetlog("backup", tmp_path, "--data", data, status=1).err
    assert "Cannot write" in fleetlog("backup", tmp_path / "no/such", "--data", data, status=1).err
    assert "not a fleetlog backup" in fleetlog("verify", notes, status=1).out

    assert (earlier.read_bytes(), notes.read_text()) == (backup.read_bytes(), "# Notes")
    assert sorted(tmp_path.iterdir()) == [earlier, notes]
    fleetlog("backup", earlier, "--data", data)
    assert earlier.read_bytes() != backup.read_bytes()


def test_restore_takes_an_empty_log_but_no_other_and_none_that_is_served(backup, fleetlog, start_gateway):
    gateway = start_gateway("--model", "none")
    assert "Stop it" in fleetlog("restore", backup, "--data", gateway.data, status=1).err
    assert "Stop every gateway" in fleetlog("restore", backup, "--nats", gateway.nats_url, status=1).err
    gateway.stop()

    fleetlog("restore", backup, "--data", gateway.data)

    assert "not empty" in fleetlog("restore", backup, "--data", gateway.data, status=1).err
    assert gateway.start().call("get_memory", id="ship")["memory"]["status"] == "superseded"


def test_a_restore_that_is_cut_off_at_any_step_is_not_served_and_can_be_run_again(
    backup, fleetlog, cut_off, tmp_path
):
    head = fleetlog("verify", backup, "--json").json["head"]
    for step in itertools.count(2):
        data = tmp_path / str(step)
        if not cut_off(step, "restore", backup, "--data", data):
            break
        assert "Run it again" in fleetlog("token", "create", "early", "--data", data, status=1).err
        fleetlog("restore", backup, "--data", data)
        assert fleetlog("verify", "--data", data, "--json").json["head"] == head
    assert step == 6  # Making the stream, three commits, and marking it complete.
