"""Each user's admin level, accounts and partitions, from Slurm's accounting."""

import grp
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from motley_portal.gate_client import User, survey
from motley_portal.settings import settings
from motley_portal.slurm import cluster
from motley_portal.slurm.cache import Shared
from motley_portal.slurm.jobs import Job
from motley_portal.slurm.records import rows, words


class Association(NamedTuple):
    user: str
    account: str
    parent: str
    partition: str
    qos: str
    per_job: str
    longest: str
    most_jobs: str
    together: str


class Share(NamedTuple):
    user: str
    account: str
    factor: str


@dataclass
class Rights:
    level: str = "None"
    # The accounts that the user coordinates, with their sub-accounts.
    coordinated: set[str] = field(default_factory=set)
    associations: list[Association] = field(default_factory=list)

    @property
    def is_operator(self) -> bool:
        return self.level in ("Operator", "Administrator")

    @property
    def is_admin(self) -> bool:
        return self.level == "Administrator"

    @property
    def accounts(self) -> list[str]:
        return sorted({each.account for each in self.associations})

    @property
    def qos(self) -> list[str]:
        return sorted({name for each in self.associations for name in words(each.qos)})

    def oversees(self, job: Job) -> bool:
        return self.is_operator or job.account in self.coordinated


def _table(program: str, columns: str, *choice: str) -> Iterator[list[str]]:
    layout = f"{'--' if program == 'sshare' else ''}format={columns}"
    text = survey(program, *choice, "--noheader", "--parsable", layout)
    return rows(text, "|", columns.count(",") + 1)


def _fetch_everyone() -> dict[str, Rights]:
    if not settings().has_accounting:
        return {}
    found = {
        name: Rights(level, set(words(coordinated)))
        for name, level, coordinated in _table(
            "sacctmgr", "User,AdminLevel,Coordinators", "user", "withcoord"
        )
    }
    columns = "User,Account,ParentName,Partition,QOS,MaxTRES,MaxWall,MaxJobs,GrpTRES"
    below = defaultdict(set)
    for row in _table("sacctmgr", columns, "association", f"clusters={settings().cluster.lower()}"):
        if (each := Association(*row)).user:
            found.setdefault(each.user, Rights()).associations.append(each)
        else:
            below[each.parent].add(each.account)
    for rights in found.values():
        while more := {child for name in rights.coordinated for child in below[name]} - rights.coordinated:
            rights.coordinated |= more
    return found


def _fetch_shares() -> list[Share]:
    if not settings().has_accounting:
        return []
    found = _table("sshare", "User,Account,FairShare", "--all")
    return [Share(*map(str.strip, row)) for row in found]


everyone = Shared(_fetch_everyone, 30)
shares = Shared(_fetch_shares, 60)


def rights_of(name: str) -> Rights:
    return everyone.latest({}).get(name) or Rights()


def open_partitions(user: User, rights: Rights) -> list[dict[str, str]]:
    def is_open(partition: dict[str, str]) -> bool:
        usable = [each for each in rights.associations if each.partition in ("", partition["PartitionName"])]
        return (
            partition["State"] in ("UP", "DOWN")
            and "YES" not in (partition.get("RootOnly"), partition.get("Hidden"))
            and (partition["AllowGroups"] == "ALL" or bool(_gids(partition["AllowGroups"]) & {*user.gids}))
            and (not rights.associations or any(admits(partition, each) for each in usable))
        )

    return list(filter(is_open, cluster.partitions.get()))


def admits(partition: dict[str, str], association: Association) -> bool:
    def passes(kind: str, names: list[str]) -> bool:
        allowed, denied = partition.get(f"Allow{kind}", "ALL"), words(partition.get(f"Deny{kind}", ""))
        return any(name in words(allowed) if allowed != "ALL" else name not in denied for name in names)

    return passes("Accounts", [association.account]) and passes("Qos", words(association.qos) or ["normal"])


def _gids(groups: str) -> set[int]:
    found = set()
    for name in words(groups):
        with suppress(KeyError):
            found.add(grp.getgrnam(name).gr_gid)
    return found
