"""On the host: a process of the user's, beside an image, that runs the node's commands for it.

It is in the same job, and ends with the image's last process. A command gets the caller's open files,
folder and variables.
After an `apply`, a running job's broker gets its requests from the new client, so their keys must stay.
"""

from __future__ import annotations

import fcntl
import marshal
import os
import resource
import select
import signal
import socket
import struct

from . import background
from .process import LINKS, MOUNTS, become, fail, folders, identity, joined

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# The kernel passes no more in one message.
MOST_FILES = 250
OF_APPTAINER = ("APPTAINER", "SINGULARITY", "USER_PATH", "MOTLEY_IMAGE_PATH", "PS1", "PROMPT_COMMAND")
FOR_IMAGE = "APPTAINERENV_"


def address(key: str) -> str:
    """Anyone can list it, so it has only half of the key. It is no file, and so is never left behind."""
    return f"\0motley-run-{key[:16]}"


def is_own(connection: socket.socket) -> bool:
    peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return bool(struct.unpack("iII", peer)[1] == os.getuid())


def start(original: dict[str, str], commands: str, held: int) -> str:
    """Returns the key. The broker keeps `held` open, and outlives this process, which becomes Apptainer."""
    key = os.urandom(16).hex()
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address(key))
        server.listen(socket.SOMAXCONN)
        image = os.pidfd_open(apptainer := os.getpid())
        # A program may answer Slurm's warning signal with `scontrol requeue`, so the broker must outlive it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            if not (child := os.fork()):
                try:
                    # Twice, so that it is no child of the program, which may wait for all of its own.
                    if not os.fork():
                        _keep_only(server.fileno(), image, held)
                        # So that it is left to clean up when the program's whole group is killed.
                        os.setpgid(0, 0)
                        processes = background.until_closed(apptainer, image, f"{MOUNTS}/{LINKS}{key}")
                        _serve(server, processes, key, original, commands)
                finally:
                    os._exit(0)
            os.waitpid(child, 0)
        except ChildProcessError:
            pass
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return key


def _keep_only(*kept: int) -> None:
    """A pipe that stayed open here would keep its reader waiting."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for number in {*map(int, os.listdir("/proc/self/fd"))} - {nothing, *kept}:
        os.dup2(nothing, number) if number < 3 else os.closerange(number, number + 1)
    os.chdir("/")


def _serve(
    server: socket.socket, processes: Iterator[int], key: str, original: dict[str, str], commands: str
) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for process in processes:
        while process not in select.select([server.fileno(), process], [], [])[0]:
            with server.accept()[0] as caller:
                if is_own(caller) and not os.fork():
                    server.close()
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    said, files, _, _ = socket.recv_fds(caller, len(key), MOST_FILES + 1)
                    if said == key.encode():
                        with open(files[0], "rb") as stream:
                            request = marshal.load(stream)
                        _attend(caller, request, files[1:], for_host(request, original, commands))
                    return


def for_host(request: dict[str, Any], original: dict[str, str], commands: str) -> dict[str, str]:
    """The caller's variables, without what was set for the image alone."""
    inside: dict[str, str] = request["variables"]
    added = {name[len(FOR_IMAGE) :] for name in original if name.startswith(FOR_IMAGE)}
    unchanged = {name for name in added if inside.get(name) == original[FOR_IMAGE + name]}

    def is_the_images(name: str) -> bool:
        return name in unchanged or name.startswith(OF_APPTAINER)

    variables = {name: value for name, value in inside.items() if not is_the_images(name)}
    variables |= {
        name: value
        for name, value in original.items()
        if is_the_images(name) and not name.startswith(FOR_IMAGE)
    }
    for name in ("PATH", "LD_LIBRARY_PATH"):
        before, now = folders(original.get(name)), folders(inside.get(name))
        shared = [
            each for each in now if request["folders"][each] and request["folders"][each] == identity(each)
        ]
        # The image had the modules' folders, so one that it has lost was unloaded.
        kept = [each for each in before if each in now or not each.startswith(commands)]
        variables.pop(name, None)
        if value := joined([each for each in shared if each not in before], kept):
            variables[name] = value
    return variables


def _attend(
    caller: socket.socket, request: dict[str, Any], files: list[int], variables: dict[str, str]
) -> None:
    """Runs the command, passes it the caller's signals, and reports how it ended."""
    if not (child := os.fork()):
        try:
            _run(request, files, variables)
        except Exception as error:
            fail(f"{request['words'][0]} could not be started outside the image: {error!r}", 126)
    for number in files:
        os.close(number)
    ended = os.pidfd_open(child)
    while ended not in select.select([caller.fileno(), ended], [], [])[0]:
        if not (message := caller.recv(2, socket.MSG_WAITALL)):
            os.kill(child, signal.SIGKILL)
            return
        number, is_from_terminal = message
        # In the caller's process group, it has had that one too.
        if not is_from_terminal or os.getpgid(child) != request["group"]:
            os.kill(child, number)
    caller.sendall(struct.pack("i", os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])))


def _run(request: dict[str, Any], files: list[int], variables: dict[str, str]) -> None:
    for kind, limits in request["limits"].items():
        resource.setrlimit(kind, limits)
    os.sched_setaffinity(0, request["cpus"])
    os.nice(max(request["niceness"] - os.nice(0), 0))
    above = max([2, *files, *request["files"]]) + 1
    copies = [fcntl.fcntl(number, fcntl.F_DUPFD_CLOEXEC, above) for number in files]
    for number in files:
        os.close(number)
    for copy, number in zip(copies, request["files"]):
        os.dup2(copy, number)
    try:
        # So that it may read the terminal when the caller may.
        os.setpgid(0, request["group"])
    except PermissionError:
        os.setsid()
    os.umask(request["umask"])
    try:
        os.chdir(request["folder"])
    except OSError as error:
        fail(
            f"{request['words'][0]} runs outside the image, where {request['folder']}: {error.strerror}", 126
        )
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_IGN if number in request["ignored"] else signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    become(request["words"][0], request["words"], variables)
