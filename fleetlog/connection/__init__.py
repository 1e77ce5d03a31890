"""Calls to a gateway's `/api`, on the standard library alone so that commands start quickly."""

import http.client
import ipaddress
import time
from functools import partial
from typing import Any, ClassVar, Self
from urllib.parse import urlsplit

from fleetlog.connection.call import PASSING_CODES, RETRY_PAUSE_SECONDS, Call, Json
from fleetlog.connection.endpoint import DEFAULT_URL, Endpoint
from fleetlog.connection.pool import Pool
from fleetlog.errors import Refused, Unreachable

__all__ = [
    "DEFAULT_URL",
    "PASSING_CODES",
    "RETRY_PAUSE_SECONDS",
    "Connection",
    "Json",
    "as_object",
    "is_loopback",
]


class Connection(Endpoint):
    """The way to one gateway, which any number of threads may share.

    Every call carries a request id, so sending it again after a lost reply writes nothing twice. A call
    that meets an outage keeps trying for `patience_seconds`.
    """

    _NOT_COPIED: ClassVar[tuple[str, ...]] = ("_pool",)
    _RESUMES_WAITS = False  # Whether to go on with a wait that a stopping gateway ended early.

    def __init__(
        self,
        url: str | None = None,
        *,
        workspace: str | None = None,
        agent: str | None = None,
        token: str | None = None,
        timeout_seconds: float = 120,
        patience_seconds: float = 0,
    ) -> None:
        super().__init__(url, workspace=workspace, agent=agent, token=token)
        self.patience_seconds = patience_seconds
        self._timeout_seconds = timeout_seconds
        self._hung_up = False
        self._start()

    def _start(self) -> None:
        kind = http.client.HTTPSConnection if self._uses_tls else http.client.HTTPConnection
        self._pool = Pool(partial(kind, self._host, self._port, timeout=self._timeout_seconds))
        super()._start()

    def _start_in_child(self) -> None:
        self._pool.disown()
        super()._start_in_child()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the sockets. Calls in other threads finish first, and a later call connects again."""
        self._pool.close()

    def hang_up(self) -> None:
        """End every request in flight, from any thread, and send no more."""
        self._hung_up = True
        self._pool.interrupt()

    def call(self, operation: str, /, **arguments: Any) -> Json:
        """Run one operation and return its result. Raises `Refused` or `Unreachable`."""
        call = Call(
            operation, arguments, patience_seconds=self.patience_seconds, resumes_wait=self._RESUMES_WAITS
        )
        while True:
            try:
                reply = self._post(call)
                if not call.goes_on_after(reply):
                    return reply
            except (Refused, Unreachable) as error:
                if self._hung_up or not call.goes_on_after(error):
                    raise
            time.sleep(RETRY_PAUSE_SECONDS)

    def request(
        self, method: str, path: str, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> http.client.HTTPResponse:
        """Send one request to any route. Its socket is used again once the response has been read whole."""
        connection, response = self._send(method, path, body, headers or {}, self._timeout_seconds)
        self._pool.put_back_once_read(connection, response)
        return response

    def _post(self, call: Call) -> Json:
        connection, response = self._send(
            "POST", call.path, call.body, *call.begin_try(self._timeout_seconds)
        )
        reply = None
        try:
            with response:
                reply = response.read()
        except (OSError, http.client.HTTPException) as cause:
            raise self._unreachable(cause) from cause
        finally:
            self._pool.put_back(connection, reusable=reply is not None)
        return self._result(call, response.status, reply)

    def _send(
        self,
        method: str,
        path: str,
        body: bytes | None,
        headers: dict[str, str],
        timeout_seconds: float,
        *,
        fresh: bool = False,
    ) -> tuple[http.client.HTTPConnection, http.client.HTTPResponse]:
        headers = {"Content-Type": "application/json", **self.headers(), **headers}
        connection = self._pool.take(fresh=fresh)
        was_open = connection.sock is not None
        try:
            if not was_open:
                connection.connect()
            if self._hung_up:
                raise ConnectionAbortedError("the caller hung up")
            connection.sock.settimeout(timeout_seconds)
            connection.request(method, self._prefix + path, body, headers)
            return connection, connection.getresponse()
        except BaseException as error:  # Ctrl-C too: the gateway stops waiting only when the socket closes.
            self._pool.put_back(connection, reusable=False)
            if not isinstance(error, OSError | http.client.HTTPException):
                raise
            if not was_open or isinstance(error, TimeoutError) or self._hung_up:
                raise self._unreachable(error) from error
        # The gateway had closed an idle socket.
        return self._send(method, path, body, headers, timeout_seconds, fresh=True)


def as_object(value: object) -> Json:
    """For JSON that others wrote: what is no object reads as an empty one."""
    return value if isinstance(value, dict) else {}


def is_loopback(url: str) -> bool:
    """Whether the address names this machine."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
