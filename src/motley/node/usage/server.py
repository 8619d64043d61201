"""Serves the store. Only root adds records, and only root and slurm read them."""

from __future__ import annotations

import json
import os
import socket
import socketserver
import sqlite3
import threading
import time
from contextlib import suppress
from typing import Any

from .store import Full, Store
from .wire import LONGEST_REQUEST, Unanswered, unseal

# To send a whole request.
SECONDS = 5
# After this, a reply has the runs that are done, and the client asks again for the rest.
REPLY_SECONDS = 2
MOST_CONNECTIONS, MOST_FROM_ONE_HOST = 256, 32
DAY = 86400
# A smaller difference between the clocks may be only the message's delay.
LEAST_SHIFT = 2


class Handler(socketserver.BaseRequestHandler):
    server: Server

    def handle(self) -> None:
        with suppress(OSError):
            try:
                reply = {"result": self.server.answer(*unseal(self._received(), {0, os.getuid()}))}
            except (Unanswered, Full, sqlite3.Error) as why:
                reply = {"error": str(why)}
            self.request.settimeout(SECONDS)
            self.request.sendall(json.dumps(reply).encode())

    def _received(self) -> bytes:
        received, deadline = bytearray(), time.monotonic() + SECONDS
        while len(received) <= LONGEST_REQUEST and (left := deadline - time.monotonic()) > 0:
            self.request.settimeout(left)
            if not (piece := self.request.recv(2**16)):
                return bytes(received)
            received += piece
        raise Unanswered("the request is too long or too slow")


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, address: tuple[str, int], store: Store, kept_days: int) -> None:
        self._store, self._kept_days, self._purged = store, kept_days, 0.0
        self._writing = threading.Lock()
        # The host of each open connection.
        self._open: dict[object, str] = {}
        super().__init__(address, Handler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """So that a user on one host cannot keep all others out."""
        hosts = [*self._open.values()]
        self._open[request] = client_address[0]
        return len(hosts) < MOST_CONNECTIONS and hosts.count(client_address[0]) < MOST_FROM_ONE_HOST

    def close_request(self, request: Any) -> None:
        self._open.pop(request, None)
        super().close_request(request)

    def answer(self, uid: int, request: dict[str, Any]) -> Any:
        now = time.time()
        if "runs" in request:
            return self._describe(request["runs"], request["with_graphs"])
        if uid:
            raise Unanswered("only root may add records")
        shift = now - request["sent"]
        with self._writing:
            if self._kept_days and now - self._purged > DAY:
                self._purged = now
                self._store.purge(now - self._kept_days * DAY)
            return self._store.add(request["node"], request["records"], shift * (abs(shift) > LEAST_SHIFT))

    def _describe(self, runs: list[list[int]], with_graphs: bool) -> list[dict[str, Any] | None]:
        found, deadline = [], time.monotonic() + REPLY_SECONDS
        for job, start, end in runs:
            found.append(self._store.describe(job, start, end, with_graphs))
            if time.monotonic() >= deadline:
                break
        return found


def serve(settings: dict[str, Any]) -> None:
    # The longer it waits between polls, the less an idle store costs.
    Server(("", settings["port"]), Store(), settings["kept_days"]).serve_forever(poll_interval=3600)
