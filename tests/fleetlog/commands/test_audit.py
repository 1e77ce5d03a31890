"""`fleetlog log`, `why`, `replay` and `sql`."""

import csv
import json
import re
import subprocess
import time
from functools import partial

import pytest

from fleetlog.audit import history
from fleetlog.cli import main
from mcp_gateway.audit import narration
from mcp_gateway.audit.history import SHOWN_TYPES
from tests.harness import FLEETLOG


@pytest.fixture
def fleetlog(gateway, workspace, capsys):
    """What a command prints, with each time as TIME."""

    def run(*arguments, status=0):
        assert main([*arguments, "--url", gateway.url, "--workspace", workspace]) == status
        printed = capsys.readouterr()
        return re.sub(
            r"\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d)?( [-+]\d{4})?", "TIME", printed.err if status else printed.out
        )

    return run


@pytest.fixture
def ana(call):
    return partial(call, agent_id="ana")


@pytest.fixture
def bo(call):
    return partial(call, agent_id="bo")


def test_every_event_that_history_shows_has_words():
    assert set(narration.PHRASES) == set(SHOWN_TYPES)


def test_log_tells_each_event_in_a_line(fleetlog, ana, bo):
    ana("remember", id="db", type="decision", content="Use\x1b[2J Postgres.", title="Database")
    bo("update_memory", id="db", status="stale", reason="We\x1b moved\non.")
    ana("claim_topic", topic_name="{deploy}")
    assert fleetlog("log").splitlines() == [
        "     1  TIME  ana stored the decision db: Database",
        "     2  TIME  bo changed db (status: stale): We\ufffd moved on.",
        "     3  TIME  ana claimed {deploy}",
    ]
    assert fleetlog("log", "--by", "ana", "--type", "topic,task") == "     3  TIME  ana claimed {deploy}\n"
    assert "No events" in fleetlog("log", "--until", "1h")


def test_log_shows_the_last_events_or_all_across_pages(fleetlog, call, monkeypatch):
    call("ingest", tasks=[{"id": f"t{n}", "title": "Task"} for n in range(60)])
    monkeypatch.setattr(history, "TOKENS_PER_PAGE", 500)

    def numbers(*options):
        result = json.loads(fleetlog("log", "--json", *options))
        assert not result.get("warnings")
        return [event["n"] for event in result["events"]]

    assert numbers() == list(range(11, 61))
    assert numbers("-n", "2") == [59, 60]
    assert numbers("--all") == numbers("--since", "1h") == list(range(1, 61))
    assert numbers("--after", "57") == [58, 59, 60]
    assert "limit" in fleetlog("log", "-n", "0", status=1)


