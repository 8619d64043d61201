"""Carries many connections over one pair of pipes, as each srun costs Slurm a step.

The portal runs one end, and the job the other. After an `apply` they may be of different releases.
"""

from __future__ import annotations

import asyncio
import itertools
import struct
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import IO

Ends = tuple[asyncio.StreamReader, asyncio.StreamWriter]
# The job's first line starts so. A task prolog may print before it.
GREETING = b"motley-app "
# The connection's number, the kind, and the length.
HEADER = struct.Struct("!IBH")
OPEN, DATA, WRITTEN, CLOSE = range(4)
LARGEST_BLOCK = 2**15
# So many blocks of one connection may be under way. A slow download then holds up nothing else.
WINDOW = 32


async def pipe_ends(incoming: IO[bytes], outgoing: IO[bytes]) -> Ends:
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), incoming)
    transport, protocol = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, outgoing)
    return reader, asyncio.StreamWriter(transport, protocol, None, loop)


class _Channel:
    def __init__(self) -> None:
        # An empty block is the end.
        self.received: asyncio.Queue[bytes] = asyncio.Queue()
        self.room = asyncio.Semaphore(WINDOW)


class Multiplexer:
    def __init__(self, ends: Ends, on_block: Callable[[bytes], object] = len) -> None:
        (self._reader, self._writer), self._on_block = ends, on_block
        self._channels: dict[int, _Channel] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._numbers, self._turn = itertools.count(), asyncio.Lock()

    @property
    def is_in_use(self) -> bool:
        return bool(self._channels)

    def carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Takes a connection to the other end."""

        async def announced() -> Ends:
            await self._send(number, OPEN)
            return reader, writer

        self._start(number := next(self._numbers), announced)

    async def run(self, connect: Callable[[], Awaitable[Ends]] | None = None) -> None:
        """Until the other end closes, or breaks the rules. Only an end with `connect` takes connections."""
        try:
            while True:
                number, kind, length = HEADER.unpack(await self._reader.readexactly(HEADER.size))
                block = await self._reader.readexactly(length)
                if kind == OPEN and connect:
                    self._start(number, connect)
                elif not (channel := self._channels.get(number)):
                    continue
                elif kind == WRITTEN:
                    channel.room.release()
                elif channel.received.qsize() > WINDOW:
                    return
                else:
                    self._on_block(block)
                    channel.received.put_nowait(block)
        except asyncio.IncompleteReadError:
            pass
        finally:
            for task in self._tasks:
                task.cancel()

    def _start(self, number: int, connect: Callable[[], Awaitable[Ends]]) -> None:
        self._channels[number] = _Channel()
        self._tasks.add(task := asyncio.create_task(self._attend(number, connect)))
        task.add_done_callback(self._tasks.discard)

    async def _attend(self, number: int, connect: Callable[[], Awaitable[Ends]]) -> None:
        channel = self._channels[number]
        with suppress(OSError):
            reader, writer = await connect()
            sending = asyncio.create_task(self._send_all(number, channel, reader))
            try:
                while block := await channel.received.get():
                    writer.write(block)
                    await writer.drain()
                    await self._send(number, WRITTEN)
            finally:
                sending.cancel()
                writer.close()
        del self._channels[number]
        with suppress(OSError):
            await self._send(number, CLOSE)

    async def _send_all(self, number: int, channel: _Channel, reader: asyncio.StreamReader) -> None:
        with suppress(OSError):
            while block := await reader.read(LARGEST_BLOCK):
                await channel.room.acquire()
                await self._send(number, DATA, block)
        channel.received.put_nowait(b"")

    async def _send(self, number: int, kind: int, block: bytes = b"") -> None:
        # Python 3.9 lets only one task wait in drain().
        async with self._turn:
            self._writer.write(HEADER.pack(number, kind, len(block)) + block)
            await self._writer.drain()
