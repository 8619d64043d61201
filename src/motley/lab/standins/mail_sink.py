"""Takes any mail on port 25, and any POST on port 8080, and keeps each as a file in the named folder."""

import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from aiosmtpd.controller import Controller


def keep(content: bytes, suffix: str) -> None:
    (draft := Path(sys.argv[1], f".{time.time_ns()}")).write_bytes(content)
    draft.rename(draft.with_name(f"{draft.name[1:]}.{suffix}"))


class Mail:
    async def handle_DATA(self, server: Any, session: Any, envelope: Any) -> str:
        keep(envelope.content, "eml")
        return "250 OK"


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        keep(self.rfile.read(int(self.headers["Content-Length"])), "json")
        self.send_response(204)
        self.end_headers()


Path(sys.argv[1]).mkdir(exist_ok=True)
Controller(Mail(), hostname="0.0.0.0", port=25).start()
ThreadingHTTPServer(("0.0.0.0", 8080), Webhook).serve_forever()
