"""A store that has less than the projections: nothing is deleted, it is said, and `recover` mends it."""

import json
import os
import shutil
from functools import partial
from pathlib import Path

import duckdb
import pytest

from tests.harness import GatewayProcess, eventually, run_fleetlog

NOTES = [f"Shelf {number:02} holds the {number}-litre jars" for number in range(12)]


@pytest.fixture(scope="module")
def stocked(tmp_path_factory, scratch_home):
    """A stopped gateway's folder, with a backup from half-way beside it, and the last fencing token."""
    gateway = GatewayProcess(tmp_path_factory.mktemp("recover") / "data", "--model", "none").start()
    try:
        for number, note in enumerate(NOTES):
            gateway.call("remember", workspace="shop", id=f"shelf{number}", content=note, request_id=note)
            if number == 5:
                run_fleetlog("backup", gateway.data.with_name("early.backup"), "--url", gateway.url)
        lease = gateway.call("claim_topic", workspace="shop", topic_name="till", agent_id="ana")
    finally:
        gateway.stop()
    return gateway.data, lease["fencing_token"]


@pytest.fixture
def data(stocked, tmp_path):
    return shutil.copytree(stocked[0], tmp_path / "data")


@pytest.fixture
def serve(start_gateway, data):
    return partial(start_gateway, "--model", "none", data=data)


def stream_folder(data):
    [folder] = data.glob("nats/store/jetstream/*/streams/FLEETLOG_*")
    return folder


