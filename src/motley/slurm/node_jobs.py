"""The jobs on a node, from its processes alone, for when no controller can be queried."""

import re
from typing import NamedTuple

LIST_PROCESSES = "ps -ww -e -o pid=,ppid=,ruid=,args= && { grep -Hos '/job_[0-9]*/' /proc/[0-9]*/cgroup; :; }"
# What slurmstepd keeps in a job's extern step.
PLACEHOLDER = "sleep 100000000"


class NodeJobs(NamedTuple):
    # With a slurmstepd. That outlives its job while it waits for a controller.
    known: set[str]
    # With a process of their own.
    at_work: set[str]


def read_node_jobs(listing: str) -> NodeJobs:
    processes = re.findall(r"(?m)^ *(\d+) +(\d+) +(\d+) (.*)$", listing)
    of_root = {pid: words.strip() for pid, _, uid, words in processes if uid == "0"}
    matches = {pid: re.match(r"slurmstepd: \[(\d+)\.", words) for pid, words in of_root.items()}
    steps = {pid: match[1] for pid, match in matches.items() if match}
    confined = dict(re.findall(r"(?m)^/proc/(\d+)/cgroup:/job_(\d+)/$", listing))
    own = [
        (pid, parent) for pid, parent, *_ in processes if pid not in steps and of_root.get(pid) != PLACEHOLDER
    ]
    known = {*steps.values()}
    return NodeJobs(known, known & {steps.get(parent) or confined.get(pid, "") for pid, parent in own})
