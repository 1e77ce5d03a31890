"""The demo's first scene is played by the real worker."""

import re

from tests.harness import run_fleetlog


def test_the_demo_shows_a_failure_its_retry_a_question_and_the_report(quick_gateway, tmp_path):
    played = run_fleetlog("demo", "--url", quick_gateway.url, env={"HOME": tmp_path})
    assert played.returncode == 0, played.stderr
    in_order = (
        "Run 1 of hotfix failed at test.",
        "TimeoutError",
        "--status pending --takeover",
        "Nothing is left to do.",
        "asks you.",
        "3 tasks done, 0 failed",
        "after 1 earlier attempt",
    )
    assert re.search(".*".join(map(re.escape, in_order)), played.stdout, re.DOTALL), played.stdout
    assert not list(tmp_path.rglob("worktrees"))


def test_the_demo_does_not_hand_an_admins_token_to_a_worker(own_shop):
    token = own_shop.gateway.call("create_token", name="owner", scope="admin")["token"]
    played = run_fleetlog("demo", "--url", own_shop.gateway.url, env={"FLEETLOG_TOKEN": token})
    assert played.returncode == 0 and "`fleetlog work` is skipped" in played.stdout, played.stderr
