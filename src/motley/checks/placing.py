"""Finds idle nodes for a check's job and a user who may use them, or else says what is in the way."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from motley.checks.cluster import Cluster
from motley.grouping import by_key, grouped
from motley.model.hostlist import brief, fold
from motley.slurm.admission import Refusal, Submitter, in_words
from motley.slurm.nodes import Node

FREE = {"idle", "reserved"}
# A job's time limit, and with that the longest that it may wait to start.
JOB_SECONDS, MOST_SECONDS = 120, 165
# The marks that sinfo puts after a state.
MARKS = {
    "*": "does not respond",
    "~": "is powered down",
    "#": "is powering up",
    "%": "is powering down",
    "!": "is about to power down",
    "$": "is in maintenance",
    "@": "is about to reboot",
    "^": "is rebooting",
}


class Place(NamedTuple):
    submitter: Submitter
    partition: str
    # Empty for any.
    nodes: Sequence[str]

    @property
    def options(self) -> list[str]:
        nodes = [f"--nodelist={fold(self.nodes)}", f"--nodes={len(self.nodes)}"] if self.nodes else []
        return [f"--partition={self.partition}", *nodes, *self.submitter.options]


def why_taken(cluster: Cluster, names: Sequence[str]) -> dict[str, str]:
    """For each of these nodes, what keeps a job off it now. Empty for an idle one."""
    before, now = cluster.nodes, cluster.nodes_now()
    return {name: _why_taken(before.get(name), now.get(name)) for name in names}


def _why_taken(before: Node | None, now: Node | None) -> str:
    if not now:
        return "is in none of Slurm's partitions"
    # The job of the check before may be finishing there.
    if now.state in FREE or (now.state == "completing" and before and before.state in {*FREE, "completing"}):
        return ""
    if now.is_out:
        return f"is {now.state} ({now.reason})"
    if now.state == "unknown":
        return "has not reported to the controller since that was started"
    if now.state == "planned":
        return "is set aside for a waiting job"
    return MARKS.get(now.state[-1]) or f"is {now.state.rstrip('+-')}"


def find_place(
    cluster: Cluster, names: Sequence[str], count: int, partitions: Sequence[str], request: Sequence[str]
) -> Place | str:
    """A place on so many of these nodes, or the reason that there is none."""
    site = cluster.site
    nodes = [name for name in names if site.hosts[name].profile.has("compute")]
    if len(chosen := [name for name in nodes if name in cluster.chosen]) < count:
        if left := [name for name in nodes if name not in cluster.chosen]:
            return f"--hosts leaves out {brief(left)}"
        return f"it needs {count} compute nodes" if nodes else "no compute node is among the hosts"
    taken = why_taken(cluster, chosen)
    reasons = [f"{brief(alike)} {why}" for why, alike in grouped(chosen, taken.__getitem__).items() if why]
    free = {name for name in chosen if not taken[name]}
    offers = list(_offers(cluster, free, count, partitions))
    refusals = []
    for user in cluster.users() if offers else ():
        for reservation, partition, some in offers:
            wanted = Submitter(user, reservation=reservation)
            for way in cluster.admission.ways(wanted, partition, count, JOB_SECONDS):
                if isinstance(way, Refusal):
                    refusals.append(way)
                elif user != cluster.user and not cluster.admission.may_submit(user):
                    break
                elif cluster.acting_as(user).is_within_limits(*Place(way, partition, some).options, *request):
                    return Place(way, partition, some)
                else:
                    refusals.append(Refusal(f"the job is over a limit in partition {partition}", user))
    if refusals:
        hint = "; name a user who may with --user" if any(each.user for each in refusals) else ""
        reasons.append(f"{brief(free)} is idle, but {in_words(refusals)}{hint}")
    elif len(free) >= count:
        apart = f"no partition has {count} of them that are unreserved or in one reservation"
        reasons.append(f"{brief(free)} is idle, but {'in no partition' if count == 1 else apart}")
    elif free:
        reasons.append(f"only {brief(free)} is idle")
    return "; ".join(reasons)


def _offers(
    cluster: Cluster, free: set[str], count: int, partitions: Sequence[str]
) -> Iterator[tuple[str, str, list[str]]]:
    """Each reservation and partition with enough nodes. Unreserved nodes and the default partition lead."""
    site = cluster.site
    found = by_key(
        ((cluster.admission.reservation_of(node, MOST_SECONDS), partition), node)
        for partition in partitions
        for node in site.partitions[partition]
        if node in free
    )
    for reservation, partition in sorted(found, key=lambda key: (key[0], key[1] != site.default_partition)):
        if len(nodes := found[reservation, partition][:count]) == count:
            yield reservation, partition, nodes
