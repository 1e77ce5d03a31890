"""The real clients, each run by the command that `connect` printed.

The settings here only lead a client to the scripted model, turn off its calls home, and let it edit files.
"""

import contextlib
import json
import os
import re
import shlex
import signal
import socket
import subprocess
from pathlib import Path

from tests.real_clients.model import ScriptedModel

PROGRAMS = Path(__file__).parent / "node_modules" / ".bin"
NO_KEY = "the-scripted-model-needs-none"
PATIENCE_SECONDS = 200


def codex(home, model_url):
    (home / ".codex").mkdir(exist_ok=True)
    settings = {
        "model": "gpt-5.5",
        "model_provider": "scripted",
        "model_providers.scripted.name": "scripted",
        "model_providers.scripted.base_url": f"{model_url}/v1",
        "model_providers.scripted.wire_api": "responses",
        "check_for_update_on_startup": False,
        "analytics.enabled": False,
        "otel.metrics_exporter": "none",
        "features.apps": False,
        "features.plugins": False,
    }
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    (home / ".codex/config.toml").write_text("".join(lines))
    return "--sandbox workspace-write", {}


def gemini(home, model_url):
    (home / ".gemini").mkdir(exist_ok=True)
    settings = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        # Redaction hides FLEETLOG_TOKEN from hooks too, and not only from MCP servers.
        "security": {
            "auth": {"selectedType": "gemini-api-key"},
            "environmentVariableRedaction": {"enabled": True},
        },
    }
    (home / ".gemini/settings.json").write_text(json.dumps(settings))
    variables = {"GOOGLE_GEMINI_BASE_URL": model_url, "GEMINI_API_KEY": NO_KEY}
    return "--model gemini-2.5-pro --approval-mode auto_edit", variables


def copilot(home, model_url):
    variables = {"COPILOT_PROVIDER_BASE_URL": f"{model_url}/v1", "COPILOT_PROVIDER_API_KEY": NO_KEY}
    variables |= {"COPILOT_MODEL": "gpt-4.1", "COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
    return "--allow-tool=write --disable-client-telemetry", variables


REAL_CLIENTS = {"codex": codex, "gemini": gemini, "copilot": copilot}


class ClientRun:
    def __init__(self, name, printed, prompt, script, *, folder, variables):
        assert [interface for _, interface in socket.if_nameindex()] == ["lo"]
        home = Path(variables["HOME"])
        self.model = ScriptedModel(prompt, script)
        flags, own_variables = REAL_CLIENTS[name](home, self.model.url)
        [command] = re.findall(r"(?m)^Headless: `(.+)`$", printed)
        self.output_file = home.parent / f"{name}.output"
        with self.output_file.open("w") as output:
            self.process = subprocess.Popen(
                ["env", *shlex.split(f"{command.replace('PROMPT', shlex.quote(prompt))} {flags}")],
                cwd=folder,
                env=variables | own_variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def finish(self):
        """Waits for the client, and gives the requests that the model got."""
        status = self.process.wait(PATIENCE_SECONDS)
        if self.model.failure:
            raise self.model.failure
        assert status == 0, self.output_file.read_text()
        return self.model.requests

    def kill(self):
        """As a closed terminal or a CI runner would: its whole process group, without warning."""
        if self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def close(self):
        self.kill()
        self.model.shutdown()
        self.model.server_close()
