"""motley-app and its tunnel, with real processes, pipes and sockets."""

import asyncio
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from motley.waiting import wait_until
from motley_portal import on_node
from motley_portal.on_node.multiplex import DATA, HEADER, OPEN, WINDOW, Multiplexer

JOB = str(os.getpid())


async def pair():
    return [await asyncio.open_connection(sock=each) for each in socket.socketpair()]


async def echo(reader, writer):
    while block := await reader.read(5000):
        writer.write(block)
        await writer.drain()
    writer.close()


def test_connections_keep_their_bytes_and_one_that_is_not_read_holds_up_no_other():
    async def main():
        (near, far), tasks, sources = await pair(), [], random.Random(1)

        async def application():
            ours, theirs = await pair()
            tasks.append(asyncio.create_task(echo(*theirs)))
            return ours

        async def connected():
            ours, theirs = await pair()
            portal.carry(*theirs)
            return ours

        async def talk(sent):
            reader, writer = await connected()
            writer.write(sent)
            assert await reader.readexactly(len(sent)) == sent
            writer.close()

        portal = Multiplexer(near)
        tasks += map(asyncio.create_task, [portal.run(), Multiplexer(far).run(application)])
        _, stuck = await connected()
        stuck.write(bytes(2**25))
        await asyncio.gather(*(talk(sources.randbytes(sources.randrange(2**22))) for _ in range(8)))
        assert stuck.transport.get_write_buffer_size() > 2**24
        stuck.transport.abort()
        while portal.is_in_use:
            await asyncio.sleep(0.01)

    asyncio.run(asyncio.wait_for(main(), 60))


def test_job_cannot_fill_the_portals_memory():
    async def main():
        (near, (_, job)), (_, browser) = await pair(), await pair()
        (portal := Multiplexer(near)).carry(*browser)
        job.write(HEADER.pack(5, OPEN, 0) + (HEADER.pack(0, DATA, 60_000) + bytes(60_000)) * 10 * WINDOW)
        await portal.run()
        assert job.transport.get_write_buffer_size() > 60_000 * 5 * WINDOW

    asyncio.run(asyncio.wait_for(main(), 60))


@pytest.fixture
def app(tmp_path):
    """Starts motley-app, laid out as the role does."""
    shutil.copytree(Path(on_node.__file__).parent, tmp_path / "on_node")
    (tmp_path / "jupyter").mkdir()
    program = "import sys; from on_node.program import main; sys.exit(main())"

    def start(*words):
        variables = os.environ | {"SLURM_JOB_ID": JOB}
        words = [sys.executable, "-S", "-c", program, *words]
        return subprocess.Popen(words, cwd=tmp_path, env=variables, stdout=subprocess.PIPE, text=True)

    yield start
    assert not list(Path("/tmp").glob(f"motley-app-{JOB}-*"))


def test_status_is_the_applications(app):
    assert [app(command).wait(60) for command in ("exit 3", "kill -KILL $$")] == [3, 137]


def test_cancelled_job_leaves_no_folder(app):
    job = app("echo $$; exec sleep 60")
    application = int(job.stdout.readline())
    job.terminate()
    assert job.wait(60) == 143
    os.kill(application, 9)


@pytest.mark.parametrize(
    "work",
    [
        "timeout 4 sh -c 'while :; do :; done'",
        # As a kernel that runs outside the image.
        "(setsid timeout 4 sh -c 'while :; do :; done' &); sleep 4",
        "script -qc 'sleep 4; :' /dev/null </dev/null",
        "for i in {1..8}; do touch $MOTLEY_APP_FOLDER/active; sleep 0.5; done",
    ],
)
def test_it_ends_when_idle_but_not_at_work(app, work):
    job = app("--idle=2", f"{work}; echo worked; exec sleep 300")
    wait_until(lambda: job.poll() is not None, "it to end")
    assert (job.returncode, job.stdout.read()) == (
        0,
        "worked\nIt was ended, as nobody had used it for 2 s.\n",
    )


def test_time_in_suspension_is_not_idle_time(app):
    job = app("--idle=2", "echo $$; for i in {1..10}; do sleep 0.3; done; echo worked; exec sleep 300")
    job.stdout.readline()
    job.send_signal(signal.SIGSTOP)
    assert job.stdout.readline() == "worked\n"
    resumed = time.monotonic()
    job.send_signal(signal.SIGCONT)
    assert (job.wait(60), time.monotonic() - resumed >= 2) == (0, True)
