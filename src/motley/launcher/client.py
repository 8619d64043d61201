"""In an image: has the broker run a command on the node, and stands in for that command until it ends."""

from __future__ import annotations

import marshal
import os
import resource
import signal
import socket
import struct
import threading

from .broker import MOST_FILES, address, is_own
from .process import LINKS, MOUNTS, environment, fail, folders, identity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# These stop and continue the stand-in itself, as its parent expects.
NOT_PASSED = {signal.SIGKILL, signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGCHLD}
SI_KERNEL = 0x80
LIMITS = [getattr(resource, name) for name in dir(resource) if name.startswith("RLIMIT_")]


def run_on_host(words: list[str]) -> None:
    key = next((name[len(LINKS) :] for name in os.listdir(MOUNTS) if name.startswith(LINKS)), "")
    # The path that `which` gives in the image leads nowhere outside it, as in `srun $(which git)`.
    request = _request([word.replace(f"{MOUNTS}/{LINKS}{key}/", "") for word in words])
    signal.pthread_sigmask(signal.SIG_BLOCK, passed := signal.valid_signals() - NOT_PASSED)
    with socket.socket(socket.AF_UNIX) as broker, open(os.memfd_create("request"), "w+b") as stream:
        if broker.connect_ex(address(key)) or not is_own(broker):
            fail(f"{words[0]} runs outside the image, and this image has no way out, or no longer has", 126)
        marshal.dump(request, stream)
        stream.seek(0)
        socket.send_fds(broker, [key.encode()], [stream.fileno(), *request["files"]])
        for number in {*request["files"]} - {2}:
            os.close(number)
        threading.Thread(target=_pass_signals, args=(broker, passed), daemon=True).start()
        if not (answer := broker.recv(struct.calcsize("i"), socket.MSG_WAITALL)):
            fail(f"{words[0]}: the process that ran it outside the image is gone", 126)
    (status,) = struct.unpack("i", answer)
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
        signal.raise_signal(-status)
    os._exit(status)


def _request(words: list[str]) -> dict[str, Any]:
    variables = environment()
    searched = (*folders(variables.get("PATH")), *folders(variables.get("LD_LIBRARY_PATH")))
    numbers = sorted(map(int, os.listdir("/proc/self/fd")))
    return {
        "words": words,
        "variables": variables,
        "folders": {folder: identity(folder) for folder in searched},
        "folder": os.getcwd(),
        # One of the numbers was the listing's own.
        "files": [each for each in numbers if os.path.lexists(f"/proc/self/fd/{each}")][:MOST_FILES],
        "group": os.getpgrp(),
        "umask": os.umask(0),
        "limits": {kind: resource.getrlimit(kind) for kind in LIMITS},
        "cpus": os.sched_getaffinity(0),
        "niceness": os.nice(0),
        "ignored": [int(each) for each in signal.valid_signals() if signal.getsignal(each) == signal.SIG_IGN],
    }


def _pass_signals(broker: socket.socket, passed: set[int]) -> None:
    while True:
        received = signal.sigwaitinfo(passed)
        try:
            broker.sendall(bytes([received.si_signo, received.si_code == SI_KERNEL]))
        except OSError:
            return
