import contextlib
import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_gateway.catalog import OPERATIONS
from mcp_gateway.core.parsing import decode_json, fields_of, normalised, parse
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.times import parse_time
from mcp_gateway.memory.rules.links import LinkInput
from tests.story import NOON

REQUIRED = {
    "remember": {"content": "x"},
    "update_task": {"task_id": "t"},
    "claim_topic": {"topic_name": "t"},
    "vote": {"memory_id": "m", "verdict": "no"},
}


def parsed(tool, **arguments):
    return parse(OPERATIONS[tool].input, normalised(REQUIRED.get(tool, {}) | arguments), NOON)


@pytest.mark.parametrize(
    ("tool", "name", "sent", "meant"),
    [
        ("remember", "tags", '["a", "b"]', ("a", "b")),
        ("remember", "tags", "a, #b,,a", ("a", "b")),
        ("remember", "tags", None, ()),
        ("remember", "tags", "['ops', 'db']", ("ops", "db")),
        ("remember", "tags", "[slug]/a, b/[id]", ("[slug]/a", "b/[id]")),
        ("update_task", "task_id", "wf.test[py311]", "wf.test[py311]"),
        ("update_task", "task_id", "[wf.test[py311]]", "wf.test[py311]"),
        ("remember", "links", "m1", (LinkInput("m1"),)),
        ("remember", "links", '[{"to": "[m1]", "kind": "Depends-On"}]', (LinkInput("m1", "depends_on"),)),
        ("remember", "links", {"to": "m1"}, (LinkInput("m1"),)),
        ("remember", "type", "Correction", "feedback"),
        ("remember", "propose", "Yes", True),
        ("remember", "workspace", " Shop ", "shop"),
        ("remember", "metadata", '{"a": 1}', {"a": 1}),
        ("remember", "content", "cafe\u0301 \ud83d", "caf\u00e9 \ufffd"),
        ("remember", "content", 42, "42"),
        ("remember", "expires", "14d", NOON + timedelta(days=14)),
        ("remember", "occurred_at", "", None),
        ("claim_topic", "ttl_seconds", "60", 60),
        ("claim_topic", "ttl_seconds", 60.0, 60),
        ("update_task", "status", "in-progress", "in_progress"),
        ("update_task", "status", "DONE", "completed"),
        ("update_task", "priority", "P1", 1),
        ("vote", "verdict", True, "approve"),
        ("vote", "verdict", "no", "reject"),
    ],
)
def test_sloppy_arguments_are_read_as_meant(tool, name, sent, meant):
    assert getattr(parsed(tool, **{name: sent}), name) == meant


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "said"),
    [
        ("remember", {"contnet": "x"}, "invalid", "Did you mean 'content'"),
        ("remember", {"content": "  "}, "invalid", "`content` is required"),
        ("remember", {"type": "law"}, "invalid", "one of decision, fact"),
        ("remember", {"workspace": "a.>"}, "invalid", "`workspace`"),
        ("remember", {"workspace": "_system"}, "invalid", "`workspace`"),
        ("remember", {"agent_id": "a\r\nb"}, "invalid", "line break"),
        ("remember", {"occurred_at": "03/04/2026"}, "invalid", "ISO 8601"),
        ("remember", {"content": "é" * 32_769}, "too_large", "65,536"),
        ("remember", {"expires": 30}, "invalid", "14d"),
        ("remember", {"occurred_at": "2024"}, "invalid", "a date"),
        ("get_memory", {"id": "m", "version": 1e60}, "invalid", "whole number"),
        ("remember", {"title": "x" * 301}, "too_large", "300"),
        ("remember", {"agent_id": "x" * 65}, "too_large", "64"),
        ("remember", {"tags": list(map(str, range(51)))}, "too_large", "50"),
        ("remember", {"links": list(map(str, range(201)))}, "too_large", "200"),
        ("remember", {"metadata": json.loads('{"a":' * 32 + "1" + "}" * 32)}, "too_large", "32 deep"),
        ("notify", {"agent_id": "a", "message": "x" * 16_385}, "too_large", "16,384"),
        ("claim_topic", {"ttl_seconds": 604_801}, "invalid", "from 1 to 604800"),
        ("claim_topic", {"ttl_seconds": True}, "invalid", "whole number"),
        ("claim_topic", {"wait_seconds": "nan"}, "invalid", "from 0 to 50"),
        ("create_workflow_dag", {"name": "w", "nodes": [{"task": "a"}]}, "invalid", "`nodes[0].id`"),
    ],
)
def test_bad_arguments_are_refused_with_the_cause(tool, arguments, code, said):
    with pytest.raises(Refusal) as raised:
        parsed(tool, **arguments)
    assert (raised.value.code, said in raised.value.message) == (code, True), raised.value.message


@pytest.mark.parametrize(
    "sent",
    [
        "2026-03-02T10:00:00Z",
        "2026-03-02t10:00:00z",
        "2026-03-02 10:00",
        "2026-03-02T11:00:00+01:00",
        1772445600,
        "1772445600000",
        "2h",
        "120 minutes ago",
    ],
)
def test_every_spelling_of_a_time_is_the_same_moment(sent):
    assert parse_time(sent, NOON) == datetime(2026, 3, 2, 10, tzinfo=UTC)


any_text = st.text(st.characters(codec=None) | st.sampled_from("\\u\ud83d\ude00"), max_size=12)
any_json = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | any_text
    | st.sampled_from(["[", "{}", "[[1]]", "9" * 30, "0001-01-01T00:00+14:00"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["to", "id", "text", "task", "ref"]), inner, max_size=3)
    ),
    max_leaves=5,
)


@settings(max_examples=600)
@given(st.sampled_from(sorted(OPERATIONS)), st.data())
def test_any_json_is_read_or_refused_and_never_a_crash(tool, data):
    fields = fields_of(OPERATIONS[tool].input)
    arguments = {name: "x" for name, (_, required) in fields.items() if required}
    arguments[data.draw(st.sampled_from(sorted(fields)))] = data.draw(any_json)
    with contextlib.suppress(Refusal):
        assert isinstance(parse(OPERATIONS[tool].input, normalised(arguments), NOON), OPERATIONS[tool].input)


@given(any_text)
def test_only_lone_surrogates_are_replaced(text):
    sent = json.dumps(text)
    assert decode_json(sent.encode()) == "".join(
        "\ufffd" if "\ud800" <= c <= "\udfff" else c for c in json.loads(sent)
    )


@given(st.lists(st.sampled_from([r"\\", r"\ud83d", r"\uDE00", r"\u005c", "ud83d", "u005c"]), max_size=6))
def test_an_escaped_backslash_starts_no_escape(pieces):
    sent = f'"{"".join(pieces)}"'
    assert decode_json(sent.encode()) == normalised(json.loads(sent))
