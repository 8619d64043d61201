"""The limits that keep a job waiting, each with what is in use."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..policy.stored import Fields
from ..slurm.commands import Slurm
from .fit import accounts_of, requested
from .offer import Offer
from .queue import Job

NOUNS = {"cpu": "CPUs", "mem": "MiB of memory", "node": "nodes", "gres/gpu": "GPUs"}


class Reached(NamedTuple):
    owner: str
    # The field, like grptres cpu.
    key: str
    limit: float
    used: float
    asked: float
    # The running jobs that count against it.
    jobs: list[str]

    @property
    def is_budget(self) -> bool:
        return self.key.startswith("grptresmins")

    def amount(self, count: float) -> str:
        kind, _, resource = self.key.partition(" ")
        noun = NOUNS.get(resource, resource)
        if "mins" in kind:
            return f"{count / 60:,.1f} {noun.removesuffix('s')} hours"
        return f"{count:,.0f} {noun if resource else 'minutes' if 'wall' in kind else 'running jobs'}"


Sharing = Callable[[Job], bool]


def _owners(job: Job, offer: Offer) -> Iterator[tuple[str, Fields, Sharing]]:
    """In the order in which they override each other. Each has a test for the jobs that share its limits."""
    policy, accounts = offer.policy, accounts_of(job, offer)
    for name in filter(
        None, dict.fromkeys((*(offer.partitions[each].qos for each in job.partitions), job.qos))
    ):

        def has_qos(other: Job, name: str = name) -> bool:
            return name in (other.qos, *(offer.partitions[each].qos for each in other.partitions))

        yield f"the QOS {name}", policy["qos"].get(name, {}), has_qos
    own = policy["member"].get(f"{accounts[0]}/{job.user}", {})
    yield (
        f"{job.user} in {accounts[0]}",
        own,
        lambda other: (other.user, other.account) == (job.user, job.account),
    )
    for name in accounts:

        def is_below(other: Job, name: str = name) -> bool:
            return name in accounts_of(other, offer)

        yield f"the account {name}", policy["account"].get(name, {}), is_below


def reached(slurm: Slurm, job: Job, running: list[Job], offer: Offer) -> Iterator[Reached]:
    decided: set[str] = set()
    for owner, limits, shares in _owners(job, offer) if offer.policy else ():
        is_qos = owner.startswith("the QOS")
        for key in sorted(key for key in limits.keys() - decided if requested(job, key)):
            kind, _, resource = key.partition(" ")
            others = [each for each in running if shares(each) and _counts(kind, is_qos, job, each)]
            used = sum(requested(each, key) * len(each.ids) for each in others)
            if kind == "grptresmins" and owner.startswith("the account"):
                used = _minutes_spent(slurm, owner.rpartition(" ")[2], resource)
            if used + requested(job, key) > int(limits[key]):
                ids = [number for each in others if requested(each, key) for number in each.ids]
                yield Reached(owner, key, int(limits[key]), used, requested(job, key), ids)
        decided |= {key for key in limits if is_qos or not key.startswith("grp")}


def _counts(kind: str, is_qos: bool, job: Job, other: Job) -> bool:
    if kind.startswith("grp"):
        return True
    if kind.endswith(("peruser", "peraccount")):
        return other.user == job.user if kind.endswith("peruser") else other.account == job.account
    return kind == "maxjobs" and not is_qos and (other.user, other.account) == (job.user, job.account)


def _minutes_spent(slurm: Slurm, account: str, resource: str) -> int:
    """With those that its running jobs may still use."""
    columns = "--format=GrpTRESRaw,TRESRunMins"
    first = slurm.run("sshare", "-nP", f"--accounts={account}", columns).partition("\n")[0]
    return sum(map(int, re.findall(rf"(?:^|[,|]){re.escape(resource)}=(\d+)", first)))
