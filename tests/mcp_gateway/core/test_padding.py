"""The blanks that strict models fill in, and the keys that clients add."""

import json

import pytest

from mcp_gateway.catalog import OPERATIONS
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.schemas import input_schema
from mcp_gateway.pipeline.identity import Origin
from mcp_gateway.pipeline.operation import tools_among
from mcp_gateway.pipeline.reading import read
from mcp_gateway.web.mcp_server import needless_arguments
from tests.harness import refusal
from tests.story import NOON

TOOLS = tools_among(OPERATIONS)
BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}
CLIENTS_KEYS = {
    "wait_for_previous": True,
    "explanation": "The user asked",
    "security_risk": "LOW",
    "request_heartbeat": True,
    "task_progress": "- [x] Look",
    "toolCallId": "call_1",
    "sessionId": "s1",
    "context": "Looking around",
    "_meta": {"trace": 1},
    "dry_run": False,
}


def reading(tool, **arguments):
    return read(OPERATIONS[tool], arguments, NOON)


def least_call(tool):
    schema = input_schema(TOOLS[tool].input, brief=True)
    return {name: schema["properties"][name].get("enum", ["x"])[0] for name in schema.get("required", ())}


@pytest.mark.parametrize("tool", TOOLS)
def test_a_form_of_blanks_means_what_its_required_arguments_mean(tool):
    fields = input_schema(TOOLS[tool].input, brief=True)["properties"]
    assert all(field["type"] in BLANKS for field in fields.values())
    blanks = {name: field.get("enum", [BLANKS[field["type"]]])[0] for name, field in fields.items()}
    form = reading(tool, **blanks | least_call(tool))
    assert form.command == reading(tool, **least_call(tool)).command
    [warning] = form.warnings
    assert "workspace" in warning


@pytest.mark.parametrize("tool", ["update_memory", "update_task", "save_skill", "leave_handoff", "notify"])
def test_a_form_is_still_told_by_the_fewer_arguments_of_a_named_connection(tool):
    needless = needless_arguments(TOOLS[tool], Origin(agent="ana", workspace="shop"))
    fields = input_schema(TOOLS[tool].input, brief=True, without=needless)["properties"]
    blanks = {name: field.get("enum", [BLANKS[field["type"]]])[0] for name, field in fields.items()}
    assert reading(tool, **blanks | least_call(tool)).command == reading(tool, **least_call(tool)).command


@pytest.mark.parametrize(
    "telltale",
    [{"title": ""}, {"title": " "}, {"status": ""}, {"status": "unset"}, {"fencing_token": 0}, {"tags": ""}],
)
def test_one_blank_that_can_mean_nothing_makes_all_blanks_absent(telltale):
    blanks = {"description": "", "assignee": "", "deps": [""], "tags": [], "priority": 0, "metadata": "{}"}
    form = reading("update_task", task_id="t", comment="Begun", **blanks | telltale)
    assert form.command == reading("update_task", task_id="t", comment="Begun").command
    assert all(name in form.warnings[0] for name in blanks | telltale)


@pytest.mark.parametrize(
    ("tool", "sent", "meant"),
    [
        ("update_memory", {"append": "More", "content": "", "tags": []}, {"append": "More"}),
        ("update_memory", {"append": "More", "replace": "", "tags": []}, {"append": "More"}),
        ("update_memory", {"expected_version": 0, "tags": []}, {}),
        ("update_memory", {"links": [{"to": "", "kind": "relates"}], "tags": []}, {}),
        ("update_memory", {"find": "old", "replace": "", "title": ""}, {"find": "old", "replace": ""}),
        ("remember", {"links": '[{"to": "m", "kind": "unset"}]'}, {"links": ["m"]}),
        ("save_skill", {"steps": [{"text": "", "command": ""}], "gotchas": []}, {}),
        ("save_skill", {"steps": ["Go"], "content": "", "gotchas": [], "description": ""}, {"steps": ["Go"]}),
        ("update_memory", {"content": "New", "append": "", "tags": []}, {"content": "New"}),
        ("get_tasks", {"limit": 0, "ready": False}, {}),
    ],
)
def test_forms_are_known_on_other_tools_and_inside_objects(tool, sent, meant):
    assert (
        reading(tool, **least_call(tool) | sent).command == reading(tool, **least_call(tool) | meant).command
    )


