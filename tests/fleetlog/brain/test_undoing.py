"""Decisions are undone as developers undo them, and only those go stale."""

import pytest

from fleetlog.brain.manifests import packages_in
from fleetlog.brain.naming import chosen_names
from fleetlog.brain.records import read_records
from fleetlog.brain.terms import candidate_terms
from tests.fleetlog.brain.scratch import record

JOBS, CACHE, LOGS = "Send the post with Dramatiq", "Keep baskets in Valkey", "Logging"


@pytest.fixture
def bakery(repo):
    records = {
        "adr/0001-jobs.md": record(JOBS, decision="Workers do it. An `error` is tried again."),
        "adr/0002-cache.md": record(CACHE, decision="Dramatiq fills it each night."),
        "adr/0003-logs.md": record(LOGS, decision="We will use loguru, not structlog."),
        "adr/0004-review.md": record("Review every change", decision="Unless it is 50% `string`."),
    }
    code = {
        "requirements.txt": "dramatiq==1.17\nvalkey\nloguru>=0.7\nstructlog\n",
        "jobs.py": "import dramatiq\nerror = string",
        "cache.py": "import valkey",
        "logs.py": "from loguru import logger",
    }
    repo.commit("Start", records | code)
    return repo


def stale(report):
    return {memory["title"] for memory in report["stale"]}


def test_only_the_undone_go_stale_though_their_names_linger(bakery, cli, decisions):
    cli("brain", "build")
    terms = {title: memory.get("code_terms") for title, memory in decisions().items()}
    assert terms == {JOBS: ["Dramatiq"], CACHE: ["Valkey"], LOGS: ["loguru"], "Review every change": None}
    leftovers = {"poetry.lock": "dramatiq", "migrations/1.py": "import dramatiq", "a.py": "# No Valkey"}
    bakery.commit("No queue", {"requirements.txt": "valkey\nloguru\n", "jobs.py": None} | leftovers)
    assert stale(cli("brain", "check")) == {JOBS}
    bakery.commit("Less", {"requirements.txt": "", "cache.py": None, "logs.py": "import logging"})
    assert stale(cli("brain", "refresh")["check"]) == {JOBS, CACHE, LOGS}


def test_a_decision_undone_before_the_first_build_is_stale(bakery, cli):
    bakery.commit("No queue", {"requirements.txt": "valkey\nloguru\n", "jobs.py": None})
    assert stale(cli("brain", "build")["check"]) == {JOBS}


def test_a_library_is_known_by_its_import_where_no_manifest_names_it(repo, cli, decisions):
    text = record("Keep loaves warm", decision="The `oven` does it with `toasty`, and no `os` call.")
    repo.commit(
        "Start", {"adr/0001-x.md": text, "oven.py": "import os\nimport toasty", "a.py": "import oven"}
    )
    cli("brain", "build")
    assert decisions()["Keep loaves warm"]["code_terms"] == ["toasty"]


def test_what_cannot_be_checked_is_counted_and_named(bakery, cli):
    assert "3 memories: 0 stale, 0 restored; 1 more cannot be checked" in cli("brain", "build", text=True)
    assert [memory["title"] for memory in cli("brain", "check")["unchecked"]] == ["Review every change"]
    assert "Review every change: it names nothing" in cli("brain", "check", text=True)


def test_a_tool_whose_name_is_part_of_its_rivals_is_watched(repo, cli, decisions):
    repo.commit("Start", {"tox.ini": "oven-lock-many", "requirements.txt": "oven-lock-many"})
    repo.commit("Use oven-lock instead of oven-lock-many", {"tox.ini": "oven-lock", "requirements.txt": ""})
    repo.commit("Tidy", {"tox.ini": "uv lock"})
    cli("brain", "build")
    [decision] = decisions().values()
    assert (decision["code_terms"], decision["status"]) == (["oven-lock"], "stale")


def test_new_terms_do_not_replace_what_an_agent_added(repo, cli, call, decisions):
    repo.commit("Plan", {"adr/0001-x.md": record("Use Kafka")})
    cli("brain", "build")
    call("update_memory", id=decisions()["Use Kafka"]["id"], append="Three brokers.")
    repo.commit("Do", {"bus.py": "import kafka"})
    cli("brain", "refresh")
    assert decisions()["Use Kafka"]["content"].endswith("Three brokers.")


@pytest.mark.parametrize(
    ("title", "decision", "names"),
    [
        ("Run Nightly Jobs With Celery", "Yes.", ["Celery"]),
        ("Huey in-process instead of Celery + Redis", "Yes.", ["Huey"]),
        ("Move the queue from Celery to Huey", "Yes.", ["Huey"]),
        ("Use Huey for jobs in Redis", "Yes.", ["Huey"]),
        ("Test data comes from Factory Bot", "Yes.", ["factory_bot"]),
        ("Redis-backed baskets", "Yes.", ["Redis"]),
        ("Host the shop on Render", "We will deploy to Render each day.", ["Render"]),
        ("Jobs", "In Python we will not use Celery, but [huey](https://example.test).", ["huey"]),
        ("use-factory-bot-for-test-data", "Yes.", ["factory_bot"]),
        ("Run checks on Github Actions", "Yes.", ["Github Actions"]),
        ("Decision to not use Docker", "We start Redis by hand.", []),
        ("Test data", "It comes from Hu Ey.", ["huey"]),
        ("Remove Redis", "Redis goes.", []),
        ("Celery removal", "It goes.", []),
        ("Cache Every Page", "We keep a cache of every page.", []),
    ],
)
def test_the_names_of_a_choice_are_those_that_would_go_with_it(title, decision, names):
    [finding] = read_records("adr/0001-x.md", record(title, decision=decision)).values()
    assert next(filter(None, chosen_names(finding, {"huey", "factory_bot", "cache"})), []) == names


def test_ordinary_words_are_no_terms_even_in_backticks():
    text = "`Unless` the `description` is a `string`, `50%` or `1.2.3` is an `error` in `crumb_count`."
    assert candidate_terms(text) == ("crumb_count",)


@pytest.mark.parametrize(
    "line",
    [
        '    "@bakery/rye": "^1.2.0",',
        'gem "rye", "~> 2"',
        "Rye[extra]>=1.0  # flour",
        '  "rye",',
        'rye = { version = "1" }',
        "\tgithub.com/bakery/rye v1.2.3",
        "<artifactId>rye</artifactId>",
        "implementation 'org.bakery:rye:1.0'",
        '<PackageReference Include="Rye" Version="1" />',
        '{:rye, "~> 1.0"}',
    ],
)
def test_a_package_is_read_from_any_manifest(line):
    assert "rye" in packages_in(line) and not packages_in(f"# {line}")
