#!/usr/bin/python3 -IS
# Managed by Motley. Changes made here are lost.
"""Makes users' private scratch folders.

motley-scratch              makes the caller's folder, and prints the value for SCRATCH
motley-scratch make [USER]  as root, makes that user's; by default, that of PAM_USER
motley-scratch serve        as root, makes that of the user who has connected to standard input
motley-scratch prepare      as root, opens the exported folder, and makes those of the listed users
motley-scratch close        as root, gives the exported folder its old mode back
"""

from __future__ import annotations

import json
import os
import pwd
import select
import signal
import socket
import stat
import struct
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

SETTINGS = "/etc/motley/scratch.json"
SOCKET = "/run/motley-scratch.socket"
OLD_MODE = "/var/lib/motley/scratch-mode.json"
# Never unset or empty: a script's `rm -r $SCRATCH/*` would then mean the whole file system.
NOWHERE = "/nonexistent/scratch"
LOGIN_SECONDS, SERVICE_SECONDS = 3, 30
FOLDER = os.O_RDONLY | os.O_DIRECTORY


class Unavailable(Exception):
    """The folder cannot be made now."""


class Taken(Unavailable):
    """Someone else's file has the folder's name."""


def is_person(user: pwd.struct_passwd) -> bool:
    is_plain = "/" not in user.pw_name and not user.pw_name.startswith(".")
    return is_plain and user.pw_uid != 0 and os.path.basename(user.pw_shell) not in ("nologin", "false")


def require_mounted(path: str) -> None:
    with suppress(OSError):
        # While this process holds it open, it cannot be unmounted.
        os.open(path, os.O_PATH)
    with open("/proc/self/mounts", errors="replace") as table:
        if not any(line.split()[1] == path for line in table):
            raise Unavailable(f"{path} is not mounted")