@pytest.mark.parametrize(
    ("tool", "sent"),
    [
        ("create_task", {"description": "", "priority": 0, "assignee": None}),
        ("update_task", {"assignee": "", "parent": "", "description": "", "deps": (), "priority": 0}),
        ("update_memory", {"tags": (), "metadata": {}}),
        ("update_memory", {"find": "old", "replace": ""}),
        ("get_tasks", {"ready": False}),
        ("get_memory", {"depth": 0}),
    ],
)
def test_blanks_that_can_mean_something_still_do(tool, sent):
    command, _, warnings = reading(tool, **least_call(tool) | json.loads(json.dumps(sent)))
    assert ({name: getattr(command, name) for name in sent}, warnings) == (sent, [])


def test_a_form_does_not_excuse_what_is_required():
    with pytest.raises(Refusal, match=r"`steps\[0\].text` is required"):
        reading("save_skill", slug="s", title="", steps=[{"text": "", "command": "make"}])


def test_operations_that_are_no_tools_are_taken_at_their_word():
    assert reading("change_settings", workspace="", rule_ballots=False).command.rule_ballots is False
    with pytest.raises(Refusal, match="Unknown argument 'lifetime'"):
        reading("create_token", name="ci", lifetime="1d")


@pytest.mark.parametrize("tool", TOOLS)
def test_a_clients_own_keys_are_ignored_and_named(tool):
    padded, plain = reading(tool, **least_call(tool), **CLIENTS_KEYS), reading(tool, **least_call(tool))
    assert (padded.command, padded.meant) == (plain.command, plain.meant)
    assert all(key in padded.warnings[0] for key in CLIENTS_KEYS)


@pytest.mark.parametrize("spelled", [list, json.dumps, lambda nodes: nodes[0]])
def test_keys_inside_objects_are_ignored_too(spelled):
    padded = reading("create_workflow_dag", name="w", nodes=spelled([{"id": "a", "task": "Go", "hue": 1}]))
    assert padded.meant == {"name": "w", "nodes": [{"id": "a", "task": "Go"}]}
    assert "nodes[].hue" in padded.warnings[0]


@pytest.mark.parametrize(
    ("tool", "key", "value"),
    [
        *(("update_task", key, "x") for key in ("stauts", "tgas", "Title", "desc", "parentId", "new_status")),
        ("update_task", "asignee", ""),
        ("update_task", "state", "done"),
        ("update_task", "expected_version", 3),
        ("update_memory", "if_version", 3),
        *(("forget", key, True) for key in ("dry_run", "dryRun", "_dry_run", "preview", "validate_only")),
        ("forget", "confirm", False),
        ("forget", "version", 2),
        ("claim_task", "assignee", "ana"),
        ("get_board", "until", "today"),
        ("create_task", "depends_on", ["t"]),
    ],
)
def test_a_slip_or_a_key_that_the_caller_counts_on_is_refused(tool, key, value):
    with pytest.raises(Refusal, match=f"Unknown argument '{key}'"):
        reading(tool, **least_call(tool), **{key: value})


def test_a_flood_of_keys_is_refused():
    with pytest.raises(Refusal, match="over 50 unknown"):
        reading("get_board", **{f"k{number}": 1 for number in range(100_000)})


def test_a_secret_is_found_in_an_object_that_came_as_text():
    with pytest.raises(Refusal, match="AWS access key"):
        reading("remember", content="x", metadata=json.dumps({"note": "key:\nAKIA" + "Q" * 16}))


def test_an_ignored_key_is_not_stored_and_does_not_spoil_a_retry(gateway, call):
    secret = "ghp_" + "k" * 36
    first = call("create_task", title="Oil the hinge", request_id="once", client_auth=secret)
    assert first["warnings"] == ["Ignored, as unknown to this tool: client_auth."]
    assert call("create_task", title="Oil the hinge", request_id="once", attempt=2)["id"] == first["id"]
    assert refusal(call, "create_task", title="Oil the lock", request_id="once")["code"] == "conflict"
    assert secret not in json.dumps(call("get_history")) + gateway.output


def test_params_and_everyday_times_work_through_the_gateway(call):
    call("save_skill", slug="greet", title="Greet", description="On arrival", steps=["Say hello to {{who}}"])
    assert (
        "hello to Ana" in call("render_skill", slug="greet", version=0, params='{"who": "Ana"}')["markdown"]
    )
    assert len(call("get_history", since="yesterday", until="today")["events"]) == 1
    assert call("get_history", since="tomorrow")["events"] == []
