"""A token reaches no other workspace and no other agent's messages, by any operation, route or MCP method.

Whatever the callers here must not see holds one of two marks, and every reply is searched for them. A case is
built from each operation's input type, so a new operation is tried at once, or fails until it has one.
"""

import io
import json
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import quote

import duckdb
import pytest

from mcp_gateway import catalog
from mcp_gateway.catalog import OPERATIONS, TOOLS
from mcp_gateway.core.access import RANKS
from mcp_gateway.web.app import build_app
from mcp_gateway.web.mcp_server import Handlers
from tests.harness import GatewayProcess
from tests.isolation import (
    FOREIGN,
    FOREIGN_MARK,
    MEMORY,
    PRIVATE_MARK,
    SHARED,
    THING,
    Fleet,
    cases,
    code_of,
    furnish,
    marks_in,
    plain_case,
    reply_to,
)

# Operations that act in no workspace, and whether they need an admin of every workspace.
WHOLE_GATEWAY = {
    "mask_secrets": False,
    "list_workspaces": False,
    "get_fleet_status": False,
    "create_token": True,
    "list_tokens": True,
    "revoke_token": True,
    "list_expected_workspaces": False,
    "verify_log": True,
    "check_gateway": True,
}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("isolation"), {"FLEETLOG_PROVIDER": "none"}
    (repository := folder / FOREIGN).mkdir()
    subprocess.run(["git", "init", "--quiet", repository], check=True)
    options = ("--rate-limit", 0, "--repo", repository, "--memory", 0)  # It drops all, twice a second.
    fleet = Fleet(GatewayProcess(folder / "data", *options, env=settings).start())
    try:
        fleet.owner_token = fleet.owner("create_token", name=FOREIGN_MARK, scope="admin")["token"]
        furnish(fleet)
        yield fleet
    finally:
        fleet.gateway.stop()


@pytest.fixture(scope="module")
def ours(fleet):
    return fleet.new_workspace()[0]


@pytest.fixture(autouse=True)
def nothing_changes_elsewhere(request, fleet):
    before = fleet.last_changes()
    yield
    compared = 1 if "writes_global" in request.node.name else 2
    assert fleet.last_changes()[:compared] == before[:compared]


IN_A_WORKSPACE = [name for name, operation in OPERATIONS.items() if not operation.whole_gateway]
WRITES = [name for name in IN_A_WORKSPACE if OPERATIONS[name].scope != "read"]


@pytest.mark.parametrize("name", OPERATIONS)
def test_no_argument_reaches_what_is_anothers(fleet, name):
    workspace, message_id = fleet.new_workspace()
    empty = f"{workspace}-empty"
    # With two workspaces the gateway has to search for the call's home. With no agent, any name can be given.
    ana = fleet.gateway.connect(token=fleet.token(workspace, empty, scope="admin", agent="ana"))
    posing = fleet.gateway.connect(token=fleet.token(workspace), agent="cy")
    with ana, posing:
        first = reply_to(ana, name, plain_case(name))
        assert code_of(first) != "invalid", f"Give {name} a valid call in isolation.ARGUMENTS: {first}"
        elsewhere = [plain_case(name) | {"workspace": place} for place in ("global", empty)]
        for arguments in (*cases(name, (MEMORY, THING, SHARED, message_id)), *elsewhere):
            for caller in (ana, posing):
                reply = reply_to(caller, name, arguments)
                assert not marks_in(reply), (arguments, reply)
    assert not marks_in(first)


def test_the_same_cases_do_find_the_marks_for_those_who_may_see_them(fleet, ours):
    def revealing(mark, token):
        with fleet.gateway.connect(token=token) as caller:
            return {
                name
                for name in set(OPERATIONS) - set(WRITES)
                if any(mark in marks_in(text_of(caller, name, case)) for case in cases(name, (MEMORY, THING)))
            }

    def text_of(caller, name, case):
        return json.dumps(reply_to(caller, name, case)).replace(FOREIGN, "")

    assert revealing(FOREIGN_MARK, fleet.token(FOREIGN, scope="read", agent="ana")) >= {
        *("get_context", "get_delta", "get_inbox", "brain_recall", "find_similar", "get_memory", "get_board"),
        *("get_tasks", "get_workflow", "render_skill", "get_observations", "get_history", "query_sql"),
        *("list_records", "get_introduction", "get_brain", "get_state_at"),
    }
    assert revealing(PRIVATE_MARK, fleet.token(ours, scope="read", agent="cy")) >= {
        "get_inbox",
        "get_history",
    }


