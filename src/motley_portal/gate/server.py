"""The gate's server. A connection carries one JSON request, and the standard streams for its program."""

from __future__ import annotations

import json
import logging
import os
import socket
import socketserver
from collections.abc import Callable
from pathlib import Path
from typing import Any

from motley_portal.errors import Refused
from motley_portal.gate import files, programs
from motley_portal.gate.oidc import Oidc
from motley_portal.gate.passwords import Passwords
from motley_portal.gate.sessions import Sessions
from motley_portal.gate.tries import Tries
from motley_portal.settings import settings

LARGEST_MESSAGE = 2**17
log = logging.getLogger("gate")

# What each request must hold.
SHAPES: dict[str, dict[str, Any]] = {
    "sign in": {"name": str, "password": str, "address": str},
    "answer": {"attempt": str, "answer": str, "address": str},
    "begin oidc": {"redirect_uri": str},
    "finish oidc": {"redirect_uri": str, "ticket": str, "state": str, "code": str, "address": str},
    "sign out": {"token": str},
    "survey": {"program": str, "words": list},
    "who": {"token": str},
    "run": {"token": str, "program": str, "words": list},
    "set node": {"token": str, "node": str, "reason": (str, type(None))},
}


class Gate(socketserver.ThreadingUnixStreamServer):
    socket_type = socket.SOCK_SEQPACKET
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, sessions: Sessions) -> None:
        self._sessions, tries = sessions, Tries()
        passwords, oidc = Passwords(sessions, tries), Oidc(sessions, tries)
        self._steps: dict[str, Callable[..., dict[str, Any]]] = {
            "sign in": passwords.begin,
            "answer": passwords.answer,
            "begin oidc": oidc.begin,
            "finish oidc": oidc.finish,
        }
        (place := Path(settings().gate)).unlink(missing_ok=True)
        super().__init__(str(place), socketserver.BaseRequestHandler)
        place.chmod(0o660)

    def finish_request(self, request: Any, client_address: Any) -> None:
        message, streams, _, _ = socket.recv_fds(request, LARGEST_MESSAGE, 3)
        try:
            answer = {"result": self._answer(json.loads(message), streams)}
        except Refused as refusal:
            answer = {"status": refusal.status, "message": str(refusal)}
        finally:
            for stream in streams:
                os.close(stream)
        request.send(json.dumps(answer).encode())

    def _answer(self, fields: dict[str, Any], streams: list[int]) -> Any:
        shape = SHAPES.get(kind := str(fields.get("do"))) if isinstance(fields, dict) else None
        if not shape or not all(
            name in fields and isinstance(fields[name], each) for name, each in shape.items()
        ):
            raise Refused("The gate does not know that request.")
        if kind in self._steps:
            return self._sign_in(kind, {name: fields[name] for name in shape})
        if kind == "sign out":
            return self._sessions.sign_out(fields["token"])
        if kind == "survey":
            return programs.survey(fields["program"], fields["words"], streams)
        account = self._sessions.holder(fields["token"])
        if kind == "who":
            groups = os.getgrouplist(account.pw_name, account.pw_gid)
            return {"name": account.pw_name, "home": account.pw_dir, "gids": groups}
        if kind == "run":
            program, words = fields["program"], fields["words"]
            status = programs.as_user(account, program, words, streams, fields.get("folder", "/"))
            if program not in ("files", "plot", "sacct") or (program == "files" and files.is_change(words)):
                _log_command(account.pw_name, " ".join([program, *words]), fields.get("about", ""), status)
            return status
        node, reason = fields["node"], fields["reason"]
        status = programs.set_node(account, node, reason, streams)
        _log_command(account.pw_name, f"{'resume' if reason is None else 'drain'} {node}", reason, status)
        return status

    def _sign_in(self, kind: str, fields: dict[str, str]) -> dict[str, Any]:
        try:
            step = self._steps[kind](**fields)
        except Refused:
            # Not the name, which is often a password typed too early.
            if "address" in fields:
                log.warning("refused a sign-in from %r", fields["address"])
            raise
        if "token" in step:
            way = " through the provider" if kind == "finish oidc" else ""
            log.info("%r signed in from %r%s", step["name"], fields["address"], way)
        return step


def _log_command(name: str, act: str, about: str | None, status: int) -> None:
    log.info("%s ran %r%s: %s", name, act, f" ({about!r})" if about else "", "refused" if status else "done")
