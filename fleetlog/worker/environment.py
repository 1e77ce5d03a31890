"""The variables that a command gets. They hold ids, and never a task's words."""

import os
import re
from pathlib import Path

from fleetlog.connection import Connection, Json
from fleetlog.host.attempt import VARIABLE
from fleetlog.worker.git import PLACE_VARIABLES

TOKEN = re.compile(r"flt_[0-9a-f]{48}")
SECRET_NAME = re.compile(
    r"(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|CREDENTIALS?)(?:_|$)", re.I
)
SECRET_LENGTH_MIN = 8
MASK = "[masked]"
# A person's name would let the agent pass for one, and whoever reaches NATS owns the log.
WITHHELD = ("FLEETLOG_PERSON", "FLEETLOG_ROLE", *PLACE_VARIABLES)
WITHHELD_PREFIX = "FLEETLOG_NATS"


def variables_for(gateway: Connection, begun: Json, role: str | None, folder: Path) -> dict[str, str]:
    """`gateway` calls as the attempt. Any other token that the worker was started with may be an admin's."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not (name in WITHHELD or name.startswith(WITHHELD_PREFIX))
        if all(token == gateway.token for token in TOKEN.findall(value))
    }
    own = {
        VARIABLE: str(begun["fencing_token"]),
        "FLEETLOG_TASK": begun["task"]["id"],
        "FLEETLOG_ROLE": role,
        "PWD": str(folder),
    }
    return inherited | gateway.environment() | {name: value for name, value in own.items() if value}


def without_own_secrets(text: str) -> str:
    """The gateway knows credentials by their shape. Only this host knows those that have none."""
    secrets = [value.strip() for name, value in os.environ.items() if SECRET_NAME.search(name)]
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SECRET_LENGTH_MIN:
            text = text.replace(secret, MASK)
    return text
