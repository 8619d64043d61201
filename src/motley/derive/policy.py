"""The policy in sacctmgr's and scontrol's words: by kind and name, the fields that the site states."""

import math
from typing import Any

from motley.derive.scheduling import LICENCE_SERVER, licence_name
from motley.model.hostlist import fold
from motley.model.keys.policy import ANY_GPU, NORMAL_QOS, Limited, Member, Qos, Reservation, Resources, Usage
from motley.model.site import Site

Fields = dict[str, str]
# For the jobs of `verify`, where no local user has an account. Slurm 25.11 does not look up `nobody`.
VERIFY_ACCOUNT, VERIFY_USER = "motley-verify", "daemon"
LEVELS = {"operator": "operator", "admin": "administrator"}
REPEATS = {"daily": "DAILY", "weekly": "WEEKLY", "weekdays": "WEEKDAY", "weekends": "WEEKEND"}


def verifying_user(site: Site) -> str:
    policy, local = site.description.policy, site.description.users.local
    return next((name for name in local if name in policy.members or not policy.accounts), VERIFY_USER)


def policy_table(site: Site) -> dict[str, Any]:
    policy = site.description.policy
    return {
        "cluster": site.name.lower(),
        "prune": policy.prune,
        "database": _database(site) if site.database_host else {},
        "reservations": {name: _reservation(site, each) for name, each in policy.reservations.items()},
    }


def remote_licences(site: Site) -> list[dict[str, Any]]:
    return [
        {"name": name, "count": each.count, "server": each.flexlm, "feature": each.feature or name}
        for name, each in site.description.policy.licences.items()
        if each.flexlm
    ]


def _database(site: Site) -> dict[str, dict[str, Fields]]:
    policy = site.description.policy
    accounts, members, coordinators = (dict[str, Fields]() for _ in range(3))
    for name in sorted(policy.accounts, key=lambda name: len(policy.ancestors(name))):
        account, above = policy.accounts[name], [policy.accounts[each] for each in policy.ancestors(name)]
        told = {"description": account.description.encode().lower().decode()} if account.description else {}
        accounts[name] = {"parent": account.parent or "root", **told, **_association(site, account, [*above])}
        members |= {
            f"{name}/{user}": _association(site, each, [account, *above])
            for user, each in account.users.items()
        }
        # Those of an account above are its coordinators anyway.
        inherited = {user for each in above for user in each.coordinators}
        coordinators |= {f"{name}/{user}": Fields() for user in account.coordinators if user not in inherited}
    if policy.accounts and verifying_user(site) not in policy.members:
        accounts.setdefault(VERIFY_ACCOUNT, {"parent": "root"})
        members[f"{VERIFY_ACCOUNT}/{VERIFY_USER}"] = {}
    qos = {NORMAL_QOS: Qos(), **policy.qos} if policy.accounts or policy.qos else {}
    return {
        "qos": {name: _qos(site, name, each) for name, each in qos.items()},
        "account": accounts,
        "member": members,
        "user": {
            name: _stated(defaultaccount=each.default_account, adminlevel=LEVELS.get(each.level or ""))
            for name, each in policy.users.items()
        },
        "coordinator": coordinators,
        "licence": {
            f"{each['name']}@{LICENCE_SERVER}": _stated(count=each["count"]) for each in remote_licences(site)
        },
    }


def _stated(**fields: object) -> Fields:
    return {name: str(value) for name, value in fields.items() if value not in (None, "")}


def _minutes(seconds: float | None) -> int | None:
    return math.ceil(seconds / 60) if seconds and math.isfinite(seconds) else None


def _resources(site: Site, field: str, limits: Resources) -> Fields:
    amounts = {"cpu": limits.cpus, "mem": limits.memory, "node": limits.nodes}
    amounts |= {
        "gres/gpu" if kind == ANY_GPU else f"gres/gpu:{kind.lower()}": n for kind, n in limits.gpus.items()
    }
    amounts |= {f"license/{licence_name(site, name)}": n for name, n in limits.licences.items()}
    return _stated(**{f"{field} {name}": amount for name, amount in amounts.items()})


def _usage(site: Site, limits: Usage, tres: str, jobs: str, submitted: str) -> Fields:
    return _resources(site, tres, limits) | _stated(**{jobs: limits.jobs, submitted: limits.submitted})


def _limits(site: Site, limited: Limited) -> Fields:
    return {
        **_stated(maxwall=_minutes(limited.max_time)),
        **_resources(site, "maxtresperjob", limited.per_job),
        **_usage(site, limited.total, "grptres", "grpjobs", "grpsubmitjobs"),
    }


def _association(site: Site, member: Member, above: list[Member]) -> Fields:
    if not member.model_fields_set:
        return {}
    # Slurm refuses an association that may not use its default.
    default = _default_qos([member, *above]) if member.qos else member.default_qos
    own = _stated(fairshare=member.shares, qoslevel=",".join(sorted({*member.qos})), defaultqos=default)
    return own | _limits(site, member)


def _default_qos(nearest_first: list[Member]) -> str:
    default = NORMAL_QOS
    for each in reversed(nearest_first):
        default = each.default_qos or (each.qos[0] if each.qos and default not in each.qos else default)
    return default


def _qos(site: Site, name: str, qos: Qos) -> Fields:
    policy, grace = site.description.policy, qos.grace_time
    if policy.preemption and any(name in each.preempts for each in policy.qos.values()):
        grace = None if qos.when_preempted == "suspend" else grace or policy.preemption.grace_time
    return {
        **_stated(
            priority=qos.priority,
            preempt=",".join(sorted({*qos.preempts})),
            preemptmode=qos.when_preempted,
            gracetime=grace and int(grace),
            # A job that can never fit its limits is refused, and does not wait for ever.
            flags="denyonlimit",
        ),
        **_limits(site, qos),
        **_usage(site, qos.per_user, "maxtresperuser", "maxjobsperuser", "maxsubmitjobsperuser"),
        **_usage(site, qos.per_account, "maxtresperaccount", "maxjobsperaccount", "maxsubmitjobsperaccount"),
    }


def _reservation(site: Site, reservation: Reservation) -> dict[str, Any]:
    start = reservation.start
    repeat = reservation.repeat or ("daily" if start and start.day is None else "weekly")
    return {
        "nodes": fold(site.nodes_of(reservation.hosts)),
        "users": sorted({*reservation.users}),
        "accounts": sorted({*reservation.accounts}),
        "repeat": REPEATS[repeat] if start else "",
        "day": start and start.day,
        "clock": start.clock if start else "",
        "minutes": _minutes(reservation.duration),
        # Slurm's longest is a year. For `scontrol update`, by the timer and by `apply`.
        "renewal": "" if start else "endtime=now+365days",
    }
