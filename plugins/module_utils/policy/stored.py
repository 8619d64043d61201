"""Reads slurmdbd: by kind and name, the fields that are not at their defaults."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..slurm.commands import Slurm

Fields = dict[str, str]
Entities = dict[str, dict[str, Fields]]

LIMITS = ("maxwall", "maxtresperjob", "grptres", "grpjobs", "grpsubmitjobs")
OF_ASSOCIATION = ("fairshare", "qoslevel", "defaultqos", *LIMITS, "maxjobs", "maxsubmitjobs")
OF_QOS = (
    *("priority", "preempt", "preemptmode", "gracetime", "flags", *LIMITS),
    *(f"max{what}per{whom}" for what in ("tres", "jobs", "submitjobs") for whom in ("user", "account")),
)
DEFAULTS = {
    "fairshare": "1",
    "priority": "0",
    "preemptmode": "cluster",
    "gracetime": "0",
    "adminlevel": "none",
    "usagefactor": "1",
}
MEBIBYTES = {"K": 2**-10, "M": 1, "G": 2**10, "T": 2**20, "P": 2**30}


def further_columns(wanted: dict[str, Any], record: dict[str, Any]) -> tuple[tuple[str, ...], ...]:
    """Of QOS, and of associations: what the site states or has stated beyond those above.

    No others are read, so that `prune` leaves them to the admin, and an older Slurm need not know them.
    """
    follows = wanted.get("follows", {})
    made = [each["fields"] for each in follows.get("patterns", ())]
    made += [fields for groups in follows.get("groups", {}).values() for fields in groups.values()]

    def stated(*kinds: str) -> list[Any]:
        tables = (table.get(kind, {}) for table in (wanted["database"], record) for kind in kinds)
        return [fields for table in tables for fields in table.values()]

    def beyond(all_fields: list[Any], *usual: str) -> tuple[str, ...]:
        names = {key if key.startswith("flag ") else key.split()[0] for each in all_fields for key in each}
        return tuple(sorted(names.difference(usual)))

    of_associations = [*stated("account", "member"), *made]
    return beyond(stated("qos"), *OF_QOS), beyond(of_associations, *OF_ASSOCIATION, "parent", "description")


def seconds(text: str) -> int:
    days, _, clock = text.rpartition("-")
    hours, minutes, rest = map(int, clock.split(":"))
    return ((int(days or 0) * 24 + hours) * 60 + minutes) * 60 + rest


def _fields(row: dict[str, str], names: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    flags = {f"flag {flag}" for flag in row.get("flags", "").lower().split(",")}
    yield from ((name, "on") for name in flags.intersection(names))
    for name in filter(row.get, names):
        text = row[name].lower()
        if "tres" in name:
            for resource, _, amount in (each.partition("=") for each in text.split(",")):
                unit = MEBIBYTES.get(amount[-1].upper(), 0) * (1 if resource == "mem" else 2**20)
                yield f"{name} {resource}", str(round(float(amount[:-1]) * unit)) if unit else amount
        elif name in ("maxwall", "grpwall", "preemptexempttime", "gracetime"):
            yield name, str(seconds(text) // (1 if name == "gracetime" else 60))
        elif name in ("usagefactor", "usagethreshold", "limitfactor"):
            yield name, text.rstrip("0").rstrip(".") if "." in text else text
        elif name == "flags":
            # The flags that the site does not state are left to the admin.
            yield from [(name, "denyonlimit")] * ("denyonlimit" in text)
        else:
            yield name, ",".join(sorted(text.split(",")))


def fields(row: dict[str, str], names: tuple[str, ...]) -> Fields:
    return {name: value for name, value in _fields(row, names) if value != DEFAULTS.get(name)}


def ancestors(accounts: dict[str, Fields], name: str) -> Iterator[str]:
    while (name := accounts[name]["parent"]) in accounts:
        yield name


def read(slurm: Slurm, cluster: str, more: tuple[tuple[str, ...], ...] = ((), ())) -> Entities:
    """`more` is from `further_columns`."""
    of_qos, of_association = (*OF_QOS, *more[0]), (*OF_ASSOCIATION, *more[1])
    columns = ("account", "user", "partition", "parentname", *of_association)
    # Inherited limits are left out. An association for a single partition is left to the admin.
    rows = slurm.stored("association", columns, f"cluster={cluster}", "woplimits")
    rows = [row for row in rows if not row["partition"]]
    accounts = {
        row["account"]: {"parent": row["parentname"], **fields(row, of_association)}
        for row in rows
        if row["parentname"] and not row["user"]
    }
    members = {f"{row['account']}/{row['user']}": fields(row, of_association) for row in rows if row["user"]}
    coordinating = {}
    for row in slurm.stored("account", ("account", "coordinators", "description"), "withcoord"):
        if (name := row["account"]) in accounts:
            coordinating[name] = set(filter(None, row["coordinators"].split(",")))
            accounts[name] |= {"description": row["description"]} if row["description"] != name else {}
    of_user = ("defaultaccount", "adminlevel")
    qos = slurm.stored("qos", ("name", *(name for name in of_qos if not name.startswith("flag "))))
    licences = slurm.stored("resource", ("name", "server", "count"))
    return {
        "qos": {row["name"]: fields(row, of_qos) for row in qos},
        "account": accounts,
        "member": members,
        "user": {row["user"]: fields(row, of_user) for row in slurm.stored("user", ("user", *of_user))},
        "coordinator": {
            f"{name}/{user}": {}
            for name, users in coordinating.items()
            for user in users.difference(*(coordinating[each] for each in ancestors(accounts, name)))
        },
        "licence": {f"{row['name']}@{row['server']}": {"count": row["count"]} for row in licences},
    }
