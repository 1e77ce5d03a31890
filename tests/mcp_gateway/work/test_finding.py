from eventlog.format.commits import decode_commit
from eventlog.maintenance.backup import Backup
from tests.harness import refusal, run_fleetlog


def ids(found):
    return [each["id"] for each in found]


def test_a_task_is_found_by_meaning_beside_a_memory_of_the_same_id(call):
    call("remember", id="login", content="The canteen closes at two.")
    call("create_task", id="login", title="Users cannot sign in after a password reset")
    call("create_task", id="logo", title="Redraw the logo", description="In two colours.")
    query = "authentication is broken when credentials change"
    assert ids(call("get_tasks", query=query)["tasks"]) == ["login"]
    assert call("get_tasks", query=query, status="completed")["tasks"] == []
    best = call("brain_recall", query=query)["results"][0]
    assert (best["id"], best["kind"], best["status"]) == ("login", "task", "pending")
    assert call("brain_recall", query="canteen")["results"][0]["kind"] == "fact"
    assert ids(call("brain_recall", kinds=["task"])["results"]) == ["logo", "login"]
    assert call("get_memory", id="login")["memory"]["type"] == "fact"
    assert call("get_memory", id="logo")["memory"]["content"] == "In two colours."
    assert "Redraw" not in str(
        [call("get_context", query="Redraw the logo"), call("find_similar", content="logo")]
    )

    call("update_task", task_id="logo", title="Buy a faster espresso machine")
    assert ids(call("get_tasks", query="coffee maker")["tasks"]) == ["logo"]


def test_many_tasks_do_not_crowd_out_a_memory_or_wait_for_vectors(call):
    call("remember", id="lock", content="Take the lock first, or an invoice may be sent twice.")
    call(
        "create_workflow_dag",
        name="w",
        nodes=[{"id": f"n{n}", "task": f"Send invoice {n}"} for n in range(60)],
    )
    recalled = call("brain_recall", query="send invoice")
    assert "lock" in ids(recalled["results"])
    assert len(recalled["results"]) == 8
    assert "warnings" not in recalled


def test_a_near_twin_of_an_open_task_is_pointed_out(call):
    call("create_task", id="first", title="Fix the flaky login test")
    assert "similar" not in call("create_task", title="Fix the broken export to CSV")
    second = call("create_task", id="second", title="Repair the flaky test for logging in")
    assert ids(second["similar"]) == ["first"]
    assert "[first]" in second["warnings"][0]
    for task_id in ("first", "second"):
        call("update_task", task_id=task_id, status="completed")
    assert "similar" not in call("create_task", title="Fix the flaky login test")

    [node] = call("create_workflow_dag", name="w", nodes=[{"id": "a", "task": "Rotate the signing keys"}])[
        "nodes"
    ]
    assert ids(call("create_task", title="Rotate signing key")["similar"]) == [node["task_id"]]


def test_words_serve_without_a_model_and_across_a_restart(start_gateway):
    gateway = start_gateway("--model", "none")
    gateway.call("create_task", id="keys", title="Rotate the signing keys")
    gateway.restart()
    assert ids(gateway.call("get_tasks", query="signing")["tasks"]) == ["keys"]
    assert ids(gateway.call("create_task", title="rotate signing keys")["similar"]) == ["keys"]
    assert "similar" not in gateway.call("create_task", title="Rotate the logs")


def test_only_writing_its_text_embeds_a_task_and_erasing_takes_the_vector(start_gateway, tmp_path):
    def vectors():
        (tmp_path / "log").write_bytes(gateway.request("/backup")[1])
        with (tmp_path / "log").open("rb") as file:
            return [vector.id for commit in Backup(file) for vector in decode_commit(commit).vectors]

    gateway = start_gateway()
    gateway.call("create_task", id="t", title="Call the dentist")
    gateway.call("claim_task", agent_id="ana")
    gateway.call("update_task", task_id="t", title="Call the dentist", status="completed", agent_id="ana")
    gateway.call("ingest", tasks=[{"id": "old", "title": "Sweep the yard"}])
    assert vectors() == ["task\nt"]
    gateway.stop()
    assert run_fleetlog("erase", "t", "--data", gateway.data).returncode == 0
    gateway.start()
    assert vectors() == []
    assert gateway.call("get_tasks", query="dentist")["tasks"] == []
    assert refusal(gateway.call, "get_memory", id="t")["code"] == "not_found"


def test_a_description_does_not_hide_a_twin(call):
    description = "See src/sync/retry.ts and src/units.ts"
    call("create_task", id="first", title="Stop duplicated sensor uploads", description=description)
    assert "similar" not in call("create_task", title="Compress sensor uploads")
    assert ids(call("create_task", title="Fix duplicate uploads from sensors")["similar"]) == ["first"]
