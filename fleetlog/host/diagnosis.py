"""The doctor's checks of the way from this host to a gateway."""

import contextlib
import json
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from http.client import HTTPException

from fleetlog.connection import Connection, Json, is_loopback
from fleetlog.connection.call import is_passing
from fleetlog.errors import Refused, Unreachable
from fleetlog.host.workspaces import all_workspaces

CLOCK_OFFSET_SECONDS_MAX = 30


def check_connection(gateway: Connection) -> tuple[list[Json], bool]:
    """The checks, and whether a gateway answered at all."""
    try:
        response = gateway.request("GET", "/healthz")
        reply = json.loads(response.read())
        trouble = None if reply.get("status") == "ok" else reply["error"]["message"]
    except Unreachable as error:
        return [_no_answer(gateway, error.__cause__)], False
    except (OSError, HTTPException, ValueError, KeyError, TypeError, AttributeError):
        advice = "Start the gateway on another --port, and give its address with --url or FLEETLOG_URL."
        return [_check("gateway", "fail", f"What answers at {gateway.url} is not fleetlog.", advice)], False
    health = (
        _check("gateway", "fail", trouble)
        if trouble
        else _check("gateway", "ok", f"It answers at {gateway.url}.")
    )
    if response.status == 403:
        return [health], True
    return [health, *_clock(response.getheader("Date")), *_access(gateway)], True


def _no_answer(gateway: Connection, cause: BaseException | None) -> Json:
    return _check("gateway", "fail", f"None answers at {gateway.url} ({cause}).", gateway.way_to_reach(cause))


def _clock(date: str | None) -> Iterator[Json]:
    offset = time.time() - parsedate_to_datetime(date).timestamp() if date else 0
    if abs(offset) > CLOCK_OFFSET_SECONDS_MAX:
        finding = f"It is {abs(offset):,.0f} s {'ahead of' if offset > 0 else 'behind'} the gateway's."
        yield _check("host clock", "warn", finding, "Turn on time synchronisation (NTP) on both machines.")


def _access(gateway: Connection) -> Iterator[Json]:
    try:
        listed = all_workspaces(gateway)
    except (Refused, Unreachable) as error:
        is_denied = isinstance(error, Refused) and error.code == "forbidden"
        advice = "On the gateway's machine, `fleetlog token create NAME --data DIR` needs no token."
        if is_passing(error):
            yield _check("token", "warn", f"It could not be checked. {error}")
        else:
            yield _check("token", "fail", str(error), advice if is_denied else None)
        return
    if gateway.token and gateway.url.startswith("http:") and not is_loopback(gateway.url):
        advice = "Serve TLS with --tls-cert and --tls-key, or put a proxy that does in front."
        yield _check("token", "warn", "It is accepted, but crosses the network unencrypted.", advice)
    else:
        yield _check("token", "ok", "It is accepted." if gateway.token else "None is needed on this machine.")
    yield from _private_messages(gateway)
    yield _workspace(gateway, [workspace["name"] for workspace in listed])
    yield from _languages(listed)
    try:
        yield from gateway.call("check_gateway")["checks"]
    except (Refused, Unreachable) as error:
        is_denied = isinstance(error, Refused) and error.code == "forbidden"
        yield _check("server", "ok" if is_denied else "warn", f"Its own side was not checked. {error}")


def _languages(workspaces: list[Json]) -> Iterator[Json]:
    for hint in dict.fromkeys(each["language_hint"] for each in workspaces if each.get("language_hint")):
        names = ", ".join(each["name"] for each in workspaces if each.get("language_hint") == hint)
        yield _check("language", "warn", f"Search by meaning is poor in {names}.", hint)


def _private_messages(gateway: Connection) -> Iterator[Json]:
    with contextlib.suppress(Refused, Unreachable):  # An older gateway has no `check_in`, and gives no news.
        if gateway.call("check_in", workspace="global", peek=True).get("misses_private_messages"):
            finding = (
                "The token is bound to no name, so private messages and lost claims never reach its agents."
            )
            advice = "Set FLEETLOG_TOKEN to one from `fleetlog token create HOST --agent-prefix HOST`."
            yield _check("messages", "warn", finding, advice)


def _workspace(gateway: Connection, known: list[str]) -> Json:
    try:
        name = gateway.call("get_settings")["workspace"]
    except (Refused, Unreachable) as error:
        advice = "Give --workspace, set FLEETLOG_WORKSPACE, or run `fleetlog connect` in the repository."
        return _check("workspace", "fail" if gateway.workspace else "warn", str(error), advice)
    others = [other for other in known if other != "global"]
    if others and name not in known:
        advice = f"If you meant another, these have records: {', '.join(others[:10])}."
        return _check("workspace", "warn", f"Calls go to {name}, which holds nothing yet.", advice)
    return _check("workspace", "ok", f"Calls go to {name}.")


def _check(name: str, status: str, finding: str, advice: str | None = None) -> Json:
    return {"name": name, "status": status, "finding": finding} | ({"advice": advice} if advice else {})
