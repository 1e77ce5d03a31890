"""Agent frameworks in their strict modes, each with its own fake model, on a real gateway."""

import json
import os
import subprocess

import pytest

from mcp_gateway.catalog import OPERATIONS
from mcp_gateway.pipeline.operation import tools_among
from tests.end_to_end.frameworks.install import PYTHON, REQUIREMENTS, install

USERS_ENVIRONMENT = dict(os.environ)  # Taken before the tests get their own home: pip's settings are there.
NO_TELEMETRY = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OTEL_SDK_DISABLED": "true",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
}
FIELDS = ("title", "description", "assignee", "parent", "tags", "deps", "priority", "status")


@pytest.mark.parametrize("framework", ["openai-agents", "pydantic-ai", "langgraph"])
def test_a_strict_model_changes_only_what_it_means_to(gateway, workspace, call, framework):
    def task(task_id):
        [found] = call("get_tasks", task_id=task_id)["tasks"]
        return {name: found.get(name) for name in FIELDS}

    install(USERS_ENVIRONMENT)
    call("create_task", id="fence", title="Build the fence")
    call("create_task", id="posts", title="Set the posts")
    details = {"description": "Two coats", "assignee": "ana", "parent": "fence", "tags": ["outdoors"]}
    call("create_task", id="paint", title="Paint it", deps=["posts"], priority=3, **details)
    painting, setting = task("paint"), task("posts")
    calls = [
        ("update_task", {"task_id": "paint", "comment": "Bought the brushes"}),
        ("update_task", {"task_id": "posts", "status": "in_progress", "priority": "P0"}),
        ("remember", {"id": "colour", "content": "The fence is green", "metadata": '{"shade": 6005}'}),
        ("update_memory", {"id": "colour", "append": "The gate too"}),
    ]

    url = f"{gateway.url}/mcp?workspace={workspace}&agent=ana"
    command = [PYTHON, REQUIREMENTS.with_name("run_agent.py"), framework, url, json.dumps(calls)]
    run = subprocess.run(command, env=os.environ | NO_TELEMETRY, capture_output=True, text=True, timeout=200)
    assert run.returncode == 0, run.stderr

    schemas = json.loads(run.stdout.splitlines()[-1])
    assert schemas.keys() == tools_among(OPERATIONS).keys()
    assert all(set(schema["required"]) == schema["properties"].keys() for schema in schemas.values())
    assert task("paint") == painting
    assert call("get_history", id="paint")["events"][-1]["data"]["comment"] == "Bought the brushes"
    assert task("posts") == setting | {"status": "in_progress", "priority": 0}
    memory = call("get_memory", id="colour")["memory"]
    assert (memory["type"], memory["status"], memory["metadata"]) == ("fact", "current", {"shade": 6005})
    assert memory["content"].split("\n")[-1] == "The gate too"
