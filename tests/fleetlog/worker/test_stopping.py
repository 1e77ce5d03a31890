"""Attempts that are cut short, and what they leave running: nothing."""

import signal
import sys

import pytest

from tests.harness import eventually

HANGS = "echo Half way; sleep 600 & echo $$ $! > $OUT/pids; wait"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_worker_that_ends_takes_its_command_along_and_hands_the_task_back(shop, number):
    shop.add("slow")
    worker = shop.start(HANGS)
    assert shop.runs("pids")
    eventually(lambda: "Half way" in worker.output)
    worker.stop(number)
    eventually(lambda: shop.task("slow")["ready"])
    assert not shop.runs("pids")
    [comment] = shop.task("slow")["comments"]
    assert comment.startswith("Stopped, because its worker") and comment.endswith("Half way")
    assert [agent["status"] for agent in shop.agents()] == ["ended"]


KILLED_AS_ITS_COMMAND_STARTS = """
import os, subprocess
from fleetlog.cli import main

class Popen(subprocess.Popen):
    def __init__(self, command, **options):
        super().__init__(command, **options)
        if command[0] == "sh":
            self.stdout.readline()
            os.kill(os.getpid(), 9)

subprocess.Popen = Popen
main()
"""


def test_a_worker_that_is_killed_just_as_it_starts_its_command_takes_it_along(shop):
    shop.add("slow")
    script = "sleep 600 & echo $$ $! > $OUT/pids; echo Begun; wait"
    worker = shop.start(script, program=[sys.executable, "-c", KILLED_AS_ITS_COMMAND_STARTS])
    worker.finish(-signal.SIGKILL)
    eventually(lambda: shop.task("slow")["ready"])
    assert not shop.runs("pids")


def test_a_time_limit_ends_a_command_that_ignores_it_and_what_left_its_group(shop):
    shop.add("stubborn")
    script = """
        test ! -e $OUT/pids || exec cat
        trap '' TERM
        python3 -c 'import os, time; os.setsid(); time.sleep(600)' & echo $$ $! > $OUT/pids; wait
    """
    shop.work(script, "--timeout", "1s")
    task = shop.task("stubborn")
    assert task["outcomes"] == ["handed back", "completed"] and not shop.runs("pids")
    assert "An earlier attempt" in task["comments"][1] and "time limit of 1 s" in task["comments"][1]


def test_three_attempts_that_are_cut_short_fail_the_task_and_a_retry_gets_three_more(shop):
    shop.add("crashes")
    for _ in range(2):
        shop.work("kill -KILL $$", status=1)
        assert "That makes 3 attempts" in shop.task("crashes")["comments"][-1]
        shop.call("update_task", task_id="crashes", status="pending", takeover=True)
    assert shop.task("crashes")["outcomes"] == ["handed back", "handed back", "failed"] * 2


def test_cancelling_a_task_stops_its_command(shop):
    shop.add("unwanted")
    worker = shop.start(HANGS, "--until-idle", "--lease", "10s")
    assert shop.runs("pids")
    shop.call("update_task", task_id="unwanted", status="cancelled", takeover=True)
    worker.finish()
    task = shop.task("unwanted")
    assert task["status"] == "cancelled" and "ana took the task over" in task["comments"][-1]
    assert not shop.runs("pids") and [agent["status"] for agent in shop.agents()] == ["ended"]


def test_a_frozen_workers_command_is_stopped_and_its_exit_status_counts_for_nothing(shop):
    shop.add("slow")
    worker = shop.start(
        f"test ! -e $OUT/pids || exit 0; trap 'exit 0' TERM; {HANGS}", "--lease", "3s", "--until-idle"
    )
    assert shop.runs("pids")
    eventually(lambda: "Half way" in worker.output)
    worker.process.send_signal(signal.SIGSTOP)
    eventually(lambda: shop.task("slow")["ready"] and not shop.runs("pids"))
    assert [agent["status"] for agent in shop.agents()] == ["ended"]
    worker.process.send_signal(signal.SIGCONT)
    worker.finish()
    assert shop.task("slow")["outcomes"] == ["lease lapsed", "completed"]


def test_a_result_waits_for_a_gateway_that_is_away_even_if_the_worker_does_not(own_shop):
    shop = own_shop
    shop.add("first")
    shop.add("second", "first")
    script = "echo $$ > $OUT/$FLEETLOG_TASK; until test -e $OUT/go; do sleep 0.05; done; echo Done"
    patient = shop.start(script, "--until-idle")
    shop.word("first")
    shop.add("other")
    leaving = shop.start(script)
    shop.word("other")
    shop.gateway.stop()
    (shop.out / "go").touch()
    eventually(lambda: not (shop.runs("first") or shop.runs("other")))
    assert "will be told when it is back" in leaving.stop()
    shop.gateway.start()
    patient.finish()
    eventually(lambda: shop.task("other")["status"] == "completed")
    assert [shop.task(each)["outcomes"] for each in ("first", "second", "other")] == [["completed"]] * 3


def test_a_commands_pipeline_ends_when_its_reader_does(shop):
    shop.add("piped")
    shop.work("{ yes || echo $? > $OUT/status; } | head -1")
    assert int(shop.word("status")) == 128 + signal.SIGPIPE