@contextmanager
def acting_as(user: pwd.struct_passwd) -> Iterator[None]:
    """A file server that squashes root still lets the user act."""
    if os.geteuid():
        yield
        return
    gid, groups = os.getegid(), os.getgroups()
    os.setgroups(os.getgrouplist(user.pw_name, user.pw_gid))
    os.setegid(user.pw_gid)
    os.seteuid(user.pw_uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(gid)
        os.setgroups(groups)


def has_folder(path: str, user: pwd.struct_passwd) -> bool:
    """A link of the user's or of root's counts, as for a folder that has been moved."""
    # Root on another node may be between its mkdir and its chown.
    for _ in range(10):
        try:
            found = os.lstat(path)
        except FileNotFoundError:
            return False
        if stat.S_ISDIR(found.st_mode) and found.st_uid == user.pw_uid:
            return True
        if stat.S_ISLNK(found.st_mode) and found.st_uid in (0, user.pw_uid):
            return True
        if found.st_uid:
            break
        time.sleep(0.1)
    raise Taken(f"{path} exists, and is not a folder of {user.pw_name}'s; an admin must move it away")


def make_folder(path: str, user: pwd.struct_passwd) -> None:
    """Changes only the folder that it has just made, whatever others put under that name meanwhile."""
    os.mkdir(path, 0o700)
    folder = os.open(path, FOLDER | os.O_NOFOLLOW)
    try:
        if os.fstat(folder).st_uid != os.geteuid() or (not os.geteuid() and os.listdir(folder)):
            raise PermissionError
        os.fchown(folder, user.pw_uid, user.pw_gid)
        os.fchmod(folder, 0o700)
    except PermissionError:
        # Squashed to another user, who must not keep the name.
        os.rmdir(path)
        raise
    finally:
        os.close(folder)


def ask_root() -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(SOCKET)
        if problem := connection.makefile().read().strip():
            raise Unavailable(problem)


def ensure_folder(parent: str, is_mounted: bool, user: pwd.struct_passwd) -> None:
    path = f"{parent}/{user.pw_name}"
    if is_mounted:
        require_mounted(parent)
    with suppress(FileExistsError):
        with acting_as(user), suppress(PermissionError):
            if not has_folder(path, user):
                make_folder(path, user)
            return
        if os.geteuid():
            ask_root()
            return
        try:
            make_folder(path, user)
            return
        except PermissionError:
            hint = "on the file server, give it mode 1777 or stop squashing root"
            raise Unavailable(
                f"neither {user.pw_name} nor root may make {path} in {parent}; {hint}"
            ) from None
    with acting_as(user):
        has_folder(path, user)


def bounded(work: Callable[[], None], parent: str, seconds: float) -> Unavailable | None:
    """Does the work in a process that nobody waits for, as one on a dead mount may not even die."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            work()
        except Exception as error:
            os.write(writing, json.dumps([isinstance(error, Taken), str(error)]).encode())
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as answer:
        if not select.select([answer], [], [], seconds)[0]:
            os.kill(child, signal.SIGKILL)
            return Unavailable(f"{parent} does not answer")
        text = answer.read()
    os.waitpid(child, 0)
    if not text:
        return None
    is_taken, problem = json.loads(text)
    return Taken(problem) if is_taken else Unavailable(problem)


def attempt(settings: dict[str, Any], user: pwd.struct_passwd, seconds: float) -> Unavailable | None:
    parent, is_mounted = settings["path"], settings["is_mounted"]
    return bounded(lambda: ensure_folder(parent, is_mounted, user), parent, seconds)


def complain(problem: object) -> None:
    print(f"motley-scratch: {problem}", file=sys.stderr)


def show(settings: dict[str, Any]) -> int:
    if not settings["path"] or not is_person(user := pwd.getpwuid(os.getuid())):
        return 1
    if problem := attempt(settings, user, LOGIN_SECONDS):
        complain(problem)
    print(NOWHERE if isinstance(problem, Taken) else f"{settings['path']}/{user.pw_name}")
    return 0


def make(settings: dict[str, Any], name: str = "") -> int:
    user = pwd.getpwnam(name or os.environ["PAM_USER"])
    if is_person(user) and (problem := attempt(settings, user, LOGIN_SECONDS)):
        complain(problem)
        return 1
    return 0


def serve(settings: dict[str, Any]) -> int:
    """The kernel says who asks. Nothing is read from the user."""
    with socket.socket(fileno=os.dup(0)) as connection:
        layout = struct.Struct("iII")
        _, uid, _ = layout.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, layout.size))
        user = pwd.getpwuid(uid)
        if is_person(user) and (problem := attempt(settings, user, SERVICE_SECONDS)):
            complain(problem)
            with suppress(BrokenPipeError):
                connection.sendall(str(problem).encode())
    return 0


def prepare(settings: dict[str, Any]) -> int:
    if export := settings["export"]:
        settings = settings | {"path": export, "is_mounted": False}
    if settings["opens"] and (mode := stat.S_IMODE(os.stat(export).st_mode)) & 0o1777 != 0o1777:
        with open(OLD_MODE, "w") as record:
            json.dump([export, mode], record)
        os.chmod(export, mode | 0o1777)
    for user in filter(is_person, map(pwd.getpwnam, settings["users"])):
        if problem := attempt(settings, user, SERVICE_SECONDS):
            complain(problem)
            # Else one user could make every run fail.
            if not isinstance(problem, Taken):
                return 1
    return 0


def close(_: dict[str, Any]) -> int:
    with suppress(FileNotFoundError), open(OLD_MODE) as record:
        os.unlink(OLD_MODE)
        os.chmod(*json.load(record))
    return 0


def main(words: list[str]) -> int:
    commands: dict[str, Callable[..., int]] = {each.__name__: each for each in (make, serve, prepare, close)}
    if words and (words[0] not in commands or len(words) > 1 + (words[0] == "make") or os.geteuid()):
        print(__doc__, file=sys.stderr)
        return 2
    with open(SETTINGS) as stream:
        settings = json.load(stream)
    try:
        return commands[words[0]](settings, *words[1:]) if words else show(settings)
    except KeyError as error:
        complain(f"no such user: {error.args[0]}")
        return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
