"""The policy in sacctmgr's and scontrol's words: by kind and name, the fields that the site states."""

import math
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from motley.derive.scheduling import LICENCE_SERVER, charging_qos, licence_name
from motley.model.errors import BadValue, Errors
from motley.model.hostlist import fold
from motley.model.keys.policy import (
    ANY_GPU,
    NORMAL_QOS,
    GroupAccount,
    Limited,
    Member,
    Qos,
    Reservation,
    Resources,
    Usage,
)
from motley.model.rules.accounts import named_accounts
from motley.model.rules.policy import limited_parts
from motley.model.sacctmgr_keys import OF_ASSOCIATION, OF_QOS, own_fields
from motley.model.site import Site

Fields = dict[str, str]
# For the jobs of `verify`, where no local user has an account. Slurm 25.11 does not look up `nobody`.
VERIFY_ACCOUNT, VERIFY_USER = "motley-verify", "daemon"
LEVELS = {"operator": "operator", "admin": "administrator"}
REPEATS = {"daily": "DAILY", "weekly": "WEEKLY", "weekdays": "WEEKDAY", "weekends": "WEEKEND"}


def verifying_user(site: Site) -> str:
    policy, local = site.description.policy, site.description.users.local
    return next((name for name in local if name in policy.members or not policy.has_accounts), VERIFY_USER)


def policy_table(site: Site) -> dict[str, Any]:
    policy = site.description.policy
    return {
        "cluster": site.name.lower(),
        "prune": policy.prune,
        "database": _database(site) if site.database_host else {},
        "reservations": {name: _reservation(site, each) for name, each in policy.reservations.items()},
        **({"follows": _follows(site)} if policy.follows_groups else {}),
    }


def _follows(site: Site) -> dict[str, Any]:
    """What only the directory can fill in."""
    policy, places = site.description.policy, {}
    for path, name in named_accounts(site):
        if policy.pattern_of(name):
            file, line = site.place_of(path)
            places[name] = f"{PurePath(file).name}:{line}: {'.'.join(map(str, path))}"
    return {
        "groups": {
            name: {
                group: _association(site, each, _line(site, name)) for group, each in account.groups.items()
            }
            for name, account in policy.accounts.items()
            if account.groups
        },
        "patterns": [
            {"pattern": pattern, "fields": _account(site, each), "coordinators": _coordinators(site, each)}
            for pattern, each in policy.from_groups.items()
        ],
        "named": places,
    }


def check_own_keys(site: Site, errors: Errors) -> None:
    """Reports each key of sacctmgr's that one of Motley's keys sets too."""
    for path, part in limited_parts(site.description.policy):
        bare = part.model_copy(update={"slurm": {}})
        if isinstance(bare, Qos):
            ours, known = _qos(site, str(path[-1]), bare), OF_QOS
        else:
            assert isinstance(bare, Member)
            ours = _account(site, bare) if isinstance(bare, GroupAccount) else _association(site, bare, [])
            known = OF_ASSOCIATION
        for key, text in part.slurm.items():
            with errors.catching((*path, "slurm", key)):
                if ours.keys() & (own := own_fields(key, text, known)):
                    raise BadValue("another key beside it sets this too", "remove one")
                ours |= own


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
        account, line = policy.accounts[name], _line(site, name)
        accounts[name] = _account(site, account)
        members |= {
            f"{name}/{user}": _association(site, each, line) for user, each in account.named_users.items()
        }
        coordinators |= {f"{name}/{user}": Fields() for user in _coordinators(site, account)}
    if policy.has_accounts and verifying_user(site) not in policy.members:
        accounts.setdefault(VERIFY_ACCOUNT, _account(site, GroupAccount()))
        members[f"{VERIFY_ACCOUNT}/{VERIFY_USER}"] = {}
    qos = {NORMAL_QOS: Qos(), **policy.qos} if policy.has_accounts or policy.qos else {}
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


def _line(site: Site, name: str | None) -> list[GroupAccount]:
    policy = site.description.policy
    return [policy.accounts[each] for each in policy.line_from(name)]


def _account(site: Site, account: GroupAccount) -> Fields:
    told = {"description": account.description.encode().lower().decode()} if account.description else {}
    # Slurm's own account at the top offers only normal.
    is_top = account.parent in (None, "root") and charging_qos(site) and not account.qos
    member = account.model_copy(update={"qos": (NORMAL_QOS,)}) if is_top else account
    hours = {"cpu": account.budget.cpu_hours, "gres/gpu": account.budget.gpu_hours} if account.budget else {}
    return {
        "parent": account.parent or "root",
        **told,
        **_association(site, member, _line(site, account.parent)),
        **{f"grptresmins {name}": str(60 * each) for name, each in hours.items() if each is not None},
    }


def _coordinators(site: Site, account: GroupAccount) -> list[str]:
    """Those of an account above are its coordinators anyway."""
    inherited = {user for each in _line(site, account.parent) for user in each.coordinators}
    return [user for user in account.coordinators if user not in inherited]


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
    known = OF_QOS if isinstance(limited, Qos) else OF_ASSOCIATION
    return {
        **_stated(maxwall=_minutes(limited.max_time)),
        **_resources(site, "maxtresperjob", limited.per_job),
        **_usage(site, limited.total, "grptres", "grpjobs", "grpsubmitjobs"),
        **{name: value for pair in limited.slurm.items() for name, value in own_fields(*pair, known).items()},
    }


def _association(site: Site, member: Member, above: Sequence[Member]) -> Fields:
    if not member.model_fields_set:
        return {}
    # Slurm refuses an association that may not use its default.
    default = _default_qos([member, *above]) if member.qos else member.default_qos
    usable = sorted({*member.qos, *charging_qos(site).values()}) if member.qos else []
    own = _stated(fairshare=member.shares, qoslevel=",".join(usable), defaultqos=default)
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
        **({"flag partitiontimelimit": "on"} if qos.outlasts_partition else {}),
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
        "repeat": REPEATS[repeat] if start and not start.date else "",
        **({"date": str(start.date)} if start and start.date else {}),
        "day": start and start.day,
        "clock": start.clock if start else "",
        "minutes": _minutes(reservation.duration),
        # Slurm's longest is a year. For `scontrol update`, by the timer and by `apply`.
        "renewal": "" if start else "endtime=now+365days",
    }
