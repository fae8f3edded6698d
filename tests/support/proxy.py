"""Loopback proxies that cut one connection: at a chosen COMMIT, or by falling silent."""
import contextlib
import re
import select
import socket
import threading
from urllib.parse import urlsplit

COMMIT = re.compile(rb"(?i)(?<!_)commit(?![a-z_])")


class CuttingProxy:
    """Cuts at the `nth` COMMIT that follows the pattern `marker` on a connection.

    `when` is "before": the server never gets it; "after": the client never gets its answer; or "half-open": as "before",
    but the server is not told, so its transaction and locks remain.
    """

    def __init__(self, url, marker, nth, when):
        self.server_port = urlsplit(url).port
        self.marker, self.left, self.when = marker, nth, when
        self.has_cut = False
        self.lock = threading.Lock()
        self.abandoned = []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self.server_port}/", f":{self.listener.getsockname()[1]}/")

    def __enter__(self):
        threading.Thread(target=self.accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        for connection in [self.listener, *self.abandoned]:
            connection.close()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.relay, args=(self.listener.accept()[0],), daemon=True).start()

    def is_chosen(self):
        with self.lock:
            self.left -= 1
            self.has_cut = self.left <= 0
            return self.left == 0

    def relay(self, client):
        server = socket.create_connection(("127.0.0.1", self.server_port))
        marked = False
        with contextlib.suppress(OSError), client, server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (source := select.select([client, server], [], [])[0][0]).recv(1 << 16):
                marked = marked or (source is client and re.search(self.marker, data))
                if marked and source is client and COMMIT.search(data):
                    marked = False
                    if self.is_chosen():
                        return self.cut(server, data)
                (server if source is client else client).sendall(data)

    def cut(self, server, data):
        if self.when == "after":
            server.sendall(data)
            server.recv(1 << 16)
        elif self.when == "half-open":
            server.sendall(data[: COMMIT.search(data).start()])
            self.abandoned.append(server.dup())


class SilentProxy(CuttingProxy):
    """Relays nothing more on the connection that carries the `limit`th byte, and keeps it open."""

    def __init__(self, port, limit):
        super().__init__(f"//127.0.0.1:{port}/", b"", limit, "silent")
        self.port = self.listener.getsockname()[1]

    def relay(self, client):
        server = socket.create_connection(("127.0.0.1", self.server_port))
        self.abandoned += [client, server]
        with contextlib.suppress(OSError, ValueError):
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (source := select.select([client, server], [], [])[0][0]).recv(1 << 16):
                with self.lock:
                    self.left -= len(data)
                    if self.left <= 0 and not self.has_cut:
                        self.has_cut = True
                        return
                (server if source is client else client).sendall(data)
