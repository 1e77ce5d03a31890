"""Calls to one gateway, with no retry hidden in them, so that a history says exactly what a client saw."""

import http.client
import json
import os
from contextlib import closing, contextmanager
from typing import NamedTuple
from urllib.parse import quote

from tests.harness import eventually

NEVER_SENT = "never_sent"
NO_REPLY = "no_reply"


class Reply(NamedTuple):
    code: str  # `ok`, a refusal's code, or one of the two above.
    body: dict


class Endpoint:
    def __init__(self, host, port, *, token=None, tls=None):
        self._address = host, port
        self._tls = tls
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"

    def call(self, operation, arguments, *, seconds, routed_as=None):
        """`routed_as` is the workspace in the header, which a balancer goes by."""
        headers = self._headers | ({"Fleetlog-Workspace": quote(routed_as)} if routed_as else {})
        with closing(self._connection(seconds)) as connection:
            try:
                connection.connect()
            except OSError:
                return Reply(NEVER_SENT, {})
            try:
                connection.request("POST", f"/api/{operation}", json.dumps(arguments), headers)
                response = connection.getresponse()
                content = response.read()
            except (OSError, http.client.HTTPException):
                return Reply(NO_REPLY, {})
        try:
            body = json.loads(content)
            return (
                Reply("ok", body) if response.status == 200 else Reply(body["error"]["code"], body["error"])
            )
        except (ValueError, KeyError):
            return Reply(f"http_{response.status}", {"message": content.decode(errors="replace")})

    def result(self, operation, **arguments):
        reply = self.call(operation, arguments, seconds=60)
        assert reply.code == "ok", reply
        return reply.body

    def settle(self, operation, **arguments):
        """The first reply that is no sign of an outage."""
        arguments["request_id"] = os.urandom(8).hex()

        def reply():
            reply = self.call(operation, arguments, seconds=60)
            return reply.code not in ("unavailable", "outcome_unknown") and reply

        return eventually(reply)

    def is_healthy(self):
        return self._get("/healthz", seconds=2) is not None

    def is_ready(self):
        return self._get("/readyz", seconds=2) is not None

    def metric(self, name):
        lines = self._get("/metrics", seconds=60).splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(f"fleetlog_{name} "))

    @contextmanager
    def requesting(self, method, path, body=None, headers=None):
        """The connection, once the request is sent. Leaving hangs up."""
        with closing(self._connection(60)) as connection:
            connection.request(method, path, body and json.dumps(body), self._headers | (headers or {}))
            yield connection

    def _get(self, path, *, seconds):
        with closing(self._connection(seconds)) as connection:
            try:
                connection.request("GET", path, headers=self._headers)
                response = connection.getresponse()
                return response.read().decode() if response.status == 200 else None
            except (OSError, http.client.HTTPException):
                return None

    def _connection(self, seconds):
        if self._tls:
            return http.client.HTTPSConnection(*self._address, timeout=seconds, context=self._tls)
        return http.client.HTTPConnection(*self._address, timeout=seconds)
