"""A TCP proxy before a gateway, which holds chosen requests or replies back so that a race goes one way."""

import contextlib
import re
import socket
import socketserver
import threading
from dataclasses import dataclass, field

from tests.harness import PATIENCE_SECONDS


@dataclass
class Hold:
    text: bytes
    is_of_reply: bool
    reached: threading.Event = field(default_factory=threading.Event)
    lifted: threading.Event = field(default_factory=threading.Event)
    answered: threading.Event = field(default_factory=threading.Event)

    def wait(self):
        self.reached.set()
        self.lifted.wait(PATIENCE_SECONDS)


def _whole_request(client):
    """A client may send the headers and the body apart. Empty once it has hung up."""
    request = b""
    while piece := client.recv(1 << 20):
        request += piece
        head, is_ended, body = request.partition(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", head, re.IGNORECASE)
        if is_ended and len(body) >= (int(length[1]) if length else 0):
            return request
    return b""


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, gateway_port):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests = []
        self.connections = set()
        self._gateway_port = gateway_port
        self._armed, self._holds, self._lock = [], [], threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def hold_reply(self, text):
        """Of the next request that holds this text."""
        return self._arm(Hold(text.encode(), is_of_reply=True))

    def hold_request(self, text):
        return self._arm(Hold(text.encode(), is_of_reply=False))

    def count(self, text):
        return sum(text.encode() in request for request in self.requests)

    def hang_up(self):
        """On every client, so that a reply which is held back is lost."""
        for client in list(self.connections):
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def stop(self):
        self.shutdown()
        self.server_close()
        for hold in self._holds:
            hold.lifted.set()

    def _arm(self, hold):
        self._armed.append(hold)
        self._holds.append(hold)
        return hold

    def _hold_for(self, request):
        with self._lock:
            hold = next((hold for hold in self._armed if hold.text in request), None)
            self._armed = [other for other in self._armed if other is not hold]
            return hold

    def finish_request(self, client, _):
        self.connections.add(client)
        current = [None]
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self._gateway_port)) as gateway,
        ):
            threading.Thread(target=self._pass_replies, args=(gateway, client, current), daemon=True).start()
            try:
                while request := _whole_request(client):
                    hold = current[0] = self._hold_for(request)
                    if hold and not hold.is_of_reply:
                        hold.wait()
                    gateway.sendall(request)
                    self.requests.append(request)
                    if hold:
                        hold.answered.wait(PATIENCE_SECONDS)  # The gateway must not see a hang-up first.
            finally:
                gateway.shutdown(socket.SHUT_RDWR)
        self.connections.discard(client)

    def _pass_replies(self, gateway, client, current):
        with contextlib.suppress(OSError):
            while reply := gateway.recv(1 << 20):
                if hold := current[0]:
                    hold.answered.set()
                    if hold.is_of_reply:
                        hold.wait()
                client.sendall(reply)
            client.shutdown(socket.SHUT_RDWR)
