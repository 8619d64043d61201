"""Carries bytes between a browser's WebSocket and a program."""

import os
import selectors
import socket
import time
from collections.abc import Callable
from typing import IO

from wsproto import ConnectionType, WSConnection
from wsproto.events import AcceptConnection, BytesMessage, CloseConnection, Ping, Request

CHECK_SECONDS = 5


def relay(
    browser: socket.socket,
    headers: list[tuple[str, str]],
    keys: IO[bytes],
    screen: IO[bytes],
    check: Callable[[], object],
) -> None:
    """Runs until either side ends, or `check` raises."""
    talk = WSConnection(ConnectionType.SERVER)
    talk.initiate_upgrade_connection([(key.encode(), value.encode()) for key, value in headers], "/")
    with selectors.DefaultSelector() as selector:
        selector.register(browser, selectors.EVENT_READ)
        selector.register(screen, selectors.EVENT_READ)
        checked = time.monotonic()
        while True:
            for event in talk.events():
                if isinstance(event, CloseConnection):
                    return
                if isinstance(event, Request):
                    browser.sendall(talk.send(AcceptConnection(subprotocol="binary")))
                elif isinstance(event, BytesMessage):
                    keys.write(event.data)
                    keys.flush()
            for ready, _ in selector.select(CHECK_SECONDS):
                if ready.fileobj is browser:
                    talk.receive_data(browser.recv(2**16) or None)
                elif block := os.read(ready.fd, 2**16):
                    browser.sendall(talk.send(BytesMessage(block)))
                else:
                    browser.sendall(talk.send(CloseConnection(1000)))
                    return
            if time.monotonic() - checked >= CHECK_SECONDS:
                check()
                # nginx closes a connection that is silent for long.
                browser.sendall(talk.send(Ping()))
                checked = time.monotonic()
