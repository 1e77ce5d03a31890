import random

from tests.harness import refusal


def changes(delta):
    return {change["id"]: change["change"] for change in delta["changes"]}


def test_a_delta_is_the_net_effect_for_each_memory(call):
    for memory_id in ("edited", "dropped", "untouched"):
        call("remember", content=f"Text of {memory_id}", id=memory_id)
    cursor = call("get_context")["cursor"]
    call("update_memory", id="edited", append="More")
    call("update_memory", id="edited", tags=["ops"], agent_id="b")
    call("forget", id="dropped")
    for memory_id in ("new", "passing"):
        call("remember", content=f"Text of {memory_id}", id=memory_id)
    call("update_memory", id="new", append="More")
    call("forget", id="passing")
    call("notify", agent_id="b", message="Private")
    delta = call("get_delta", cursor=cursor)
    assert changes(delta) == {"edited": "updated", "dropped": "deleted", "new": "created"}
    assert (
        delta["changes"][0]["summary"].startswith("Changed content, tags."),
        delta["changes"][0]["by"],
    ) == (True, "b")
    assert call("get_delta", cursor=delta["cursor"])["changes"] == []


def test_with_no_argument_each_agent_goes_on_from_its_own_last_delta(call):
    call("remember", content="First", id="first")
    assert changes(call("get_delta", agent_id="a")) == {"first": "created"}
    call("remember", content="Second", id="second")
    assert changes(call("get_delta", agent_id="a")) == {"second": "created"}
    assert len(call("get_delta", agent_id="a", since="1h")["changes"]) == 2
    assert changes(call("get_delta", agent_id="a")) == {}
    assert len(call("get_delta", agent_id="b")["changes"]) == 2


def test_paging_through_two_logs_under_writes_never_skips_or_repeats(start_gateway):
    call, chance = start_gateway("--model", "none").call, random.Random(7)
    cursor, written, seen, more = call("get_context", workspace="shop")["cursor"], [], [], True
    while more or len(written) < 60:
        for _ in range(chance.randrange(5) if len(written) < 60 else 0):
            written.append(
                call("remember", content=f"Fact {len(written)}", workspace=chance.choice(["shop", "global"]))[
                    "id"
                ]
            )
        delta = call("get_delta", workspace="shop", cursor=cursor, limit=chance.randint(1, 3))
        seen += [change["id"] for change in delta["changes"]]
        cursor, more = delta["cursor"], delta["more"]
    assert sorted(seen) == sorted(written)


def test_a_cursor_from_elsewhere_is_refused(call, gateway):
    for cursor in ("nonsense", "é", gateway.call("get_context", workspace="elsewhere")["cursor"]):
        assert refusal(call, "get_delta", cursor=cursor)["code"] == "invalid"


def test_a_gateway_that_is_behind_a_cursor_never_moves_it_back(start_gateway):
    behind, ahead = (start_gateway("--model", "none") for _ in range(2))
    behind.call("remember", content="First")
    for text in ("First", "Second"):
        ahead.call("remember", content=text)
    cursor = ahead.call("get_delta")["cursor"]
    assert behind.call("get_delta", cursor=cursor) == {
        "changes": [],
        "cursor": cursor,
        "more": False,
        "workspace": "default",
    }


def test_a_look_at_only_the_latest_does_not_skip_what_came_before(call):
    call("remember", content="First")
    call("get_delta", agent_id="a")
    call("remember", content="Missed", id="missed")
    cursor = call("get_context")["cursor"]
    call("remember", content="Recent", id="recent")
    assert list(changes(call("get_delta", agent_id="a", cursor=cursor))) == ["recent"]
    assert list(changes(call("get_delta", agent_id="a"))) == ["missed", "recent"]
