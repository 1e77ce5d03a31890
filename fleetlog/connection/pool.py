"""HTTP connections that threads share. Each request has one to itself, so none waits for another."""

import contextlib
import os
import socket
import threading
from collections.abc import Callable
from http.client import HTTPConnection, HTTPResponse

IDLE_CONNECTIONS_MAX = 32


class Pool:
    def __init__(self, new_connection: Callable[[], HTTPConnection]) -> None:
        self._new_connection = new_connection
        self._lock = threading.RLock()  # A signal handler may hang up while its own thread is in here.
        self._idle: list[HTTPConnection] = []
        self._busy: dict[HTTPConnection, bool] = {}  # Whether to keep it once its request is over.
        self._being_read: dict[HTTPConnection, tuple[HTTPResponse, threading.Thread]] = {}

    def take(self, *, fresh: bool = False) -> HTTPConnection:
        with self._lock:
            self._collect()
            connection = self._idle.pop() if self._idle and not fresh else None
        connection = connection or self._new_connection()
        with self._lock:
            self._busy[connection] = True
        return connection

    def put_back(self, connection: HTTPConnection, *, reusable: bool) -> None:
        with self._lock:
            if self._busy.pop(connection) and reusable and len(self._idle) < IDLE_CONNECTIONS_MAX:
                self._idle.append(connection)
            elif connection.sock:
                connection.sock.close()  # A response that is still open keeps the socket until it is done.

    def put_back_once_read(self, connection: HTTPConnection, response: HTTPResponse) -> None:
        with self._lock:
            self._being_read[connection] = (response, threading.current_thread())

    def close(self) -> None:
        """Close the idle connections now, and the others as their requests end."""
        with self._lock:
            self._busy = dict.fromkeys(self._busy, False)
            while self._being_read:
                self.put_back(self._being_read.popitem()[0], reusable=False)
            while self._idle:
                self._idle.pop().close()

    def interrupt(self) -> None:
        """Make every request in flight fail at once."""
        with self._lock:
            for connection in self._busy:
                if sock := connection.sock:
                    with contextlib.suppress(OSError):
                        sock.shutdown(socket.SHUT_RDWR)

    def disown(self) -> None:
        """In a forked child: close its copies of the sockets, or the gateway would miss the parent's hang-up.

        The lock is not taken, since a thread that exists only in the parent may hold it.
        """
        for connection in (*self._idle, *self._busy):
            if connection.sock and connection.sock.fileno() >= 0:
                os.close(connection.sock.detach())

    def _collect(self) -> None:
        """Take back the connections whose responses have been read, or whose readers have moved on."""
        for connection, (response, reader) in list(self._being_read.items()):
            if response.isclosed() or reader is threading.current_thread() or not reader.is_alive():
                del self._being_read[connection]
                self.put_back(connection, reusable=response.isclosed())
