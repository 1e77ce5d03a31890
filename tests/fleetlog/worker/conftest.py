"""A repository, a workspace and workers of the test's own."""

import os
import signal
import subprocess

import pytest

from fleetlog.host.processes import find_process
from tests.harness import FLEETLOG, PATIENCE_SECONDS, GatewayProcess, eventually

IDENTITY = ("-c", "user.name=Ana", "-c", "user.email=ana@example.com")


class Running:
    def __init__(self, command, folder, variables, output_file):
        self._output_file = output_file
        with output_file.open("wb") as output:
            self.process = subprocess.Popen(
                command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    @property
    def output(self):
        return self._output_file.read_text()

    def finish(self, status=0):
        assert self.process.wait(PATIENCE_SECONDS) == status, self.output[-3000:]
        return self.output

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.finish(-number if number == signal.SIGKILL else 128 + number)


class Shop:
    """Commands are shell scripts. They leave word in the folder $OUT."""

    def __init__(self, gateway, workspace, folder):
        self.gateway, self.workspace, self.token = gateway, workspace, None
        self.root, self.out, self.home = folder / "shop", folder / "out", folder / "home"
        for made in (self.root, self.out, self.home, folder / "bin"):
            made.mkdir()
        (folder / "bin/fleetlog").write_text(f'#!/bin/sh\nexec {" ".join(FLEETLOG)} "$@"\n')
        (folder / "bin/commit").write_text(
            f"#!/bin/sh\ngit add -A && git {' '.join(IDENTITY)} commit -qm Work\n"
        )
        for program in (folder / "bin").iterdir():
            program.chmod(0o755)
        self.variables = os.environ | {
            "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.home),
            "OUT": str(self.out),
            "FLEETLOG_URL": gateway.url,
            "FLEETLOG_WORKSPACE": workspace,
        }
        self.workers = []
        self.sh("git init -q -b main && echo Shop > README.md && commit")

    def sh(self, script, folder=None):
        ran = subprocess.run(
            ["sh", "-ec", script], cwd=folder or self.root, env=self.variables, capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stderr
        return ran.stdout.strip()

    def call(self, operation, /, by="ana", **arguments):
        with self.gateway.connect(workspace=self.workspace, agent=by, token=self.token) as connection:
            return connection.call(operation, **arguments)

    def add(self, task_id, *deps, **fields):
        self.call("create_task", **{"id": task_id, "title": f"Do {task_id}", "deps": deps} | fields)

    def task(self, task_id):
        found = self.call("get_tasks", task_id=task_id, max_tokens=100_000)
        comments = [entry["comment"] for entry in found["history"] if entry.get("comment")]
        outcomes = [attempt["outcome"] for attempt in reversed(found.get("attempts", ()))]
        return found["tasks"][0] | {"comments": comments, "outcomes": outcomes}

    def agents(self):
        return [agent for agent in self.call("list_agents", all=True)["agents"] if agent.get("started_at")]

    def launch(self, *arguments, folder=None, program=FLEETLOG, **variables):
        command = [*program, "work", *map(str, arguments)]
        output_file = self.out.with_name(f"worker-{len(self.workers)}.output")
        self.workers.append(Running(command, folder or self.root, self.variables | variables, output_file))
        return self.workers[-1]

    def start(self, script, *options, **settings):
        return self.launch(*options, "--", "sh", "-ec", script, **settings)

    def work(self, script, *options, status=0, **settings):
        return self.start(script, "--until-idle", *options, **settings).finish(status)

    def word(self, name):
        """Waits for a line in that file."""
        path = self.out / name
        return eventually(
            lambda: path.exists() and path.read_text().endswith("\n") and path.read_text().strip()
        )

    def runs(self, name):
        """Whether any process whose id is in that file does."""
        return any(find_process(int(pid)) for pid in self.word(name).split())

    def worktrees(self):
        listed = self.sh("git worktree list --porcelain").splitlines()
        return [line.removeprefix("worktree ") for line in listed if line.startswith("worktree ")][1:]

    def close(self):
        for worker in self.workers:
            worker.process.terminate()
            worker.process.send_signal(signal.SIGCONT)
            worker.process.wait(PATIENCE_SECONDS)


@pytest.fixture(scope="session")
def quick_gateway(tmp_path_factory, scratch_home):
    process = GatewayProcess(tmp_path_factory.mktemp("workers") / "data", "--model", "none")
    yield process.start()
    process.stop()


@pytest.fixture
def shop(quick_gateway, workspace, tmp_path):
    shop = Shop(quick_gateway, workspace, tmp_path)
    yield shop
    shop.close()


@pytest.fixture
def own_shop(start_gateway, workspace, tmp_path):
    """With a gateway that the test may stop, or close with tokens."""
    shop = Shop(start_gateway("--model", "none"), workspace, tmp_path)
    yield shop
    shop.close()
