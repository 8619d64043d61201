"""Refuses an MPI program whose ranks cannot find each other, as each would do all the work alone."""

from __future__ import annotations

import os
import stat

from .process import become, environment, fail

# Debian's Open MPI speaks only PMIx.
DEBIANS_OPEN_MPI = rb"libmpi\.so\.40 => (/usr)?/lib/\w+-linux-gnu/"


def is_started_over_pmi(variables: dict[str, str]) -> bool:
    """As one of several ranks. A rank's children have its variables too, but seldom its socket."""
    try:
        return int(variables["PMI_SIZE"]) > 1 and stat.S_ISSOCK(os.fstat(int(variables["PMI_FD"])).st_mode)
    except (KeyError, ValueError, OSError):
        return False


def run_unless_open_mpi(words: list[str]) -> None:
    """In the image."""
    import re
    import shutil
    import subprocess

    ldd, program = shutil.which("ldd"), shutil.which(words[0])
    libraries = subprocess.run([ldd, program], capture_output=True).stdout if ldd and program else b""
    if re.search(DEBIANS_OPEN_MPI, libraries):
        fail(
            f"{words[0]} uses Open MPI, whose ranks may each run alone under Intel MPI's mpirun or "
            "`srun --mpi=pmi2`. Start it with `srun --mpi=pmix`, or with mpirun after `module load mpi`. "
            "For separate copies, use `srun --mpi=none`."
        )
    if program and os.access(program, os.R_OK):
        with open(program, "rb") as file:
            # As Apptainer does, for a script that names no interpreter.
            words = words if file.read(4).startswith((b"#!", b"\x7fELF")) else ["sh", program, *words[1:]]
    become(words[0], words, environment())
