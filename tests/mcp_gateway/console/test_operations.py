"""The console's own operations, at their edges."""

from tests.harness import refusal


def test_only_the_consoles_own_files_are_served(gateway):
    assert gateway.request("/console/app.js")[0] == 200
    for name in ("../files.py", "%2e%2e/files.py", "vendor/refresh.sh", "views"):
        assert gateway.request(f"/console/{name}")[0] == 404


def test_a_watch_keeps_its_mark_until_something_moves(call):
    mark = call("watch_workspace")["mark"]
    assert call("watch_workspace", after=mark, wait_seconds=0.1)["mark"] == mark
    call("create_task", title="One")
    moved = call("watch_workspace", after=mark, wait_seconds=50)
    assert moved["mark"] != mark and moved["counts"]["tasks"] == {"pending": 1}


def test_pages_of_memories_stored_at_one_moment_neither_skip_nor_repeat(call):
    notes = [{"origin": "notes", "part": str(n), "content": f"Shelf {n}"} for n in range(25)]
    stored = call("ingest", memories=notes, defer_vectors=True)["memories"]
    pages = [call("browse_memories", offset=offset, limit=10)["memories"] for offset in (0, 10, 20)]
    assert sorted(row["id"] for page in pages for row in page) == sorted(result["id"] for result in stored)


def test_a_search_finds_part_of_a_word_and_an_id_even_among_the_forgotten(call):
    note = call("remember", content="Orders are in PostgreSQL.")["id"]
    call("forget", id=note)
    assert call("browse_memories", query="postg")["total"] == 0
    for query in ("POSTG", note):
        assert call("browse_memories", query=query, statuses="forgotten")["total"] == 1


def test_a_graph_that_is_cut_keeps_the_linked_and_has_no_loose_edge(call):
    ends = [call("remember", content=f"End {n}")["id"] for n in range(4)]
    hub = call("remember", content="Hub", links=ends)["id"]
    call("remember", content="The newest, but alone")
    graph = call("get_graph", limit=3)
    assert [node["id"] for node in graph["nodes"]] == [hub, *ends[:2]]
    assert ([edge["target"] for edge in graph["edges"]], graph["more"]) == (ends[:2], True)


def test_a_conflict_shows_once_and_ends_when_either_agent_leaves_the_file(call):
    for agent in ("builder", "tester", "builder"):
        call("post_to_board", kind="editing", files=["a.py", f"{agent}.py"], agent_id=agent)
    [conflict] = call("get_attention")["conflicts"]
    assert (conflict["agents"], conflict["files"]) == (["builder", "tester"], ["a.py"])
    call("post_to_board", kind="editing", close="true", agent_id="tester")
    assert call("get_attention")["conflicts"] == []


def test_the_brain_runs_only_in_a_repository_that_the_gateway_was_given(call):
    assert "--repo" in refusal(call, "run_brain", action="build")["message"]
    assert refusal(call, "run_brain", action="build", repo=".")["code"] == "invalid"
