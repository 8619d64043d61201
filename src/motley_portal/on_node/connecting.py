"""The job's end of the tunnel. The portal starts it with srun."""

from __future__ import annotations

import asyncio
import sys
from contextlib import suppress
from pathlib import Path

from . import folder
from .multiplex import GREETING, Multiplexer, pipe_ends

# The first byte of a WebSocket's ping and pong, which a forgotten tab goes on sending.
KEEP_ALIVE = (b"\x89", b"\x8a")
LONGEST_CONTROL_FRAME = 131


async def connect() -> None:
    reader, writer = await pipe_ends(sys.stdin.buffer, sys.stdout.buffer)
    while not (home := await _listening()):
        if reader.at_eof():
            return
        await asyncio.sleep(0.1)

    def note_use(block: bytes) -> None:
        if block and not (block.startswith(KEEP_ALIVE) and len(block) <= LONGEST_CONTROL_FRAME):
            (home / folder.ACTIVE).touch()

    writer.write(b"\n" + GREETING + (home / folder.GREETING_FILE).read_bytes() + b"\n")
    tunnel = Multiplexer((reader, writer), note_use)
    await tunnel.run(lambda: asyncio.open_unix_connection(home / folder.SOCKET))


async def _listening() -> Path | None:
    if home := folder.find():
        with suppress(OSError):
            (await asyncio.open_unix_connection(home / folder.SOCKET))[1].close()
            return home
    return None
