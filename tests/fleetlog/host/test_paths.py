import json
import subprocess
from pathlib import Path

import pytest

from fleetlog.host.paths import PathNames, native_path
from tests.harness import run_fleetlog


@pytest.fixture
def shop(tmp_path):
    root = tmp_path / "shop"
    for name in ("src/types.py", "app/[id]/page.tsx", "docs/guide.md"):
        (root / name).parent.mkdir(parents=True)
        (root / name).touch()
    git = ["git", "-C", root, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"], ["worktree", "add", "../feature"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    (tmp_path / "link").symlink_to(root)
    return root


def test_each_spelling_of_a_path_gets_one_name(shop):
    top = shop.parent
    spellings = {
        "src/types.py": [
            *("./src/types.py", "src\\types.py", "src//types.py", "docs/../src/types.py"),
            *(f"{top}/{tree}/src/types.py" for tree in ("shop", "feature", "link")),
            (shop / "src/types.py").as_uri(),
        ],
        "src/": ["src", "src/", "./src", "src\\", f"{top}/feature/src"],
        "src/*.py": ["src/*.py", f"{top}/feature/src/*.py"],
        "src/new/": ["src/new/", f"{shop}/src/new/"],
        "app/[id]/": ["app/[id]"],
        "app/[id]/page.tsx": [f"{shop}/app/[id]/page.tsx"],
        "**": [".", str(shop), f"{top}/feature/"],
    }
    names = PathNames(shop)
    for name, others in spellings.items():
        assert {other: names.of_topic(other) for other in others} == dict.fromkeys(others, name)


def test_what_is_no_path_in_the_repository_stays_as_it_is(shop):
    topics = ["deploy", "deploy/prod", "deploy/", "/api/users", "https://a.example//b", "../other", "*.py"]
    topics += ["", " ", "a\0b", "x" * 5000, "DOMAIN\\user", "file://[", "/", "//", "\ud83d"]
    assert [PathNames(shop).of_topic(topic) for topic in topics] == topics


def test_from_a_subfolder_a_name_is_tried_at_the_top_first(shop):
    names = PathNames(shop / "src")
    assert [names.of_topic(topic) for topic in ("docs", "types.py", "./new.py", "../docs")] == [
        *("docs/", "src/types.py", "src/new.py", "docs/")
    ]


def test_a_topic_is_released_under_the_name_that_it_was_claimed_by(shop):
    names, given = PathNames(shop), {"topic_name": "build"}
    assert names.in_arguments("claim_topic", given) == given
    (shop / "build").mkdir()
    assert names.in_arguments("release_topic", given) == given
    assert names.in_arguments("claim_topic", given) == {"topic_name": "build/"}


@pytest.mark.parametrize("files", [["src"], '["src"]', "src"])
def test_files_are_renamed_however_a_model_sends_them(shop, files):
    assert PathNames(shop).in_arguments("post_to_board", {"files": files}) == {"files": ["src/"]}


@pytest.mark.parametrize("spelling", ["/c:/Users/ana", "c:\\Users\\ana", "file:///c%3A/Users/ana"])
def test_windows_paths_are_read_as_editors_send_them(spelling):
    assert native_path(spelling) == Path("c:/Users/ana")


def test_commands_take_paths(shop, gateway, workspace, call):
    options = ["--url", gateway.url, "--workspace", workspace, "--agent", "bo"]
    call("claim_topic", topic_name="src/types.py", agent_id="ana")
    refused = run_fleetlog("call", "claim_topic", '{"topic_name": "src"}', *options, cwd=shop)
    assert json.loads(refused.stdout)["error"]["code"] == "held"
    assert "ana" in run_fleetlog("log", "../src/types.py", *options, cwd=shop / "docs").stdout
