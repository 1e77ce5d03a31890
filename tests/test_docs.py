"""The manual is true: its examples run, its links lead somewhere, and its reference is the current one."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from fleetlog.cli import build_parser
from ops import reference
from tests.harness import FLEETLOG

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GIT_IDENTITY = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, start_gateway, tmp_path):
    gateway, project, programs = start_gateway(), tmp_path / "project", tmp_path / "bin"
    for folder in (project, programs, tmp_path / "home"):
        folder.mkdir()
    (programs / "fleetlog").write_text(f'#!/bin/sh\nexec {shlex.join(FLEETLOG)} "$@"\n')
    (programs / "fleetlog").chmod(0o755)
    (project / "README.md").write_text("# Shop\n\nWe use JWT for sessions, because the API has no state.\n")
    script = "\n".join(["git init -q . && git add . && git commit -qm 'Start the shop'", *blocks(page, "sh")])
    scratch = {
        "FLEETLOG_URL": gateway.url,
        "HOME": str(tmp_path / "home"),
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
    }
    run = subprocess.run(
        ["bash", "-euxo", "pipefail", "-c", script],
        cwd=project,
        env=os.environ | GIT_IDENTITY | scratch,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert run.returncode == 0, run.stderr[-3000:]


def test_the_python_examples_run(start_gateway):
    script = "\n".join(block for page in PAGES for block in blocks(page, "python"))
    environment = os.environ | {"FLEETLOG_URL": start_gateway().url}
    run = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=120
    )
    assert (run.returncode, "working on Upload it" in run.stdout) == (0, True), run.stderr


def test_examples_that_need_another_host_or_a_stopped_gateway_at_least_parse():
    """Those are in `console` blocks, and the tests of the cluster and of maintenance run the same steps."""
    lines = [
        line
        for page in PAGES
        for block in blocks(page, "console")
        for line in block.replace("\\\n", "").splitlines()
    ]
    commands = [shlex.split(line, comments=True)[2:] for line in lines if line.startswith("$ fleetlog ")]
    assert commands
    for arguments in commands:
        assert build_parser(arguments[0]).parse_args(arguments).run


def test_every_link_leads_to_a_page_and_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page))
        ):
            target = page.parent / path if path else page
            headings = (
                re.findall(r"^#+ (.*)", prose(target), re.MULTILINE) if anchor and target.exists() else []
            )
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


def test_the_reference_is_the_operation_tables():
    assert reference.PAGE.read_text() == reference.reference(), "Run `python -m ops.reference`."
