"""In an image: what `run` and the links to it do."""

from __future__ import annotations

import os
import sys

from .process import MOUNTS, fail


def main() -> None:
    called_as, *words = sys.argv[1:]
    if (name := os.path.basename(called_as)) != "motley-host" and called_as != f"{MOUNTS}/run":
        words = [name, *words]
    elif words[:1] == ["--python"]:
        from .interpreter import run

        run(words[1], words[2], words[3], words[4:])
    elif words[:1] == ["--pmi"]:
        from .mpi import run_unless_open_mpi

        run_unless_open_mpi(words[1:])
    if not words:
        fail("usage: motley-host COMMAND...  Runs it on the node, outside the image.", 2)
    from .client import run_on_host

    run_on_host(words)
