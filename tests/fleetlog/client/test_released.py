"""Code that was written against release 0.1.0 keeps running, and keeps passing `mypy --strict`."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fleetlog import AsyncClient, Client
from fleetlog.client import results
from tests.fleetlog.client.spelling import key_parts, method_parts

LINES = Path(__file__).with_name("released.txt").read_text().splitlines()[1:]
RELEASED = {name: parts.split("; ") for name, parts in (line.split(" = ") for line in LINES)}
PUBLIC_NAMES = {
    "fleetlog": "Client FleetlogError Refused Unreachable",
    "fleetlog.client": "Client",
    "fleetlog.client.results": "Json",
    "fleetlog.demo": "Stage play stage",
    "eventlog.embedded": "EmbeddedServer ServerError find_server server_version",
    "mcp_gateway.console": "OPERATIONS ROUTES",
    "projections.search": """
        CHUNKER RELEVANT Document Embedder Hit ModelMisconfigured ModelUnavailable Reranker SavedIndex
        SearchIndex embed_documents embed_query hurried load_embedder load_reranker model_tag
        mostly_not_english search similar text_digest
    """,
}

USERS_CODE = """
from datetime import datetime
from typing import Any, Literal

from fleetlog import AsyncClient, Client
from fleetlog import Clientt  # type: ignore[attr-defined]  # Strict mode fails if this is no error.
from fleetlog.client.results import Created, Hit, Link, NewNode, Rows, Step

def use(fleet: Client, status: str, key: str, sources: list[dict[str, Any]], names: list[str]) -> Created:
    link = Link(to="a", kind=status)
    fleet.remember("text", type=status, links=["a", link, {"to": "b", "kind": "relates"}], sources=sources)
    fleet.update_memory("a", links=fleet.get_memory("b", as_of=datetime.now())["memory"]["links"])
    fleet.update_memory("a", sources=[{"ref": "a", key: 1}], links=names, expires="14d")
    fleet.create_workflow_dag("name", [NewNode(id="a", task="b"), {"id": "b", "task": "c", "deps": names}])
    fleet.save_skill("slug", steps=[Step(text="a"), {"text": "b", "command": "c"}], links=names)
    item: dict[str, Any] = fleet.get_inbox()["items"][0]
    print(item, fleet.get_board()["claims"][0][key])
    print(fleet.get_tasks(status=status)["tasks"][0]["status"] == "x")
    print(fleet.get_tasks("a")["history"][0]["comment"].upper(), Rows(workspace="a", columns=[], rows=[]))
    print(Hit(id="", kind="", title="", snippet="", status="", score=None, at="", source=""))
    change: Literal["created", "updated", "deleted"] = fleet.get_delta()["changes"][0]["change"]
    return fleet.remember(change)

async def use_async(fleet: AsyncClient) -> int:
    async with fleet, fleet.holding("deploy") as claim:
        return claim["fencing_token"] + (await fleet.remember("text"))["version"]
"""


def split_at_keywords(parts):
    *parameters, result = parts
    hints = dict(part.split(": ") for part in parameters if part != "*")
    positional = parameters[: parameters.index("*")] if "*" in parameters else parameters
    return [part.split(": ")[0] for part in positional], hints, result


def takes(hint):
    """The kinds of value that an annotation allows, and the kinds of item in its lists."""
    lists = re.findall(r"(list|Sequence)\[(.*?)\]", hint)
    kinds = set(re.sub(r"(list|Sequence)\[.*?\]", "list", hint).split(" | "))
    kinds |= {"Sequence"} & {kind for kind, _ in lists}
    kinds |= {f"list of {item}" for _, items in lists for item in items.split(" | ")}
    return kinds | {"int"} if "float" in kinds else kinds


@pytest.mark.parametrize("client", [Client, AsyncClient])
@pytest.mark.parametrize("name", [name for name in RELEASED if name.islower()])
def test_a_method_takes_all_that_it_took(client, name):
    old_positional, old_hints, old_result = split_at_keywords(RELEASED[name])
    positional, hints, result = split_at_keywords(method_parts(getattr(client, name)))
    assert positional == old_positional
    assert [name for name in hints if name not in old_hints and not name.endswith("?")] == []
    assert [name for name in old_hints if not takes(old_hints[name]) <= takes(hints[name])] == []
    assert set(key_parts(getattr(results, result[3:]))) >= set(RELEASED[old_result[3:]])


@pytest.mark.parametrize("name", [name for name in RELEASED if not name.islower()])
def test_a_type_keeps_its_keys_and_their_types(name):
    assert set(key_parts(getattr(results, name))) >= set(RELEASED[name])


@pytest.mark.parametrize("module_name", PUBLIC_NAMES)
def test_a_public_name_stays_where_it_is(module_name):
    module, names = importlib.import_module(module_name), PUBLIC_NAMES[module_name].split()
    assert [name for name in names if not hasattr(module, name)] == []
    assert set(names) <= set(getattr(module, "__all__", names))


def test_a_users_typed_code_passes_mypy(tmp_path):
    command = [sys.executable, "-m", "mypy", "--strict", "--config-file=", "--cache-dir", tmp_path]
    root = Path(__file__).parents[3]
    run = subprocess.run([*command, "-c", USERS_CODE], cwd=root, capture_output=True, text=True, timeout=240)
    assert run.returncode == 0, run.stdout + run.stderr
