"""Each task's branch holds its deps' work, on one host or several."""

import signal
from pathlib import Path

from fleetlog.worker.branches import PREFIX, slug_of
from tests.harness import eventually

ADDS_A_FILE = 'ls > "$OUT/$FLEETLOG_TASK"; echo done > "$FLEETLOG_TASK.txt"; commit'


def test_two_workers_in_one_repository_build_a_diamond_and_touch_nothing_else(shop):
    shop.sh("git init -q --bare ../origin && git remote add origin ../origin && echo draft > notes.txt")
    for task_id, *deps in ["a", "ba", "ca", "dbc"]:
        shop.add(task_id, *deps)
    workers = [shop.start(ADDS_A_FILE, "--worktree", "--max", 2, "--until-idle") for _ in range(2)]
    for worker in workers:
        worker.finish()
    assert set(shop.word("d").split()) == {"README.md", "a.txt", "b.txt", "c.txt"}
    for task in map(shop.task, "abcd"):
        assert (task["outcomes"], task["commit"]) == (
            ["completed"],
            shop.sh(f"git rev-parse {task['branch']}"),
        )
    assert (shop.worktrees(), shop.sh("git ls-remote origin")) == ([], "")
    assert shop.sh("git status --short --branch") == "## main\n?? notes.txt"


def test_a_second_attempt_finds_what_the_killed_one_left_and_is_told(shop):
    shop.add("long")
    first = shop.start(
        "echo 1 > kept.txt; commit; echo 2 > draft.txt; echo $$ > $OUT/pid; sleep 600", "--worktree"
    )
    shop.word("pid")
    first.stop(signal.SIGKILL)
    shop.work("cat > $OUT/brief; commit", "--worktree")
    task = shop.task("long")
    assert not shop.runs("pid")
    assert shop.sh(f"git ls-tree --name-only {task['branch']}").split() == [
        "README.md",
        "draft.txt",
        "kept.txt",
    ]
    for told in ("its worker was killed", "committed is here", "left these uncommitted: draft.txt"):
        assert told in shop.word("brief")


def test_work_that_comes_after_the_agent_completed_its_task_reaches_the_next(shop):
    shop.add("early")
    shop.add("next", "early")
    script = """
        test $FLEETLOG_TASK = early || exec ls > $OUT/next
        fleetlog tasks update early --status done; echo yes > $OUT/said
        until test -e $OUT/go; do sleep 0.05; done
        git switch -qc elsewhere; echo late > late.txt; commit
    """
    worker = shop.start(script, "--worktree", "--max", 2, "--until-idle")
    shop.word("said")
    assert shop.task("next")["ready"] and not shop.call("await_work")["ready"]
    (shop.out / "go").touch()
    worker.finish()
    early = shop.task("early")
    assert "late.txt" in shop.word("next") and early["branch"].startswith(PREFIX)
    assert (
        early["commit"] == shop.sh("git rev-parse elsewhere") == shop.sh(f"git rev-parse {early['branch']}")
    )


def test_uncommitted_work_stays_and_blocks_its_task_until_it_is_committed(shop):
    shop.add("alone")
    shop.add("needed")
    shop.add("next", "needed")
    script = "ls > $OUT/$FLEETLOG_TASK; echo work > $FLEETLOG_TASK.txt"
    shop.work(script, "--worktree", status=1)
    assert [shop.task(each)["status"] for each in ("alone", "needed", "next")] == [
        "blocked",
        "blocked",
        "pending",
    ]
    for task_id, worktree in zip(("alone", "needed"), sorted(shop.worktrees()), strict=True):
        assert f"{worktree}: {task_id}.txt" in shop.task(task_id)["comments"][0]
        assert Path(worktree, f"{task_id}.txt").exists()

    shop.call("update_task", task_id="needed", status="pending", takeover=True)
    shop.work(script, "--worktree", "--commit")
    assert "needed.txt" in shop.word("next") and len(shop.worktrees()) == 1


def test_a_refused_commit_blocks_the_task_and_the_advised_retry_leaves_its_branch(shop):
    shop.add("lint")
    shop.sh(
        "mkdir -p .git/hooks; cd .git/hooks; echo 'echo Too long; exit 1' > pre-commit; chmod +x pre-commit"
    )
    part = "git -c user.name=A -c user.email=a@b commit -qn --allow-empty -m Part"
    shop.work(f"{part}; echo work > rest.txt", "--worktree", "--commit", status=1)
    blocked, [concern] = shop.task("lint"), shop.call("get_status")["items"]
    assert blocked["status"] == "blocked" and "Too long" in concern["text"]

    assert "anonymous" not in shop.sh("fleetlog tasks update lint --status pending --takeover")
    assert all(shop.task("lint")[name] == blocked[name] for name in ("branch", "commit"))


def test_a_task_that_its_agent_completed_is_blocked_if_the_worker_dies_before_it_commits(shop):
    shop.add("late")
    script = "echo work > a.txt; fleetlog tasks update late --status completed; echo 1 > $OUT/x; sleep 60"
    worker = shop.start(script, "--worktree", "--commit")
    shop.word("x")
    worker.stop(signal.SIGKILL)
    eventually(lambda: shop.task("late")["status"] == "blocked")


