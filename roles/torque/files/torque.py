# Managed by Motley. Changes made here are lost.
"""Torque's commands, for Slurm. The first arguments are the command and the folder of Slurm's programs."""

import importlib
import os
import sys
from pathlib import Path

# Python runs isolated from the user's modules, and so does not look here by itself.
sys.path.insert(0, str(Path(__file__).parent))

from pbs.values import Refused

MODULES = {"qsub": "pbs.submit", "qstat": "pbs.status", "qdel": "pbs.delete"}

command, programs, *words = sys.argv[1:]
try:
    module = importlib.import_module(MODULES[command])
    if words == ["--help"]:
        print(module.USAGE)
    else:
        sys.exit(module.main(programs, words))
except BrokenPipeError:
    # As in `qstat | head`. A normal exit would try the pipe again.
    os._exit(141)
except (Refused, OSError, UnicodeError) as problem:
    message = str(problem)
    if isinstance(problem, OSError) and problem.filename:
        message = f"{problem.filename}: {problem.strerror}"
    print(f"{command}: {message}", file=sys.stderr)
    sys.exit(2)
except KeyboardInterrupt:
    sys.exit(130)
