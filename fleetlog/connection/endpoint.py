"""Where a gateway is, who is calling it, and what its calls and replies look like. Nothing here does I/O."""

import http.client
import json
import os
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from fleetlog.errors import FleetlogError, Refused, Unreachable

DEFAULT_URL = "http://127.0.0.1:8083"
RETRY_PAUSE_SECONDS = 0.25
PASSING_CODES = ("unavailable", "outcome_unknown")  # Refusals that are worth another try.

Json = dict[str, Any]


class Endpoint:
    """What is not given comes from `FLEETLOG_URL`, `FLEETLOG_TOKEN` and so on."""

    def __init__(
        self, url: str | None, *, workspace: str | None, agent: str | None, token: str | None
    ) -> None:
        given = url or os.environ.get("FLEETLOG_URL") or DEFAULT_URL
        try:
            address = urlsplit(given if "://" in given else f"http://{given}")
            default_port = {"http": 80, "https": 443}[address.scheme]
            self._host = address.hostname or ""
            self._port = default_port if address.port is None else address.port
            # Both raise for a malformed host, which would otherwise fail the first call obscurely.
            http.client.HTTPConnection(self._host, self._port)
            self._host.encode("idna")
        except (KeyError, ValueError, http.client.InvalidURL):
            raise FleetlogError(
                f"{given!r} is not a gateway's address. One looks like {DEFAULT_URL}."
            ) from None
        self._uses_tls = address.scheme == "https"
        # People paste the line that `serve` prints, with its /mcp and its query.
        query = {name: values[0] for name, values in parse_qs(address.query).items()}
        self._prefix = address.path.rstrip("/").removesuffix("/mcp")
        self.url = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{self._prefix}"
        self.workspace = workspace or query.get("workspace") or os.environ.get("FLEETLOG_WORKSPACE")
        self.agent = agent or query.get("agent") or os.environ.get("FLEETLOG_AGENT")
        self.token = (token or os.environ.get("FLEETLOG_TOKEN") or "").strip() or None

    def environment(self) -> dict[str, str]:
        """The variables that make a child process call the same gateway, as the same caller."""
        named = {"URL": self.url, "WORKSPACE": self.workspace, "AGENT": self.agent, "TOKEN": self.token}
        return {f"FLEETLOG_{name}": value for name, value in named.items() if value}

    def headers(self) -> dict[str, str]:
        """The headers that say who is calling, and where."""
        named = {"Fleetlog-Workspace": self.workspace, "Fleetlog-Agent": self.agent}
        named["Fleetlog-Person"] = os.environ.get(
            "FLEETLOG_PERSON"
        )  # The name is a person's, not an agent's.
        headers = {name: quote(value, errors="replace") for name, value in named.items() if value}
        if self.token:
            headers["Authorization"] = f"Bearer {quote(self.token, errors='replace')}"
        return headers

    def _result(self, status: int, body: bytes) -> Json:
        try:
            reply: Json = json.loads(body)
            error = None if status == 200 else Refused(reply["error"])
        except (ValueError, KeyError, TypeError):
            raise self._unreachable(f"HTTP {status}, not a fleetlog reply") from None
        if error:
            raise error
        return reply

    def _unreachable(self, cause: object) -> Unreachable:
        return Unreachable(
            f"No gateway answers at {self.url} ({cause}). Start one with `fleetlog serve`, "
            "or give its address with --url or FLEETLOG_URL."
        )


def with_request_id(arguments: Json) -> Json:
    """The arguments that have a value, and a request id, so that sending them again writes nothing twice."""
    given = {name: value for name, value in arguments.items() if value is not None}
    return {"request_id": os.urandom(12).hex(), **given}


def encode_call(operation: str, arguments: Json) -> tuple[str, bytes]:
    """The path and the body to post."""
    body = json.dumps(with_request_id(arguments), default=_as_json).encode()
    return f"/api/{quote(operation, safe='')}", body


def is_passing(error: FleetlogError) -> bool:
    return not isinstance(error, Refused) or error.code in PASSING_CODES


def _as_json(value: object) -> str:
    from datetime import date

    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"A {type(value).__name__} cannot be sent to the gateway as JSON.")