def test_a_conflict_blocks_the_task_until_a_person_has_merged(shop):
    shop.add("a")
    shop.add("b")
    shop.add("both", "a", "b")
    shop.work("echo $FLEETLOG_TASK > README.md; commit", "--worktree", status=1)
    task, [worktree] = shop.task("both"), shop.worktrees()
    commit = shop.task("b")["commit"][:12]
    assert task["status"] == "blocked" and "[b] conflicts with the rest in README.md" in task["comments"][0]
    assert f"in {worktree}, run `git merge {commit}`" in task["comments"][0]
    assert "`fleetlog tasks update both --status pending --takeover`" in task["comments"][0]

    shop.sh(f"git -c user.name=A -c user.email=a@b merge {commit} || echo ab > README.md; commit", worktree)
    shop.call("update_task", task_id="both", status="pending", takeover=True)
    shop.work("cat README.md", "--worktree")
    assert shop.task("both")["comments"][-1] == "ab"


def test_another_host_needs_the_branches_pushed_and_then_fetches_them(shop):
    shop.sh("git clone -q --bare . ../origin; git remote add origin ../origin; git clone -q ../origin ../far")
    far = shop.root.with_name("far")
    shop.add("near", assignee="@near")
    shop.work(ADDS_A_FILE, "--worktree", "--role", "near")
    shop.add("far", "near")
    shop.work(ADDS_A_FILE, "--worktree", folder=far, status=1)
    [why] = shop.task("far")["comments"]
    assert shop.task("near")["branch"] in why and "is missing" in why and "--push" in why

    shop.call("update_task", task_id="far", status="pending", takeover=True)
    shop.work(f"{ADDS_A_FILE}; exit 1", "--worktree", "--push", status=1)
    shop.sh(f"git push -q origin {shop.task('near')['branch']}")
    shop.call("update_task", task_id="far", status="pending", takeover=True)
    shop.work("ls", "--worktree", folder=far)
    assert set(shop.task("far")["comments"][-1].split()) == {"README.md", "far.txt", "near.txt"}


def test_a_dep_that_was_merged_or_left_no_code_is_not_missing_but_a_deleted_one_is(shop):
    for task_id in ("merged", "kept", "deleted"):
        shop.add(task_id)
    shop.work(ADDS_A_FILE, "--worktree")
    merged, deleted = (shop.task(each)["branch"] for each in ("merged", "deleted"))
    shop.sh(f"git merge -q {merged}; git branch -D {merged} {deleted}")
    shop.add("approval", "kept")
    shop.add("odd")
    shop.call("update_task", task_id="approval", status="completed")
    shop.call("update_task", task_id="odd", status="completed", branch="a:refs/heads/main", commit="--all")
    for task_id, *deps in [("x", "merged", "approval"), ("y", "deleted"), ("z", "odd")]:
        shop.add(task_id, *deps)
    shop.work(ADDS_A_FILE, "--worktree", status=1)
    assert set(shop.word("x").split()) == {"README.md", "kept.txt", "merged.txt"}
    assert "is missing" in shop.task("y")["comments"][0]
    assert "which git does not allow" in shop.task("z")["comments"][0]


def test_what_connect_wrote_is_lent_to_the_worktree_and_never_committed(shop):
    shop.sh("echo Be brief. > CLAUDE.md; echo .claude/ > .gitignore; commit; fleetlog connect claude")
    before = shop.sh("git status --short")
    shop.add("one")
    script = "grep -l fleetlog CLAUDE.md .mcp.json .claude/settings.json; echo 1 > one.txt; commit"
    shop.work(script, "--worktree")
    task = shop.task("one")
    assert task["comments"][0].split() == ["CLAUDE.md", ".mcp.json", ".claude/settings.json"]
    assert shop.sh(f"git diff --name-only main {task['branch']}") == "one.txt"
    assert (shop.worktrees(), shop.sh("git status --short")) == ([], before)

    shop.add("two")
    shop.work("echo More. >> CLAUDE.md; echo >> .mcp.json", "--worktree", status=1)
    assert ": CLAUDE.md, .mcp.json. " in shop.task("two")["comments"][0] and shop.worktrees()


def test_any_id_makes_a_branch_of_its_own(shop):
    ids = ["a/b", "a:b", "A.B", "a..b.lock", "x@{1}", "日本語", "中文", "-x", "y" * 300]
    slugs = {slug_of("shop", {"id": each, "created_at": "2026"}) for each in ids}
    shop.sh("; ".join(f"git branch {PREFIX}{slug}" for slug in slugs))
    assert len(shop.sh("git branch --list 'fleetlog/*'").splitlines()) == len(ids)


def test_a_host_that_cannot_make_a_worktree_hands_the_task_back_and_stops(shop):
    shop.add("one")
    shop.sh("touch .git/fleetlog-work")
    assert "fleetlog-work" in shop.work("true", "--worktree", status=1)
    assert shop.task("one")["outcomes"] == ["handed back"]


def test_a_worktree_that_its_agent_broke_leads_git_to_no_other_repository(shop):
    shop.sh("git init -q; touch .profile; commit", shop.home)
    shop.add("one")
    shop.work("rm .git; touch new.txt", "--worktree", "--commit", status=1)
    assert shop.sh("git ls-files", shop.home) == ".profile"
    assert "cannot be read" in shop.task("one")["comments"][0]