def test_following_shows_each_new_event_once_even_across_a_restart(start_gateway):
    gateway = start_gateway("--model", "none")
    gateway.call("remember", content="Before.")
    command = [*FLEETLOG, "log", "--follow", "--json", "--type", "memory", "--url", gateway.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as follower:
        try:
            heard = (json.loads(line)["data"]["content"] for line in follower.stdout)
            assert next(heard) == "Before."
            gateway.call("create_task", title="Not a memory.")
            gateway.call("remember", content="Live.")
            assert next(heard) == "Live."
            gateway.restart().call("remember", content="After.")
            assert next(heard) == "After."
        finally:
            follower.terminate()


def test_why_tells_a_decisions_story(fleetlog, workspace, ana, bo):
    source = {"ref": "docs/adr/7.md", "author": "ana", "quote": "Writers block each other."}
    ana("remember", id="files", type="decision", content="Use files.")
    replacing = [{"to": "files", "kind": "supersedes"}]
    ana(
        "remember",
        id="db",
        type="decision",
        title="Database",
        content="Use Postgres.\nVersion 15.",
        links=replacing,
        sources=[source],
    )
    bo(
        "update_memory",
        id="db",
        find="15",
        replace="17",
        reason="15 is old.",
        propose=True,
        voters=["ana", "bo"],
    )
    ana("vote", memory_id="db", verdict="approve", comment="Tested.")
    bo("vote", memory_id="db", verdict="approve")
    bo(
        "remember",
        id="hosted",
        type="decision",
        content="Rent it.",
        links=[{"to": "db", "kind": "supersedes"}],
    )
    bo("remember", id="pool", content="Pool of 20.", links=[{"to": "db", "kind": "depends_on"}])

    told = fleetlog("why", "[db]")

    for passage in (
        f"Database [db]\nA superseded decision in workspace {workspace}, at version 3.\n",
        "Sources\n  docs/adr/7.md, ana\n      > Writers block each other.\n",
        "  TIME  ana stored it as a decision\n",
        "      > 15 is old.\n        Use Postgres.\n      - Version 15.\n      + Version 17.\n",
        "  TIME  ana voted to approve it\n      > Tested.\n",
        "closed the ballot on it as approved\n",
        "It replaced\n  [files]  Use files.  superseded  ana, TIME\n",
        "It was replaced by\n  [hosted]  Rent it.  current  bo, TIME\n",
        "Links\n  is needed by  [pool]  Pool of 20.  current\n",
    ):
        assert passage in told
    assert [kin["id"] for kin in json.loads(fleetlog("why", "files", "--json"))["successors"]] == [
        "db",
        "hosted",
    ]


def test_why_takes_tasks_topics_skills_workflows_and_the_forgotten(fleetlog, ana, bo):
    ana("create_task", id="ship", title="Ship it")
    bo("claim_task", task_id="ship")
    bo("update_task", task_id="ship", status="failed", comment="No disk.")
    ana("claim_topic", topic_name="src/", reason="Renaming.")
    bo("release_topic", topic_name="src/", force=True)
    for command in ("make", "make all"):
        ana("save_skill", slug="build", steps=[{"text": "Build", "command": command}])
    run = ana("create_workflow_dag", name="nightly", nodes=[{"id": "a", "task": "Fetch"}])
    ana("remember", id="old", content="It was so.")
    ana("update_memory", id="old", content="It was not.")
    bo("forget", id="old", reason="Wrong.")

    assert "bo updated it (status: failed)\n      > No disk.\n" in fleetlog("why", "ship")
    assert "> Renaming.\n  TIME  bo took it from ana by force\n" in fleetlog("why", "./src/")
    assert "- Build `make`\n      + Build `make all`\n" in fleetlog("why", "build")
    assert "ana started run 1 of the workflow nightly" in fleetlog("why", "nightly")
    assert fleetlog("why", run["nodes"][0]["task_id"]).startswith("Fetch [")
    assert (
        "content)\n      - It was so.\n      + It was not.\n  TIME  bo forgot it\n      > Wrong.\n"
        in fleetlog("why", "old")
    )
    assert "Nothing in workspace" in fleetlog("why", "absent", status=1)


def test_replay_shows_what_stood_then(fleetlog, workspace, ana):
    ana("remember", id="tests", type="rule", content="Test first.")
    ana("remember", id="limit", content="The limit is 5.")
    ana("create_task", id="ship", title="Ship it")
    then = ana("claim_topic", topic_name="deploy")["since"]
    time.sleep(0.01)
    ana("update_memory", id="limit", content="The limit is 6.")
    ana("remember", content="Newer.")

    assert fleetlog("replay", "--at", then).split("\n\n") == [
        f"Workspace {workspace} at TIME, after event 5.",  # One told the owner of the rule.
        "Rules (1)\n  [tests] version 1, by ana\n      Test first.",
        "Memories (1)\n  [limit]  fact  The limit is 5.",
        "Claims (1)\n  deploy  ana  from TIME to TIME",
        "Tasks (1)\n  [ship]  ready  Ship it\n",
    ]
    assert "and 1 more" in fleetlog("replay", "--at", "now", "--limit", "1")


def test_sql_prints_a_table_json_or_csv_without_formulas(fleetlog):
    query = """FROM (VALUES ('日本', -5, [1]), ('=1+1', 100, NULL)) t("@name", n, list)"""
    assert fleetlog("sql", query).splitlines() == [
        "@name    n  list",
        "-----  ---  ----",
        "日本    -5  [1]",
        "=1+1   100",
        "(2 rows)",
    ]
    assert json.loads(fleetlog("sql", query, "--json"))["rows"] == [["日本", -5, [1]], ["=1+1", 100, None]]
    assert list(csv.reader(fleetlog("sql", query, "--csv").splitlines())) == [
        ["'@name", "n", "list"],
        ["日本", "-5", "[1]"],
        ["'=1+1", "100", ""],
    ]
    assert "memory_versions" in fleetlog("sql")
    assert "Only a query" in fleetlog("sql", "DROP TABLE events", status=1)


def test_why_tells_what_an_agent_was_given_and_then_did_and_who_was_shown_a_memory(
    fleetlog, workspace, ana, bo
):
    ana("remember", id="port", content="The proxy listens on port 80.")
    bo("start_agent", conversation="one", client="codex", branch="fix")
    bo("get_introduction")
    bo("post_to_board", kind="editing", files=["nginx.conf"])
    ana("update_memory", id="port", content="The proxy listens on port 8080.")
    bo("get_memory", id="port")
    bo("end_agent")

    assert fleetlog("why", "bo").splitlines() == [
        f"The agent bo, in workspace {workspace}: codex, on the branch fix, ended.",
        "",
        "  TIME  started in codex, on the branch fix",
        "  TIME  was given at its start:",
        "      [port]  version 1  The proxy listens on port 80.  (now at version 2)",
        "  TIME  started editing nginx.conf",
        "  TIME  opened:",
        "      [port]  version 2  The proxy listens on port 8080.",
        "  TIME  reported the end of bo",
    ]
    assert fleetlog("why", "port").endswith(
        "It was shown to\n  version 1  TIME  bo  who then worked on nginx.conf\n  version 2  TIME  bo\n"
    )