@pytest.mark.parametrize("name", IN_A_WORKSPACE)
def test_naming_another_workspace_is_forbidden_whether_or_not_it_exists(fleet, ours, name):
    token, refusals = fleet.token(ours, scope="admin", write_global=True), set()
    for place in (FOREIGN, "ours-absent"):
        replies = [
            fleet.ask(token, name, plain_case(name) | {"workspace": place.upper()}),
            fleet.ask(token, name, plain_case(name), workspace=place),
        ]
        if name in TOOLS:
            call = {"name": name, "arguments": plain_case(name)}
            replies.append(
                fleet.mcp(token, "tools/call", call, f"?workspace={place}")["result"]["structuredContent"]
            )
        assert {code_of(reply) for reply in replies} == {"forbidden"}
        refusals |= {json.dumps(reply).replace(place, "") for reply in replies}
    assert len(refusals) == 1
    assert code_of(fleet.ask(token, name, plain_case(name) | {"workspace": "_system"})) == "invalid"


@pytest.mark.parametrize("name", [name for name in OPERATIONS if OPERATIONS[name].scope != "read"])
def test_a_lesser_scope_is_forbidden(fleet, name):
    for scope in [scope for scope in RANKS if RANKS[scope] < RANKS[OPERATIONS[name].scope]]:
        reply = fleet.ask(fleet.token("*", scope=scope), name, plain_case(name), workspace=FOREIGN)
        assert code_of(reply) == "forbidden"


@pytest.mark.parametrize("name", WRITES)
def test_global_is_closed_to_a_token_without_that_grant(fleet, ours, name):
    token = fleet.token(ours, "global", scope="admin")
    assert code_of(fleet.ask(token, name, plain_case(name), workspace="global")) == "forbidden"


def test_a_token_with_the_grant_writes_global_but_sees_no_link_back(fleet, ours):
    token = fleet.token(ours, write_global=True)
    assert fleet.ask(token, "update_memory", {"id": SHARED, "append": "More."})["workspace"] == "global"
    opened = fleet.ask(token, "get_memory", {"id": SHARED, "depth": 10})
    assert [neighbor["id"] for neighbor in opened["neighbors"]] == ["our-memory"]
    linked = fleet.ask(token, "remember", {"workspace": "global", "content": "A bridge.", "links": [MEMORY]})
    assert code_of(linked) == "not_found"


def test_reading_changes_nothing(fleet):
    with fleet.gateway.connect(token=fleet.token(FOREIGN, scope="read", agent="ana")) as reader:
        before = reader.call("get_history")
        for name in set(OPERATIONS) - set(WRITES):
            reply_to(reader, name, plain_case(name))
        assert reader.call("get_history") == before


def test_reading_under_anothers_name_leaves_all_that_she_is_given_as_it_was(fleet):
    workspace, _ = fleet.new_workspace()
    fleet.owner("notify", workspace=workspace, agent_id="ana", message="Stop")
    hers = {"agent_id": "ana", "peek": True}
    with fleet.gateway.connect(token=fleet.token(workspace, agent="ana")) as ana:
        before = [ana.call(name, **hers) for name in ("get_delta", "get_inbox")]
        for scope in ("read", "admin"):
            with fleet.gateway.connect(token=fleet.token(workspace, scope=scope), agent="ana") as reader:
                for name in set(OPERATIONS) - set(WRITES):
                    reply_to(reader, name, plain_case(name))
        assert [ana.call(name, **hers) for name in ("get_delta", "get_inbox")] == before
    assert before[0]["changes"] and before[1]["items"]


def test_operations_on_the_whole_gateway_need_an_admin_of_it_or_show_only_ones_own(fleet, ours):
    assert set(WHOLE_GATEWAY) == set(OPERATIONS) - set(IN_A_WORKSPACE), "Give it a case in WHOLE_GATEWAY."
    token = fleet.token(ours, scope="admin", write_global=True)
    for name, needs_admin in WHOLE_GATEWAY.items():
        assert code_of(fleet.ask(token, name, plain_case(name))) == ("forbidden" if needs_admin else None)
    assert {w["name"] for w in fleet.ask(token, "list_workspaces", {})["workspaces"]} == {ours, "global"}


def test_no_operation_answers_without_a_token_or_to_a_revoked_one(fleet, ours):
    made = fleet.owner("create_token", name="short-lived", scope="admin")
    fleet.owner("revoke_token", id=made["id"])
    for name in OPERATIONS:
        for token in (None, made["token"]):
            assert code_of(fleet.ask(token, name, plain_case(name), workspace=ours)) == "forbidden", name


def test_a_token_revoked_while_it_follows_the_history_hears_no_more(fleet, ours):
    made = fleet.owner("create_token", name="follower", workspaces=[ours])
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(fleet.ask, made["token"], "get_history", {"by": "late", "wait_seconds": 50})
        fleet.owner("get_history", workspace=ours, by="late", wait_seconds=0.5)  # Time to start waiting.
        fleet.owner("revoke_token", id=made["id"])
        fleet.owner("log_observation", workspace=ours, agent_id="late", content="Too late.")
        assert code_of(waiting.result()) == "forbidden"


def test_an_agents_token_cannot_take_anothers_name(fleet, ours):
    token = fleet.token(ours, scope="admin", agent="ana")
    for name in ("get_inbox", "get_history"):
        assert code_of(fleet.ask(token, name, {"agent_id": "cy"})) == "forbidden"
        assert not marks_in(fleet.ask(token, name, {}, agent="cy"))


