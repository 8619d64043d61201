"""The tree of accounts, and the limits of each account, member and QOS with how much of them is in use."""

from __future__ import annotations

import functools
import pwd
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from motley_portal.gate_client import survey
from motley_portal.slurm.cache import Shared
from motley_portal.slurm.limits import Records
from motley_portal.slurm.records import mebibytes, resources, seconds

KEY = re.compile(r"^(Grp|Max|Min)(Jobs|JobsAccrue|SubmitJobs|Wall|TRES|TRESMins|TRESRunMins)(P[JNUA])?$")
# The names that sacctmgr gives a QOS's limits, where they differ from scontrol's.
RENAMED = {"GrpSubmit": "GrpSubmitJobs", "MaxTRESPerNode": "MaxTRESPN"}
RENAMED |= {f"MaxSubmit{each}": f"MaxSubmitJobs{each}" for each in ("PU", "PA")}
RENAMED |= {name: f"{name}PJ" for name in ("MaxTRES", "MaxTRESMins", "MaxWall", "MinTRES")}


class Bound(NamedTuple):
    # As scontrol has it, like GrpTRES.
    key: str
    # Such as cpu or gres/gpu. A limit on jobs or on time has none.
    resource: str
    # Memory is in MiB, and time in minutes.
    value: float
    used: float | None = None
    is_inherited: bool = False

    @property
    def without_use(self) -> Bound:
        return self._replace(used=None)


def bounds(fields: Mapping[str, str]) -> list[Bound]:
    return [
        Bound(key, resource, _amount(found[1], resource), float(found[2]) if found[2] else None)
        for key, text in fields.items()
        if KEY.match(key)
        for resource, setting in (resources(text).items() if "TRES" in key else [("", text)])
        if (found := re.fullmatch(r"(\d[\d.:-]*[KMGTP]?)(?:\(([\d.]+)\))?", setting))
    ]


def _amount(text: str, resource: str) -> float:
    if ":" in text:
        return seconds(text) / 60
    return float(text) if text[-1].isdigit() else mebibytes(text) * (1 if resource == "mem" else 2**20)


def _fields(line: str) -> dict[str, str]:
    return dict(re.findall(r"(\w+)=([^\s}]*)", line.partition(" Comment=")[0]))


class Accounts:
    """As slurmctld has them, since that is what it enforces."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self.parents = {
            account: _fields(line).get("ParentAccount", "").partition("(")[0]
            for (account, user, _), line in records.associations.items()
            if not user
        }
        self.children: dict[str, list[str]] = defaultdict(list)
        for account, parent in sorted(self.parents.items()):
            self.children[parent].append(account)

    def above(self, account: str) -> list[str]:
        """The nearest is first."""
        return [parent, *self.above(parent)] if (parent := self.parents.get(account)) else []

    def tree(self, account: str) -> list[str]:
        """The account, and all below it."""
        return [account, *(each for child in self.children[account] for each in self.tree(child))]

    @functools.cached_property
    def members(self) -> dict[str, dict[str, list[str]]]:
        """By account and user: the partition of each association. It is empty where that is for any."""
        found: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for account, user, partition in self._records.associations:
            if user:
                found[account].setdefault(user, []).append(partition)
        return found

    def limits(self, account: str, user: str = "", partition: str = "") -> list[Bound]:
        parent = account if user else self.parents[account]
        handed_down = {each[:3] for each in self._set_on(parent, "", "") if each.key.startswith("Max")}
        return [
            # An account's Max limits are for each member, so its own use does not count against them.
            (each if user or each.key.startswith("Grp") else each.without_use)._replace(
                is_inherited=each[:3] in handed_down
            )
            for each in self._set_on(account, user, partition)
        ]

    def qos_use(self, qos: str, limits: list[Bound], account: str = "", user: str = "") -> list[Bound]:
        """Those of a QOS's limits that are for each account, or for each user, with this one's use."""
        kind, names = ("PU", {user, _uid(user)}) if user else ("PA", {account})
        # slurmctld lists only those who have used the QOS.
        texts = [self._sections.get((qos, f"MaxJobs{kind}", name), "") for name in names]
        used = {each[:2]: each.used for each in bounds(_fields(" ".join(texts)))}
        return [each._replace(used=used.get(each[:2], 0)) for each in limits if each.key.endswith(kind)]

    @functools.cached_property
    def _sections(self) -> dict[tuple[str, str, str], str]:
        """Each starts with NAME, with NAME(UID) or, in older releases, with a bare UID."""
        found = {}
        for qos, line in self._records.qos.items():
            parts = re.split(
                r"(?<!\S)([^\s=(]+)(?:\(\d+\))?(?:=\{|\s+)(?=MaxJobsP[AU]=)", line.replace("Limits=", " ")
            )
            for owner, text in zip(parts[1::2], parts[2::2]):
                found[qos, text.partition("=")[0], owner] = text
        return found

    def _set_on(self, *key: str) -> list[Bound]:
        return bounds(_fields(self._records.associations.get(key, "")))


def _uid(user: str) -> str:
    try:
        return str(pwd.getpwnam(user).pw_uid)
    except KeyError:
        return ""


def _fetch_qos() -> dict[str, list[Bound]]:
    # Its usual columns, which are all the limits that this release has.
    header, *rows = (line.split("|") for line in survey("sacctmgr", "qos", "--parsable2").splitlines())
    return {row[0]: bounds({RENAMED.get(key, key): text for key, text in zip(header, row)}) for row in rows}


qos_limits = Shared(_fetch_qos, 30)
