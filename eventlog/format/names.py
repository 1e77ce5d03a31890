"""Workspace names. They become part of a NATS subject, so nothing else may pass."""

import re

GLOBAL = "global"
SYSTEM = "_system"
NAME_PREFIX = "FLEETLOG_"  # A stream is named by this and its generation.

_USER_WORKSPACE = re.compile(r"[^\W_][\w.-]{0,63}")


def is_user_workspace(name: str) -> bool:
    return _USER_WORKSPACE.fullmatch(name) is not None and name == name.lower()


def subject_token(workspace: str) -> str:
    """The name as one ASCII subject token. A dot would split it, so dots and other scripts are escaped."""
    if workspace != SYSTEM and not is_user_workspace(workspace):
        raise ValueError(f"{workspace!r} is not a workspace name")
    return re.sub(r"[^a-z0-9_-]", lambda found: f"%{found[0].encode().hex()}", workspace)