def test_a_request_id_brings_back_no_reply_from_another_workspace(fleet, ours):
    token = fleet.token(ours, "ours-empty", agent="ana")
    same_call = {"content": f"{THING} {FOREIGN_MARK}", "type": "rule", "request_id": THING}
    workspace, _ = fleet.new_workspace()
    reply = fleet.ask(fleet.token(workspace, "ours-empty", agent="ana"), "remember", same_call)
    assert (reply["workspace"], reply["created"]) == (workspace, True)
    assert fleet.ask(token, "get_history", {"request_id": THING})["workspace"] == ours


RESOURCES = [
    f"fleetlog://{place}/{kind}/{quote(name)}"
    for place in (FOREIGN, "global", "{ours}")
    for kind, name in (("memories", MEMORY), ("memories", SHARED), ("skills", THING))
]
MCP_CASES = {
    "list_tools": [("tools/list", {})],
    "call_tool": [("tools/call", {"name": "get_memory", "arguments": {"id": MEMORY}})],
    "list_prompts": [("prompts/list", {})],
    "get_prompt": [("prompts/get", {"name": THING}), ("prompts/get", {"name": "our-skill"})],
    "list_resources": [("resources/list", {}), ("resources/list", {"cursor": "after:their"})],
    "list_resource_templates": [("resources/templates/list", {})],
    "read_resource": [("resources/read", {"uri": uri}) for uri in RESOURCES],
}


@pytest.mark.parametrize("handler", [name for name in vars(Handlers) if not name.startswith("_")])
def test_no_mcp_method_reaches_another_workspace(fleet, ours, handler):
    def shows_marks(token):
        for method, params in MCP_CASES[handler]:
            params = json.loads(json.dumps(params).replace("{ours}", ours))
            for query in ("", f"?workspace={FOREIGN}"):
                yield marks_in(json.dumps(fleet.mcp(token, method, params, query)).replace(FOREIGN, ""))

    assert not any(shows_marks(fleet.token(ours, "ours-empty", scope="admin", agent="ana")))
    assert any(shows_marks(fleet.token(FOREIGN))) == (
        handler not in ("list_tools", "list_resource_templates")
    )


# A path to try on each route, and whether it answers without a token.
ROUTE_CASES = {
    "/mcp": (None, False),
    "/mcp/": (None, False),
    "/api/{name}": (None, False),
    "/healthz": ("/healthz", True),
    "/readyz": ("/readyz", True),
    "/metrics": ("/metrics", False),
    "/openapi.json": ("/openapi.json", True),
    "/tables.zip": ("/tables.zip", False),
    "/backup": ("/backup", False),
    "/": ("/", True),
    "/console/{name:path}": ("/console/index.html", True),
}


def route_paths():
    app = build_app(
        SimpleNamespace(options=SimpleNamespace(is_exposed=False)), OPERATIONS, catalog.ROUTES, host_names=()
    )
    while not hasattr(app, "routes"):
        app = getattr(app, "app", None) or app._app
    return [route.path for route in app.routes]


@pytest.mark.parametrize("route", route_paths())
def test_no_route_shows_another_workspace(fleet, ours, route):
    assert route in ROUTE_CASES, "Give it a case in ROUTE_CASES."
    path, is_public = ROUTE_CASES[route]
    if path is None:  # The tests above go through these.
        assert fleet.gateway.request(route.format(name="get_context"), b"{}")[0] == 401
        return
    assert fleet.get(None, path)[0] == (200 if is_public else 401)
    for query in ("", f"?workspace={FOREIGN}"):
        status, body = fleet.get(fleet.token(ours, scope="admin"), path + query)
        assert status in (200, 403)
        assert not marks_in(body.decode(errors="replace").replace(FOREIGN if status == 403 else "\0", ""))


def test_downloaded_tables_hold_only_the_workspaces_public_rows(fleet, ours, tmp_path):
    def text_of(token):
        archive = zipfile.ZipFile(io.BytesIO(fleet.get(token, "/tables.zip")[1]))
        files = [archive.extract(name, tmp_path) for name in archive.namelist()]
        return str([duckdb.execute("FROM read_parquet(?)", [file]).fetchall() for file in files])

    recipient = fleet.token(ours, scope="admin", agent="cy")
    assert "our-memory" in text_of(recipient)
    assert not marks_in(text_of(recipient))
    assert marks_in(text_of(fleet.token(FOREIGN))) == [FOREIGN_MARK]
    assert fleet.get(recipient, f"/tables.zip?workspace={FOREIGN}")[0] == 403


def test_a_backup_is_only_for_an_admin_of_every_workspace(fleet, ours):
    for token in (fleet.token("*", scope="write"), fleet.token(ours, scope="admin")):
        assert fleet.get(token, "/backup")[0] == 403
    assert marks_in(fleet.get(fleet.owner_token, "/backup")[1].decode()) == [FOREIGN_MARK, PRIVATE_MARK]
