# Managed by Motley. Changes made here are lost.
"""qdel: hands jobs to scancel."""

from __future__ import annotations

import os
import re
import sys

from .cluster import Cluster
from .listing import UNKNOWN_JOB, named_jobs
from .request import parse
from .values import Refused

USAGE = """\
usage: qdel [-t range] job...
       qdel all
A job is like 12, 12[] or 12[3], and all means your own. -a -b -m -p -W -x are passed over with a notice."""


def main(programs: str, words: list[str]) -> int:
    cluster = Cluster(programs)
    found, operands = parse(words, "ab:m:pt:W:x", "qdel")
    options = dict(found)
    tasks = options.pop("t", None)
    if not operands:
        raise Refused("name a job, or all for your own")
    if tasks is not None and not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", tasks):
        raise Refused(f'-t "{tasks}" is not like 1-100 or 1,5-9')
    for letter in options:
        print(f"qdel: -{letter} is passed over: it has no effect under Slurm", file=sys.stderr)
    if operands in (["all"], ["ALL"]) and not tasks:
        cluster.query("scancel", f"--user={os.getuid()}")
        return 0
    named = named_jobs(cluster, "qdel", operands)
    known = [name for name, jobs in named.items() if jobs]
    if tasks and (others := [name for name in known if named[name][0].array != name]):
        raise Refused(f"-t: {named[others[0]][0].label} is not an array")
    if known:
        cluster.query("scancel", *(f"{name}_[{tasks}]" if tasks else name for name in known))
    return 0 if len(known) == len(named) else UNKNOWN_JOB
