import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from eventlog.events.messages import InboxRead
from eventlog.format.commits import Stamp
from mcp_gateway.coordination.rules.board import post_to_board
from mcp_gateway.coordination.rules.claims import claim_topic
from tests.harness import eventually, refusal
from tests.story import NOON


def inbox(call, agent, **options):
    return call("get_inbox", agent_id=agent, **options)["items"]


def test_a_message_is_private_and_still_shows_once_seen(call):
    call("notify", agent_id="b", sender="a", message="The vault code changed")
    [item] = inbox(call, "b")
    assert (item["kind"], item["from"], item["message"]) == ("notify", "a", "The vault code changed")
    assert inbox(call, "b") == [item | {"seen": True}]
    others = [
        call(tool, agent_id="c")
        for tool in ("get_inbox", "get_delta", "get_history", "get_board", "brain_recall")
    ]
    assert "vault" not in json.dumps([*others, call("get_history"), call("brain_recall", query="vault code")])
    assert "vault" in json.dumps(call("get_history", agent_id="b"))


def test_marks_say_what_had_been_seen_ten_minutes_ago(story):
    for n, minutes in ((1, 0), (2, 8)):
        story.state.apply(InboxRead(through=n * 10), Stamp(n, NOON + timedelta(minutes=minutes), "b"))
    marks = story.state.inbox_marks
    assert [marks.seen_through("b", before=NOON + timedelta(minutes=m)) for m in (-1, 1, 9)] == [0, 10, 20]


def test_a_broadcast_reaches_everyone_but_its_sender(call):
    call("notify", agent_id="*", sender="a", message="Freeze at noon")
    assert [len(inbox(call, agent)) for agent in "abc"] == [0, 1, 1]


def test_an_unknown_recipient_is_accepted_with_the_nearest_name(call):
    inbox(call, "builder")
    assert "'builder'" in call("notify", agent_id="biulder", message="Hello")["warnings"][0]
    assert "warnings" not in call("notify", agent_id="builder", message="Hello")


def test_waiting_ends_with_something_new_and_not_with_what_was_seen(call):
    call("notify", agent_id="b", message="Old")
    inbox(call, "b")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(inbox, call, "b", wait_seconds=50)
        call("notify", agent_id="c", message="For another")
        call("notify", agent_id="b", message="New")
        assert [item["message"] for item in waiting.result()] == ["Old", "New"]


def test_a_long_inbox_comes_in_pages_and_loses_nothing(call):
    sent = [call("notify", agent_id="b", message=f"{n} " + "x" * 9000)["id"] for n in range(10)]
    new = [item["id"] for _ in range(4) for item in inbox(call, "b") if not item.get("seen")]
    assert new == sent


def test_a_cut_never_hides_one_of_several_tasks_that_became_ready_together(call):
    nodes = [{"id": f"n{n}", "task": "x" * 250, "assignee": "b"} for n in range(6)]
    call("create_workflow_dag", name="wide", nodes=nodes)
    call("notify", agent_id="b", message="After them")
    pages = [inbox(call, "b", max_tokens=300) for _ in range(3)]
    assert "After them" in [item["message"] for page in pages for item in page]
    assert len(inbox(call, "b")) == 7


def test_an_open_vote_stays_until_it_is_cast(call):
    inbox(call, "b")
    proposed = call("remember", content="Ship on Mondays", propose=True, agent_id="a")
    call("vote", memory_id=proposed["id"], verdict="approve", agent_id="a")
    for _ in range(2):
        [item] = inbox(call, "b")
        assert (item["kind"], item["memory_id"], item["approve"], item["reject"]) == (
            "vote",
            proposed["id"],
            1,
            0,
        )
    call("vote", memory_id=proposed["id"], verdict="approve", agent_id="b")
    assert [(item["kind"], "approved" in item["message"]) for item in inbox(call, "b")] == [("notify", True)]


def test_an_inbox_needs_a_name(call):
    assert "agent_id" in refusal(call, "get_inbox")["message"]


def test_editing_anothers_file_warns_each_time_and_raises_one_conflict_for_both(story):
    story.do(post_to_board, "a", kind="editing", files=["./src//app.py"])
    for agent, other in ("ba", "ab", "ba"):
        story.do(post_to_board, agent, kind="editing", files=["src/app.py"])
        assert story.warnings[0].startswith(f"{other} was editing src/app.py")
    assert [[message.kind for message in story.messages_to(agent)] for agent in "ab"] == [["conflict"]] * 2


def test_a_file_is_free_after_half_an_hour_or_once_its_post_is_closed(story):
    story.do(post_to_board, "a", kind="editing", files=["x"])
    story.later(minutes=31)
    story.do(post_to_board, "b", kind="editing", files=["x"])
    assert story.warnings == []
    story.do(post_to_board, "b", kind="editing", close=True)
    story.do(post_to_board, "c", kind="editing", files=["x"])
    assert story.warnings == []


def test_conflicts_grow_with_the_editors_of_a_file_and_each_editor_hears_of_one(story):
    for number in range(60):
        story.do(post_to_board, f"editor-{number}", kind="editing", files=["src/till.py"])
    assert len(story.events) == 11 and "editor-58" in story.warnings[0]
    assert story.warnings[-1].endswith("So were others before: `get_board` lists them.")
    assert all(story.messages_to(f"editor-{number}") for number in range(60))


