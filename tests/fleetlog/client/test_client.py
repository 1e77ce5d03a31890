import inspect
import subprocess
import sys
import typing
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import msgspec
import pytest

from fleetlog import Client, FleetlogError, Refused, Unreachable
from fleetlog.client import results
from fleetlog.connection import Connection
from mcp_gateway.catalog import TOOLS
from tests.harness import free_port


def test_the_client_has_a_method_for_each_tool_and_no_other():
    methods = {name for name in dir(Client) if not name.startswith("_")} - set(dir(Connection))
    assert methods - {"holding"} == set(TOOLS)


@pytest.mark.parametrize("name", TOOLS)
def test_a_method_takes_its_tools_arguments(name):
    parameters = dict(inspect.signature(getattr(Client, name)).parameters)
    del parameters["self"]
    [shared] = typing.get_args(parameters.pop("where").annotation)
    fields = msgspec.structs.fields(TOOLS[name].input)
    assert {*parameters, *typing.get_type_hints(shared)} == {field.encode_name for field in fields}
    required = {name for name, parameter in parameters.items() if parameter.default is parameter.empty}
    assert required >= {field.encode_name for field in fields if field.required}


def kinds_in(hint, is_wanted):
    if is_wanted(hint):
        return [hint]
    return [kind for inner in typing.get_args(hint) for kind in kinds_in(inner, is_wanted)]


def assert_promises_only_what_is_sent(shape, structs, envelope=()):
    sent = [{field.encode_name: field for field in msgspec.structs.fields(struct)} for struct in structs]
    for name, hint in typing.get_type_hints(shape).items():
        if name in envelope:
            continue
        fields = [fields[name] for fields in sent if name in fields]
        assert fields, f"{shape.__name__}.{name} is never sent"
        if name in shape.__required_keys__:
            assert len(fields) == len(sent) and all(field.required for field in fields), name
        for inner in kinds_in(hint, typing.is_typeddict):
            inner_structs = kinds_in(fields[0].type, lambda kind: isinstance(kind, msgspec.StructMeta))
            assert_promises_only_what_is_sent(inner, inner_structs)


@pytest.mark.parametrize("name", TOOLS)
def test_a_result_type_promises_only_what_the_gateway_sends(name):
    shape = inspect.signature(getattr(Client, name)).return_annotation
    assert_promises_only_what_is_sent(shape, TOOLS[name].results, typing.get_type_hints(results.Result))


@pytest.mark.parametrize("name", TOOLS)
def test_a_method_calls_the_tool_of_its_name(name, monkeypatch):
    monkeypatch.setattr(Client, "call", lambda _, operation, /, **arguments: (operation, arguments))
    method = getattr(Client(), name)
    given = {name: f"the {name}" for name in inspect.signature(method).parameters if name != "where"}
    assert method(**given, workspace="shop") == (name, given | {"workspace": "shop"})


def test_a_script_remembers_and_recalls_with_python_values(gateway, workspace):
    with Client(gateway.url, workspace=workspace, agent="Inès") as fleet:
        stored = fleet.remember("Keys rotate in May", occurred_at=datetime(2024, 5, 1, tzinfo=UTC))
        assert fleet.brain_recall("when do keys rotate?")["results"][0]["id"] == stored["id"]
        memory = fleet.get_memory(stored["id"])["memory"]
    assert (memory["created_by"], memory["occurred_at"]) == ("Inès", "2024-05-01T00:00:00Z")


def test_a_held_topic_is_released_however_the_block_ends(gateway, workspace):
    with (
        Client(gateway.url, workspace=workspace, agent="ana") as ana,
        Client(gateway.url, workspace=workspace, agent="bo") as bo,
    ):
        with pytest.raises(Refused) as raised, ana.holding("deploy"):
            bo.claim_topic("deploy")
        assert (raised.value.code, raised.value.details["holder"]) == ("held", "ana")
        with bo.holding("deploy") as claim:
            assert claim["holder"] == "bo"
        assert ana.get_board()["claims"] == []


def test_a_call_waits_for_a_gateway_that_is_restarting(start_gateway):
    gateway = start_gateway("--model", "none")
    with Client(gateway.url, patience_seconds=120) as fleet, ThreadPoolExecutor() as threads:
        fleet.create_task("Before")
        gateway.stop()
        during = threads.submit(fleet.create_task, "During")
        gateway.start()
        during.result()
        assert sorted(task["title"] for task in fleet.get_tasks()["tasks"]) == ["Before", "During"]


def test_a_missing_gateway_and_a_bad_address_are_explained():
    with pytest.raises(Unreachable, match="fleetlog serve"):
        Client(f"127.0.0.1:{free_port()}", patience_seconds=0).get_board()
    for address in ("ftp://example", "http://example:port", "http://a..b", "http://a b"):
        with pytest.raises(FleetlogError, match="not a gateway's address"):
            Client(address)


def test_the_host_side_starts_without_the_heavy_packages():
    script = (
        "import sys, fleetlog.cli as cli, fleetlog.host.bridge, fleetlog.hooks.answer; cli.build_parser()"
    )
    printed = subprocess.check_output([sys.executable, "-c", f"{script}; print(*sys.modules)"], text=True)
    heavy = {"mcp", "mcp_gateway", "projections", "numpy", "asyncio", "tomlkit", "fleetlog.client"}
    assert heavy.isdisjoint(printed.split())
