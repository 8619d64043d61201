"""On the host: a folder with a link for each command of the user's PATH, to go last on an image's PATH."""

from __future__ import annotations

import fcntl
import os
import zlib

from .process import MOUNTS, listing, private_folder

# From the node they would build against its headers and libraries, for a program that runs in the image.
BUILD_TOOLS = (
    r"(.*-)?(gcc|g\+\+|cpp|gfortran|ld|ld\.\w+|as|ar|config|pkgconf)(-[\d.]+)?"
    r"|cc|c\+\+|f77|f95|clang.*|icp?x|ifx|nvcc|mpi(?!run|exec).*|ccache|g?make|cmake|ninja|meson|ldd|pip[\d.]*"
)


def folder_for(path: list[str]) -> tuple[str, int]:
    """Returns it, and a file descriptor that keeps it from being removed. It is reused while it fits."""
    path = [each for each in path if os.path.isdir(each) and not _is_for_other_machine(each)]
    key = repr([(os.path.abspath(each), os.stat(each).st_mtime_ns) for each in (*path, __file__)])
    home = private_folder("commands")
    folder = f"{home}/{zlib.crc32(os.fsencode(key)):08x}"
    turn = os.open(home, os.O_RDONLY)
    try:
        fcntl.flock(turn, fcntl.LOCK_EX)
        # Not the folder itself, which a cleaning of /tmp may have emptied.
        if not os.path.lexists(f"{folder}/motley-host"):
            _remove_unused(home)
            _fill(folder, path)
        held = os.open(folder, os.O_RDONLY)
        fcntl.flock(held, fcntl.LOCK_SH)
    finally:
        os.close(turn)
    return folder, held


def _is_for_other_machine(folder: str) -> bool:
    """A job inherits the `pip install --user` folder of the host that it was submitted from."""
    return "/.local/motley/" in folder and not folder.endswith(f"/{os.uname().machine}/bin")


def _remove_unused(home: str) -> None:
    import shutil

    for name in os.listdir(home):
        held = os.open(f"{home}/{name}", os.O_RDONLY)
        try:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(f"{home}/{name}")
        except BlockingIOError:
            continue
        finally:
            os.close(held)


def _fill(folder: str, path: list[str]) -> None:
    import re

    os.makedirs(draft := f"{folder}.new", 0o700)
    os.symlink(f"{MOUNTS}/run", first := f"{draft}/motley-host")
    is_left_out = re.compile(f"motley-host|{BUILD_TOOLS}").fullmatch
    for name in {name for each in path for name in listing(each) if not is_left_out(name)}:
        os.link(first, f"{draft}/{name}", follow_symlinks=False)
    os.rename(draft, folder)