def test_editing_under_anothers_claim_warns(story):
    story.do(claim_topic, "a", topic_name="src/")
    story.do(post_to_board, "b", kind="editing", files=["src/app.py"])
    assert "a holds src/" in story.warnings[0]


def test_the_board_shows_who_is_doing_what(call):
    todo = call("post_to_board", kind="todo", text="Renew the certificate", agent_id="a")
    assert todo["warnings"] == []
    call("claim_topic", topic_name="deploy", agent_id="b", reason="Release")
    call("remember", content="Ship on Mondays", propose=True, agent_id="a")
    board = call("get_board")
    assert [post["text"] for post in board["posts"]] == ["Renew the certificate"]
    assert {agent["name"] for agent in board["agents"]} == {"a", "b"}
    assert (board["claims"][0]["holder"], board["ballots"][0]["waiting_for"]) == ("b", ["a", "b"])
    call("post_to_board", kind="todo", close=todo["id"], agent_id="b")
    assert call("get_board")["posts"] == []


def test_a_ballot_in_global_reaches_agents_in_every_workspace(start_gateway):
    gateway = start_gateway("--model", "none")
    proposed = gateway.call("remember", workspace="global", type="rule", content="Sign commits", propose=True)
    for agent, workspace in (("a", "shop"), ("b", "lab")):
        with gateway.connect(agent=agent, workspace=workspace) as connection:
            [item] = connection.call("get_inbox")["items"]
            tally = connection.call("vote", memory_id=item["memory_id"], verdict="yes")
    assert (tally["memory_id"], tally["status"], tally["workspace"]) == (proposed["id"], "approved", "global")
    gateway.call("notify", workspace="global", agent_id="*", message="Freeze at noon")
    for seen in (None, True):
        told = gateway.call("get_inbox", agent_id="a", workspace="shop")["items"]
        assert [("approved" in item["message"], item.get("seen")) for item in told] == [
            (True, seen),
            (False, seen),
        ]


def test_many_open_tasks_do_not_crowd_out_a_message_that_was_seen(call):
    call(
        "create_workflow_dag",
        name="wide",
        nodes=[{"id": n, "task": "x" * 250, "assignee": "b"} for n in range(150)],
    )
    inbox(call, "b")
    call("notify", agent_id="b", message="Stop")
    assert all("Stop" in [item["message"] for item in inbox(call, "b")] for _ in range(2))


def test_closing_one_edit_can_open_the_next_and_a_folder_covers_its_files(story):
    first = story.do(post_to_board, "a", kind="editing", files=["x.py"])
    story.do(post_to_board, "a", kind="editing", files=["docs/"], close=first.id)
    story.do(post_to_board, "b", kind="editing", files=["x.py", "docs/a.md"])
    assert [warning.split(" at ")[0] for warning in story.warnings] == ["a was editing docs/a.md"]


def test_a_token_that_is_revoked_during_a_wait_gets_nothing(start_gateway):
    gateway = start_gateway("--model", "none")
    owner = gateway.connect(token=gateway.call("create_token", name="owner", scope="admin")["token"])
    agent = gateway.connect(token=owner.call("create_token", name="b", agent="b")["token"])
    with owner, agent, ThreadPoolExecutor() as pool:
        waiting = pool.submit(refusal, agent.call, "get_inbox", wait_seconds=50)
        eventually(lambda: owner.call("get_board")["agents"])
        owner.call("revoke_token", id="b")
        owner.call("notify", agent_id="b", message="The new code")
        assert waiting.result()["code"] == "forbidden"


def test_a_wait_without_a_token_ends_with_the_first_token(start_gateway):
    gateway = start_gateway("--model", "none")
    with gateway.connect(agent="b") as agent, ThreadPoolExecutor() as pool:
        waiting = pool.submit(refusal, agent.call, "get_inbox", wait_seconds=50)
        eventually(lambda: gateway.call("get_board")["agents"])
        with gateway.connect(token=gateway.call("create_token", name="o", scope="admin")["token"]) as owner:
            owner.call("notify", agent_id="b", message="The new code")
        assert waiting.result()["code"] == "forbidden"


def test_an_expired_message_is_in_no_inbox_or_news_and_stays_in_history(call):
    call("start_agent", agent_id="b", conversation="one")
    call("notify", agent_id="*", sender="a", message="Freeze until Friday", expires="2h")
    for recipient in ("b", "*"):
        call("notify", agent_id=recipient, sender="a", message="Restarting now", expires="1s")
    eventually(lambda: len(inbox(call, "c", all=True)) == 1)

    assert not call("check_in", agent_id="b", stopping=True).get("message_waits")
    news = call("check_in", agent_id="b", news=True)["news"]
    assert ("Freeze" in news, "Restarting" in news) == (True, False)
    assert [item["message"] for item in inbox(call, "b", all=True)] == ["Freeze until Friday"]
    assert "Restarting now" in json.dumps(call("get_history"))


def test_a_message_that_would_arrive_expired_is_refused(call):
    assert "has passed" in str(refusal(call, "notify", agent_id="*", message="Late", expires="yesterday"))