def cut_the_end(data):
    block = stream_folder(data) / "msgs/1.blk"
    os.truncate(block, block.stat().st_size // 2)


def spoil(data, text):
    block = stream_folder(data) / "msgs/1.blk"
    block.write_bytes(block.read_bytes().replace(text.encode(), text.upper().encode(), 1))


def spoil_the_last_commit(data):
    block = stream_folder(data) / "msgs/1.blk"
    before, word, after = block.read_bytes().rpartition(b"prev_hash")
    block.write_bytes(before + word.upper() + after)


def contents(gateway):
    records = gateway.call("list_records", workspace="shop", kind="memories")["records"]
    return sorted(memory["content"] for memory in records)


def copies(data):
    return list(data.glob("set-aside/*/fleetlog.duckdb"))


@pytest.mark.parametrize(
    "lose", [cut_the_end, lambda data: shutil.rmtree(data / "nats")], ids=["cut", "gone"]
)
def test_lost_events_are_kept_reported_and_put_back_under_what_came_since(
    lose, data, stocked, serve, fleetlog
):
    lose(data)
    gateway = serve()
    [copy] = copies(data)
    assert "The log has lost" in gateway.output and str(copy) in gateway.output
    assert len(contents(gateway)) < len(NOTES)
    lease = gateway.call("claim_topic", workspace="shop", topic_name="till", agent_id="bo")
    assert lease["fencing_token"] > stocked[1]
    gateway.call("remember", workspace="shop", content="Written since")

    gateway.restart()
    status, body = gateway.request("/healthz")
    assert (status, b"shop" in body, gateway.request("/readyz")[0]) == (503, False, 200)
    for command in (["verify"], ["doctor"], ["backup", data / "late.backup"]):
        done = fleetlog(*command, "--url", gateway.url, status=1)
        assert "fleetlog recover" in done.out + done.err and "sound" not in done.out
    gateway.stop()

    report = fleetlog("recover", "--data", data, "--json").json
    assert report["recovered"] and not (report["left_over"] or report["without_copy"])
    assert contents(gateway.start()) == [*NOTES, "Written since"]
    claims = gateway.call("query_sql", workspace="shop", sql="SELECT holder, fencing_token FROM claims")
    assert claims["rows"] == [["bo", lease["fencing_token"]]]
    retried = gateway.call(
        "remember", workspace="shop", id="shelf11", content=NOTES[11], request_id=NOTES[11]
    )
    assert retried["version"] == 1
    fleetlog("verify", "--url", gateway.url)
    assert gateway.request("/healthz")[0] == 200 and not (data / "set-aside").exists()


def test_before_any_start_no_command_passes_over_a_loss(data, fleetlog):
    cut_the_end(data)
    for command in (["verify"], ["doctor"], ["backup", data / "late.backup"], ["erase", "shelf0"]):
        done = fleetlog(*command, "--data", data, status=1)
        assert "The log has lost" in done.out + done.err, command
    assert (data / "projections/fleetlog.duckdb").exists()


def test_a_checkpoint_of_an_earlier_release_is_recovered_from_however_often_that_is_cut_off(
    data, fleetlog, cut_off, serve
):
    with duckdb.connect(data / "projections/fleetlog.duckdb") as database:
        database.execute("ALTER TABLE events DROP ballot_n; ALTER TABLE events DROP row_bytes")
    cut_the_end(data)
    for step in (3, 6, 14):
        cut_off(step, "recover", "--data", data)
    fleetlog("recover", "--data", data)
    assert contents(serve()) == NOTES


def test_the_owner_can_give_lost_events_up_while_serving(data, serve, fleetlog):
    cut_the_end(data)
    gateway = serve()
    assert "Deleted" in fleetlog("recover", "--discard", "--data", data).out
    assert gateway.request("/healthz")[0] == 200
    fleetlog("verify", "--url", gateway.url)


def test_damage_in_the_middle_fails_health_and_is_mended_from_the_projections(data, serve, fleetlog):
    spoil(data, NOTES[4])
    gateway = serve()
    eventually(lambda: gateway.request("/healthz")[0] == 503)
    assert contents(gateway) == NOTES
    assert "event 5 of workspace 'shop'" in fleetlog("doctor", "--url", gateway.url, status=1).out
    gateway.stop()

    assert "Recovered 1 event." in fleetlog("recover", "--data", data).out
    assert contents(gateway.start()) == NOTES
    fleetlog("backup", data / "late.backup", "--url", gateway.url)


def test_a_spoilt_last_commit_is_not_taken_for_an_empty_log_and_is_mended(data, serve, fleetlog):
    spoil_the_last_commit(data)
    assert "lost 1 event" in fleetlog("verify", "--data", data, status=1).out

    assert "Recovered 1 event." in fleetlog("recover", "--data", data).out
    gateway = serve()
    assert contents(gateway) == NOTES
    assert gateway.call("get_board", workspace="shop")["claims"][0]["holder"] == "ana"


def test_with_no_copy_a_spoilt_last_commit_is_still_reported_and_the_rest_is_saved(data, serve, fleetlog):
    spoil_the_last_commit(data)
    shutil.rmtree(data / "projections")
    for command in (["verify"], ["backup", data / "late.backup"], ["erase", "shelf0"]):
        done = fleetlog(*command, "--data", data, status=1)
        assert "lacks its last 1 commit(s)" in done.out + done.err, command

    assert "ends before 1 commit that" in fleetlog("recover", "--data", data).out
    gateway = serve()
    gateway.call("remember", workspace="shop", content="Written since")
    assert contents(gateway) == [*NOTES, "Written since"]
    fleetlog("backup", data / "late.backup", "--url", gateway.url)


def test_with_no_copy_the_rest_is_saved_and_what_rested_on_the_gap_is_left_over(data, serve, fleetlog):
    gateway = serve()
    gateway.call("update_memory", id="shelf4", append="And the lids")
    gateway.stop()
    shutil.rmtree(data / "projections")
    spoil(data, NOTES[4])

    report = fleetlog("recover", "--data", data, "--json").json

    assert (report["recovered"], report["without_copy"], report["left_over"]) == (0, 1, 1)
    assert "And the lids" in json.loads(Path(report["left_over_in"]).read_text())["event"]["data"]["content"]
    assert contents(gateway.start()) == NOTES[:4] + NOTES[5:]


@pytest.mark.parametrize("harm", [Path.unlink, lambda file: file.write_text("{")], ids=["deleted", "spoilt"])
def test_a_stream_without_its_description_is_not_served_until_it_is_recovered(harm, data, serve, fleetlog):
    head = fleetlog("verify", "--data", data, "--json").json["head"]
    harm(stream_folder(data) / "meta.inf")
    start = run_fleetlog("serve", "--data", data, "--port", 0, "--model", "none")
    assert start.returncode == 1 and "meta.inf" in start.stderr and "fleetlog recover" in start.stderr
    assert "meta.inf" in fleetlog("doctor", "--data", data, status=1).out

    fleetlog("recover", "--data", data)

    gateway = serve()
    assert contents(gateway) == NOTES
    fleetlog("verify", "--url", gateway.url, "--head", head)


@pytest.fixture
def restored(data, stocked, fleetlog):
    shutil.rmtree(data / "nats")
    fleetlog("restore", stocked[0].with_name("early.backup"), "--data", data)


def test_a_restore_is_no_loss_and_its_later_events_can_still_be_brought_back(data, restored, serve, fleetlog):
    gateway = serve()
    assert contents(gateway) == NOTES[:6] and gateway.request("/healthz")[0] == 200
    assert "recover --from" in fleetlog("doctor", "--url", gateway.url).out
    # These take the numbers of two of the later events, and one takes an id as well.
    gateway.call("remember", workspace="shop", id="shelf7", content="Taken since")
    gateway.call("remember", workspace="shop", content="Written since")
    gateway.stop()
    assert "lost nothing" in fleetlog("recover", "--data", data).out

    report = fleetlog("recover", "--data", data, "--from", *copies(data), "--json").json

    assert NOTES[7] in Path(report["left_over_in"]).read_text()
    assert contents(gateway.start()) == [*NOTES[:7], *NOTES[8:], "Taken since", "Written since"]
    fleetlog("verify", "--url", gateway.url)


def test_an_erased_text_survives_in_no_copy_here_or_in_another_gateways_folder(
    data, restored, serve, fleetlog, tmp_path
):
    elsewhere = shutil.copytree(data / "set-aside", tmp_path / "elsewhere")
    [copy] = copies(data)
    assert str(copy) in fleetlog("erase", "shelf2", "--data", data).out
    assert not copies(data)

    shutil.copytree(elsewhere, data / "set-aside")
    assert "erased" in fleetlog("recover", "--data", data, "--from", *copies(data), status=1).err
    serve()
    assert not copies(data)


def test_an_erased_log_whose_end_is_lost_verifies_once_it_is_recovered(data, serve, fleetlog):
    for number in (1, 10):
        fleetlog("erase", f"shelf{number}", "--data", data)
    serve().stop()
    cut_the_end(data)
    assert not fleetlog("recover", "--data", data, "--json").json["erase_again"]
    assert fleetlog("verify", "--data", data, "--json").json["erased"] == {"shop": ["shelf1", "shelf10"]}


def test_a_store_that_is_gone_is_a_loss_to_each_gateway_and_any_of_their_copies_mends_it(
    data, stocked, restored, serve, fleetlog, tmp_path
):
    # The first gateway to find the store gone has read only half of the log, and the second all of it.
    second = tmp_path / "second"
    (second / "projections").mkdir(parents=True)
    fuller = shutil.copy(copies(data)[0], tmp_path)
    shutil.move(copies(data)[0], second / "projections")
    serve().stop()
    shutil.rmtree(data / "nats")
    serve().stop()
    shutil.copytree(data / "nats", second / "nats")

    gateway = serve(data=second)
    assert gateway.request("/healthz")[0] == 503
    lease = gateway.call("claim_topic", workspace="shop", topic_name="till", agent_id="bo")
    assert lease["fencing_token"] > stocked[1]

    fleetlog("recover", "--data", data)
    assert fleetlog("recover", "--data", data, "--from", fuller, "--json").json["recovered"] == 7
    fleetlog("erase", "shelf2", "--data", data)
    assert "erased" in fleetlog("recover", "--data", data, "--from", fuller, status=1).err


def test_a_backup_can_be_restored_where_a_gateway_has_found_the_store_gone(data, stocked, serve, fleetlog):
    backup = stocked[0].with_name("early.backup")
    shutil.rmtree(data / "nats")
    serve().stop()
    (copy,) = copies(data)  # The restore sets another aside.
    fleetlog("restore", backup, "--data", data)
    assert "not empty" in fleetlog("restore", backup, "--data", data, status=1).err
    assert fleetlog("recover", "--data", data, "--from", copy, "--json").json["recovered"] == 7


def test_a_store_from_before_an_erase_is_a_loss_and_its_text_must_be_erased_again(
    data, stocked, serve, fleetlog
):
    fleetlog("erase", "shelf2", "--data", data)
    serve().stop()
    shutil.rmtree(data / "nats")
    shutil.copytree(stocked[0] / "nats", data / "nats")

    assert "The log has lost" in fleetlog("verify", "--data", data, status=1).out
    assert "fleetlog erase shelf2" in fleetlog("recover", "--data", data).out

    assert fleetlog("erase", "shelf2", "--data", data, "--json").json["blanked"] == 1
    fleetlog("verify", "--data", data)
