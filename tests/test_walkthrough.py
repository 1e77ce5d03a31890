"""The design page's steps for a new tool and event work, on a copy of the source."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.harness import run_fleetlog

ROOT = Path(__file__).parent.parent
COPIED = ("eventlog", "projections", "mcp_gateway", "fleetlog", "ops", "docs")
SCRIPT = """
from fleetlog import Client
with Client(workspace="shop", agent="ana") as ana:
    ana.claim_topic("deploy")
    print(ana.give_topic(topic_name="deploy", to="bo")["holder"])
    print(ana.query_sql("SELECT holder FROM claims")["rows"])
    print(ana.call("get_state_at", at="now")["claims"][0]["holder"])
"""


def test_a_new_tool_and_event_need_only_the_places_that_the_design_names(start_gateway, tmp_path):
    copy = tmp_path / "source"
    for folder in COPIED:
        shutil.copytree(ROOT / folder, copy / folder)
    shutil.copy(ROOT / "pyproject.toml", copy)
    page = (ROOT / "docs/design.md").read_text()
    steps = re.findall(r"^```py\n# (\S+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    for name, code in steps:
        (copy / name).write_text(f"{(copy / name).read_text()}\n\n{code}")
    python, in_copy = [sys.executable, "-P"], {"PYTHONPATH": str(copy)}
    subprocess.run([*python, "-m", "ops.generate"], cwd=copy, env=os.environ | in_copy, check=True)

    gateway = start_gateway("--model", "none", env=in_copy, command=[*python, "-m", "fleetlog"])
    environment = os.environ | in_copy | {"FLEETLOG_URL": gateway.url}
    printed = subprocess.check_output([*python, "-c", SCRIPT], env=environment, text=True)

    assert printed.splitlines() == ["bo", "[['bo']]", "bo"]
    assert "ana gave deploy to bo" in run_fleetlog("log", "--url", gateway.url).stdout
    assert "ana gave it to bo" in run_fleetlog("why", "deploy", "--url", gateway.url).stdout
    assert "### `give_topic`" in (copy / "docs/tools.md").read_text()
