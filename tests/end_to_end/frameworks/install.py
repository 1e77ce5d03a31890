"""Install the agent frameworks in an environment of their own, since they need an older MCP SDK than ours."""

import subprocess
import sys
from pathlib import Path

REQUIREMENTS = Path(__file__).with_name("requirements.txt")
VENV = Path(__file__).parents[3] / ".venv" / "frameworks"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def install(env=None):
    stamp, wanted = VENV / "installed", REQUIREMENTS.read_text()
    if not (stamp.exists() and stamp.read_text() == wanted):
        subprocess.run([sys.executable, "-m", "venv", VENV], check=True, env=env)
        pip = [PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", "--requirement", REQUIREMENTS]
        subprocess.run(pip, check=True, env=env)
        stamp.write_text(wanted)


if __name__ == "__main__":
    install()
