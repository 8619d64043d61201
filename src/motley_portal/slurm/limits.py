"""Finds the limit of an association or a QOS that a job waits for, with slurmctld's own numbers."""

from __future__ import annotations

import pwd
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from motley_portal.gate_client import survey
from motley_portal.slurm import cluster
from motley_portal.slurm.acts import limit_minutes
from motley_portal.slurm.cache import Shared
from motley_portal.slurm.jobs import Job
from motley_portal.slurm.records import known, mebibytes, resources

# The first pattern that a job's reason matches gives the limit's key in `scontrol show assoc_mgr`.
KEYS = {
    "GrpJobs": "GrpJobs",
    "GrpWall": "GrpWall",
    "Grp.*RunMin": "GrpTRESRunMins",
    "Grp.*Minutes": "GrpTRESMins",
    "Grp": "GrpTRES",
    "MaxWall": "MaxWallPJ",
    "MaxJobsPerUser": "MaxJobsPU",
    "MaxJobsPerAccount": "MaxJobsPA",
    "MaxJobs": "MaxJobs",
    "RunMinsPerUser": "MaxTRESRunMinsPU",
    "RunMinsPerAccount": "MaxTRESRunMinsPA",
    "MinutesPerJob": "MaxTRESMinsPJ",
    "PerJob": "MaxTRESPJ",
    "PerNode": "MaxTRESPN",
    "PerUser": "MaxTRESPU",
    "PerAccount": "MaxTRESPA",
    "QOSMin": "MinTRESPJ",
}
# By a word in the reason: how the names of the resources that it can mean start.
KINDS = {"cpu": "cpu", "mem": "mem", "gres": "gres/", "lic": "license/", "billing": "billing", "node": "node"}


class Limit(NamedTuple):
    key: str
    # Whose it is: a QOS's, or else an account's, or a user's in that account.
    qos: str
    account: str
    user: str
    # Such as cpu or gres/gpu. A limit on jobs or on time has none.
    resource: str
    value: float
    used: float | None
    asked: float


class Records(NamedTuple):
    # Their lines, by account, user and partition; and by name.
    associations: dict[tuple[str, ...], str]
    qos: dict[str, str]


def read_records(text: str) -> Records:
    association = r"(?m)^ClusterName=\S* Account=(\S*) UserName=([^\s(]*)\S* Partition=(\S*) .*"
    return Records(
        {found.groups(): found[0] for found in re.finditer(association, text)},
        {found[1]: found[0] for found in re.finditer(r"(?m)^QOS=([^\s(]*).*", text)},
    )


records = Shared(lambda: read_records(survey("scontrol", "assoc_mgr", "flags=assoc,qos")), 10)


def limit_of(job: Job) -> Limit | None:
    if not re.match("(Assoc|QOS)(Grp|Max|Min)|Max.*Per(User|Account)", job.reason):
        return None
    of_partitions = [known(each.get("QoS", "")) for each in partitions_of(job)]
    return tightest(job, records.latest(Records({}, {})), [*of_partitions, job.qos])


def partitions_of(job: Job) -> list[dict[str, str]]:
    return [
        each for each in cluster.partitions.latest([]) if each["PartitionName"] in job.partition.split(",")
    ]


def tightest(job: Job, found: Records, qos_names: list[str]) -> Limit | None:
    """Slurm names only the kind of limit. Of all such limits, this is the one that the job passes most."""
    key = next((key for pattern, key in KEYS.items() if re.search(pattern, job.reason)), "")
    kind = next((start for word, start in KINDS.items() if word in job.reason.lower()), "")
    is_of_account = job.reason.startswith("Assoc")
    limits = []
    for qos, account, user, line in (
        _associations(job, found) if is_of_account else _qos(job, found, qos_names, key)
    ):
        text = _field(line, key)
        for resource, setting in resources(text).items() if "TRES" in key else [("", text)]:
            numbers = re.fullmatch(r"(\d+)(?:\(([\d.]+)\))?", setting)
            if numbers and (not resource or (resource.startswith(kind) and resource in job.resources)):
                used = float(numbers[2]) if numbers[2] else None
                limits.append(
                    Limit(
                        key, qos, account, user, resource, int(numbers[1]), used, _asked(job, key, resource)
                    )
                )
    sign = -1 if key.startswith("Min") else 1
    return min(limits, key=lambda each: sign * (each.value - (each.used or 0) - each.asked), default=None)


def _field(line: str, key: str) -> str:
    found = re.search(rf"\b{key}=([^\s}}]*)", line)
    return found[1] if found and key else ""


def _associations(job: Job, found: Records) -> list[tuple[str, str, str, str]]:
    """From the root down, so that an inherited limit is put down to the account that sets it."""
    own = (found.associations.get((job.account, job.user, name)) for name in (*job.partition.split(","), ""))
    chain, account = [("", job.account, job.user, next(filter(None, own), ""))], job.account
    while line := found.associations.get((account, "", "")):
        chain.insert(0, ("", account, "", line))
        account = _field(line, "ParentAccount").partition("(")[0]
    return chain


def _qos(job: Job, found: Records, names: list[str], key: str) -> Iterator[tuple[str, str, str, str]]:
    uid = ""
    with suppress(KeyError):
        uid = str(pwd.getpwnam(job.user).pw_uid)
    for name in names:
        common, _, rest = found.qos.get(name, "").partition("Account Limits")
        accounts, _, users = rest.partition("User Limits")
        if key.endswith("PA"):
            yield name, job.account, "", _section(accounts, re.escape(job.account))
        elif key.endswith("PU"):
            # Older releases give only the uid.
            yield name, "", job.user, _section(users, rf"{re.escape(job.user)}\(\d+\)|{uid or '-'}")
        else:
            yield name, "", "", common


def _section(text: str, name: str) -> str:
    found = re.search(rf"(?<![^\s=}}])(?:{name})=\{{([^}}]*)", text)
    return found[1] if found else ""


def _asked(job: Job, key: str, resource: str) -> float:
    if not resource:
        return limit_minutes(job) if "Wall" in key else 1
    had = job.resources
    count = mebibytes(had[resource]) if resource == "mem" else _count(had[resource])
    if key.endswith("PN"):
        return count / _count(had.get("node", "1"))
    return count * limit_minutes(job) if "Mins" in key else count


def _count(text: str) -> float:
    """Slurm shortens a multiple of 1024, as in 2K."""
    return mebibytes(text) * 2**20
