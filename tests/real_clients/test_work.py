"""`fleetlog work` with real clients, each started by the line that the manual gives."""

import json
import re
import shlex
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from tests.harness import eventually
from tests.real_clients.clients import PATIENCE_SECONDS, REAL_CLIENTS
from tests.real_clients.conftest import NETWORK, processes_in
from tests.real_clients.model import Edit, ModelForAttempts, Say, Use

MANUAL = Path(__file__).parents[2] / "docs" / "work.md"
# What keeps a client to the scripted model, and from calling home.
TEST_FLAGS = {"gemini": ["--model", "gemini-2.5-pro"], "copilot": ["--disable-client-telemetry"]}


class WorkerRun:
    def __init__(self, machine, client, model, *options):
        assert [interface for _, interface in socket.if_nameindex()] == ["lo"]
        line = re.search(rf"(?m)^\$ fleetlog work (.* {client} .*)$", MANUAL.read_text())[1]
        _, variables = REAL_CLIENTS[client](machine.home, model.url)
        self.model, self.output_file = model, machine.home.with_name(f"worker-{len(machine.runs)}.output")
        with self.output_file.open("w") as output:
            self.process = subprocess.Popen(
                [
                    "fleetlog",
                    "work",
                    "--until-idle",
                    *options,
                    *shlex.split(line),
                    *TEST_FLAGS.get(client, ()),
                ],
                cwd=machine.shop,
                env=machine.variables | variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        machine.runs.append(self)

    def finish(self):
        status = self.process.wait(PATIENCE_SECONDS)
        if self.model.failure:
            raise self.model.failure
        assert status == 0, self.output_file.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.kill()
        self.model.shutdown()
        self.model.server_close()


def records(machine, kind):
    return machine.call("list_records", kind=kind)["records"]


def started_agents(machine):
    return [agent for agent in machine.call("list_agents", all=True)["agents"] if agent.get("started_at")]


@pytest.mark.parametrize("client", REAL_CLIENTS)
def test_a_client_does_a_task_in_a_worktree_under_the_attempts_name(machine, client):
    machine.gateway.start()
    machine.require_tokens(agent_prefix="box")
    machine.connect(client, "--agent", "box-ana")  # Its files are not committed.
    machine.call("remember", type="rule", content="Keep prices in whole cents.")
    machine.call("create_task", id="vat", title="Raise the VAT", description="From now on, never use 19.")
    script = [
        Use("remember", {"content": "The VAT is a constant."}),
        Edit("prices.py", "VAT = 19", "VAT = 21"),
        Say("I raised the VAT to 21."),
    ]
    model = ModelForAttempts({"Raise the VAT": [script]})
    WorkerRun(machine, client, model).finish()
    machine.wait_for_background_work()

    [task], [agent], [note] = records(machine, "tasks"), started_agents(machine), records(machine, "handoffs")
    assert "Keep prices in whole cents." in model.briefs["Raise the VAT"][0]
    assert (task["status"], task["holder"]) == ("completed", agent["name"])
    assert "I raised the VAT to 21." in machine.call("get_tasks", task_id="vat")["history"][-1]["comment"]
    assert (agent["name"][:9], agent["client"], agent["status"]) == ("box-work-", client, "ended")
    assert (note["agent"], note["branch"], note["files"]) == (agent["name"], task["branch"], ["prices.py"])
    assert [each["created_by"] for each in records(machine, "memories") if each["type"] != "rule"] == [
        agent["name"]
    ]
    assert machine.run("git", "diff", "--name-only", "main", task["branch"]) == "prices.py\n"
    assert len(machine.run("git", "worktree", "list").splitlines()) == 1


def test_a_feature_of_five_nodes_is_built_though_one_fails_once_and_a_worker_is_killed(machine):
    machine.gateway.start()
    machine.connect("codex")
    for name in ("api", "page", "docs"):
        (machine.shop / f"{name}.py").write_text("TODO\n")
    machine.commit()
    deps = {"rates": [], "api": ["rates"], "page": ["rates"], "join": ["api", "page"], "docs": ["join"]}
    nodes = [{"id": node, "task": f"Build {node}", "deps": deps[node], "retries": 1} for node in deps]
    run_id = machine.call("create_workflow_dag", name="books", nodes=nodes)["id"]
    both_run, is_mid_task, is_killed = threading.Barrier(2), threading.Event(), threading.Event()

    def beside_the_other(*moves):
        both_run.wait(PATIENCE_SECONDS)
        yield from moves

    def doomed():
        yield Edit("api.py", "API = 1", "API = 2")
        is_mid_task.set()
        is_killed.wait(PATIENCE_SECONDS)

    # Codex applies an edit only where it finds the old line, so each shows that earlier work is there.
    failure = {"task_id": f"{run_id}.api", "status": "failed", "comment": "The port was taken."}
    model = ModelForAttempts(
        {
            "Build rates": [[Edit("prices.py", "VAT = 19", "BOOKS = 7"), Say("Books have a rate.")]],
            "Build api": [
                beside_the_other(Use("update_task", failure), Say("I gave up.")),
                [Edit("api.py", "TODO", "API = 1"), Edit("prices.py", "BOOKS = 7", "BOOKS = 7  # Served")],
            ],
            "Build page": [beside_the_other(Edit("page.py", "TODO", "PAGE = 1"))],
            "Build join": [
                doomed(),
                [Edit("api.py", "API = 2", "API = 3"), Edit("page.py", "PAGE = 1", "PAGE = 2")],
            ],
            "Build docs": [[Edit("docs.py", "TODO", "DOCS = 1"), Edit("page.py", "PAGE = 2", "PAGE = 3")]],
        }
    )
    first = WorkerRun(machine, "codex", model, "--max", "2")
    assert is_mid_task.wait(PATIENCE_SECONDS), first.output_file.read_text()
    first.kill()
    eventually(lambda: machine.call("get_tasks", ready=True)["tasks"])
    assert [command for _, command in processes_in(NETWORK.readlink()) if "--sandbox" in command] == []
    is_killed.set()
    WorkerRun(machine, "codex", model, "--max", "2").finish()
    machine.wait_for_background_work()

    found = {node: machine.call("get_tasks", task_id=f"{run_id}.{node}") for node in deps}
    assert {node: [each["outcome"] for each in reversed(found[node]["attempts"])] for node in deps} == {
        "rates": ["completed"],
        "api": ["failed and retried", "completed"],
        "page": ["completed"],
        "join": ["handed back", "completed"],
        "docs": ["completed"],
    }
    last = found["docs"]["tasks"][0]["branch"]
    code = [machine.run("git", "show", f"{last}:{name}.py") for name in ("prices", "api", "page", "docs")]
    assert code == ["BOOKS = 7  # Served\n", "API = 3\n", "PAGE = 3\n", "DOCS = 1\n"]
    assert "Books have a rate." in model.briefs["Build page"][0]
    assert "The port was taken." in model.briefs["Build api"][1]
    assert "its worker was killed" in model.briefs["Build join"][1]
    assert [(agent["client"], agent["status"]) for agent in started_agents(machine)] == [
        ("codex", "ended")
    ] * 7
    assert machine.run("git", "status", "--short", "--branch") == "## main\n"

    report = json.loads(machine.run("fleetlog", "report", "--since", "1d", "--json"))
    assert [(run["name"], run["status"]) for run in report["runs"]] == [("books", "completed")]
    assert (len(report["done"]), report["given_up"], report["open_tasks"]) == (5, [], [])
    for told in report["done"]:
        final, *earlier = found[told["id"].removeprefix(f"{run_id}.")]["attempts"]
        assert told["agent"] == final["agent"]
        assert told["commit"] == machine.run("git", "rev-parse", told["branch"]).strip()
        assert [(each["agent"], each["outcome"]) for each in told.get("setbacks", [])] == [
            (each["agent"], each["outcome"]) for each in earlier
        ]
