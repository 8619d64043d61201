"""Requests to the store. Each is a munge credential, which proves the sender's uid. The reply is JSON."""

from __future__ import annotations

import ctypes
import functools
import json
import socket
import zlib
from typing import Any

# munged takes no more than 1 MiB.
LONGEST_REQUEST = 2 * 2**20
# A job's page waits this long if the store's host is down.
CONNECT_SECONDS = 2


class Unanswered(Exception):
    pass


@functools.cache
def _libraries() -> tuple[ctypes.CDLL, ctypes.CDLL]:
    # Starting the program `munge` would cost more than all else that the recorder does.
    munge = ctypes.CDLL("libmunge.so.2")
    munge.munge_strerror.restype = ctypes.c_char_p
    return munge, ctypes.CDLL(None)


def seal(request: dict[str, Any]) -> bytes:
    (munge, libc), credential = _libraries(), ctypes.c_char_p()
    payload = zlib.compress(json.dumps(request, separators=(",", ":")).encode(), 1)
    error = munge.munge_encode(ctypes.byref(credential), None, payload, len(payload))
    sealed = credential.value or b""
    libc.free(credential)
    if error:
        raise Unanswered(f"munge: {munge.munge_strerror(error).decode()}")
    return sealed


def unseal(credential: bytes, senders: set[int]) -> tuple[int, dict[str, Any]]:
    """The sender's uid and the request. Nothing of another sender's is parsed."""
    munge, libc = _libraries()
    buffer, length, uid = ctypes.c_void_p(), ctypes.c_int(), ctypes.c_uint()
    error = munge.munge_decode(credential, None, *map(ctypes.byref, (buffer, length, uid)), None)
    payload = ctypes.string_at(buffer, length.value) if buffer else b""
    libc.free(buffer)
    if error:
        raise Unanswered(f"munge: {munge.munge_strerror(error).decode()}")
    if uid.value not in senders:
        raise Unanswered("only root and slurm may use it")
    return uid.value, json.loads(zlib.decompress(payload))


def ask(settings: dict[str, Any], request: dict[str, Any], seconds: float) -> Any:
    """The store's port is below 1024, so no user can answer in its place."""
    where, pieces = f"the store of job usage at {settings['store']}:{settings['port']}", []
    try:
        credential = seal(request)
        with socket.create_connection((settings["store"], settings["port"]), CONNECT_SECONDS) as connection:
            connection.settimeout(seconds)
            connection.sendall(credential)
            connection.shutdown(socket.SHUT_WR)
            while piece := connection.recv(2**16):
                pieces.append(piece)
        reply = json.loads(b"".join(pieces))
    except (OSError, ValueError) as error:
        raise Unanswered(f"{where} does not answer: {error}") from None
    if "error" in reply:
        raise Unanswered(f"{where} refuses: {reply['error']}")
    return reply["result"]
