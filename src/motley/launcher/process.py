"""What the host's side and the image's side share."""

from __future__ import annotations

import os
import signal
import stat
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

# Where an image sees what motley-run adds to it.
MOUNTS = "/.motley"
# In MOUNTS: the links to the node's commands. The rest of the name leads to the broker.
LINKS = "node-"


def environment() -> dict[str, str]:
    """As the process was started with it. Python adds a locale to os.environ."""
    with open("/proc/self/environ", "rb") as file:
        pairs = (os.fsdecode(each).partition("=") for each in file.read().split(b"\0"))
    return {name: value for name, _, value in pairs if name}


def folders(path: str | None) -> list[str]:
    return [folder for folder in (path or "").split(":") if folder]


def joined(*parts: list[str]) -> str:
    return ":".join(dict.fromkeys(folder for part in parts for folder in part))


def listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def identity(path: str) -> tuple[int, int] | None:
    """The same in an image as on its host, if the folder is bound into it."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino


def private_folder(purpose: str) -> str:
    """The user's own on this host. Anyone can take a name in /tmp, so it has the first that is free."""
    number = 0
    while True:
        folder = f"/tmp/motley-{purpose}-{os.getuid()}-{(number := number + 1)}"
        try:
            os.mkdir(folder, 0o700)
        except FileExistsError:
            if (found := os.lstat(folder)).st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode):
                continue
        return folder


def fail(message: str, status: int = 1) -> NoReturn:
    print(message, file=sys.stderr, flush=True)
    os._exit(status)


def become(program: str, words: list[str], variables: dict[str, str]) -> NoReturn:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(program, words, variables)
    except OSError as error:
        fail(f"{program}: {error.strerror}", 127 if isinstance(error, FileNotFoundError) else 126)
