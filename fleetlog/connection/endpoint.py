"""Where a gateway is, who is calling it, and what its replies mean. Nothing here does I/O."""

import http.client
import json
import os
import ssl
from urllib.parse import parse_qs, quote, urlsplit

from fleetlog.connection.call import Call, Json
from fleetlog.connection.portable import Portable
from fleetlog.errors import FleetlogError, Refused, Unreachable

DEFAULT_URL = "http://127.0.0.1:8083"
PROXY_STATUSES = (502, 503, 504)


class Endpoint(Portable):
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

    def _result(self, call: Call, status: int, body: bytes) -> Json:
        try:
            reply: Json = json.loads(body)
            error = None if status == 200 else Refused(reply["error"])
        except (ValueError, KeyError, TypeError):
            if status in PROXY_STATUSES:
                raise Unreachable(
                    f"The proxy at {self.url} had no answer from a gateway (HTTP {status}). Check that one "
                    f"runs. To write nothing twice, try again with request_id {call.request_id!r}."
                ) from None
            raise self._unreachable(f"HTTP {status}, not a fleetlog reply") from None
        if error and error.code == "outcome_unknown" and "request_id" not in error.details:
            # A load balancer said so, which does not know the id.
            message = f"{error} It was {call.request_id!r}."
            raise Refused({**error.details, "message": message, "request_id": call.request_id})
        if error:
            raise error
        return reply

    def _unreachable(self, cause: object) -> Unreachable:
        if isinstance(cause, TimeoutError):
            return Unreachable(
                f"The request to {self.url} timed out. The gateway may be busy or out of reach. "
                "Try again, or give a Python client a longer `timeout_seconds`."
            )
        return Unreachable(f"No gateway answers at {self.url} ({cause}). {self.way_to_reach(cause)}")

    def way_to_reach(self, cause: object) -> str:
        """What to try when this kept a request from being answered."""
        if isinstance(cause, ssl.SSLCertVerificationError):
            return "Use a name that its certificate holds, and set SSL_CERT_FILE to its signing authority."
        if isinstance(cause, ssl.SSLError):
            return "It may not serve TLS: try http://."
        if isinstance(cause, http.client.HTTPException | ConnectionResetError) and not self._uses_tls:
            return "It may have just stopped, or it may serve TLS: try https://."
        return "Start one with `fleetlog serve`, or give its address with --url or FLEETLOG_URL."
