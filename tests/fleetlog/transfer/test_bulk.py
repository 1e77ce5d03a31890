import pytest

from fleetlog.errors import Refused
from fleetlog.transfer import bulk


@pytest.fixture
def connection(gateway, workspace):
    with gateway.connect(workspace=workspace) as connection:
        yield connection


def passages(count):
    return [{"origin": "talk", "part": str(n), "kind": "doc", "text": f"Turn {n}"} for n in range(count)]


def test_more_records_than_a_request_holds_go_in_and_come_out_page_by_page(connection, monkeypatch):
    monkeypatch.setattr(bulk, "PAGE_RECORDS", 150)
    steps = []
    ingested = bulk.ingest(
        connection, {"sources": passages(501)}, defer_vectors=True, progress=lambda *step: steps.append(step)
    )
    assert steps == [(200, 501), (400, 501), (501, 501)]
    listed = list(bulk.list_records(connection, "sources", fields=["id", "part"]))
    sent = [{"id": result["id"], "part": str(n)} for n, result in enumerate(ingested.results["sources"])]
    assert listed == sorted(sent, key=lambda record: record["id"])


def test_a_pruned_passage_is_gone_until_it_is_sent_again(connection):
    first = bulk.ingest(connection, {"sources": passages(2)})
    pruned = bulk.ingest(connection, {"prune": [{"origin": "talk", "keep": ["0"]}]})
    assert pruned.forgotten == [first.results["sources"][1]["id"]]
    assert len(list(bulk.list_records(connection, "sources"))) == 1
    bulk.ingest(connection, {"sources": passages(2)})
    assert len(list(bulk.list_records(connection, "sources"))) == 2


def test_a_pruned_memory_returns_with_its_status_and_what_explains_it(connection):
    notes = {"memories": [{"origin": "notes", "part": text, "content": text} for text in ("Rye", "Spelt")]}
    stale, replaced = (result["id"] for result in bulk.ingest(connection, notes).results["memories"])
    connection.call("update_memory", id=stale, status="stale", reason="The mill closed")
    connection.call("remember", id="new", content="Emmer", links=[{"to": replaced, "kind": "supersedes"}])
    bulk.ingest(connection, {"prune": [{"origin": "notes", "keep": []}]})
    bulk.ingest(connection, notes)
    back = {memory["id"]: memory for memory in bulk.list_records(connection, "memories")}
    assert (back[stale]["status"], back[stale]["stale_reason"]) == ("stale", "The mill closed")
    assert (back[replaced]["status"], back[replaced]["superseded_by"]) == ("superseded", "new")


def test_the_same_words_about_another_user_are_no_twin(connection):
    rows = [
        {"origin": f"row {n}", "content": "Likes tea", "metadata": {"user_id": user}}
        for n, user in enumerate(("ana", "bo", "bo", None))
    ]
    results = bulk.ingest(connection, {"memories": rows}).results["memories"]
    assert [result["outcome"] for result in results] == ["created", "created", "twin", "twin"]


def test_a_record_too_large_for_any_request_stops_no_other(connection):
    small, huge = passages(2)
    results = bulk.ingest(connection, {"sources": [huge | {"text": "x" * 5_000_000}, small]}).results[
        "sources"
    ]
    assert (results[0]["error"]["code"], results[1]["outcome"]) == ("too_large", "created")


def test_a_fault_of_the_call_itself_is_not_blamed_on_its_records(gateway):
    with gateway.connect(workspace="no such name") as connection, pytest.raises(Refused, match="workspace"):
        bulk.ingest(connection, {"sources": passages(2)})
