"""What changes for hooks and the bridge when `fleetlog work` has started their client."""

import os

from fleetlog.connection import Json
from fleetlog.host.state import read_note, write_note

VARIABLE = "FLEETLOG_ATTEMPT"


def is_in_attempt() -> bool:
    return bool(os.environ.get(VARIABLE))


def unless_in_attempt(option: str | None) -> str | None:
    """`connect` may have written a name, a role or a workspace into the entries. The attempt's own, which
    are in the environment, come first."""
    return None if is_in_attempt() else option


def note_last_checkout(agent: str, fencing_token: int, checkout: Json) -> None:
    write_note("checkout", agent, str(fencing_token), **checkout)


def last_checkout() -> Json:
    """The branch and commit that this attempt ended on. Empty while it runs."""
    return read_note("checkout", os.environ.get("FLEETLOG_AGENT"), os.environ.get(VARIABLE))
