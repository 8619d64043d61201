"""What accounting and the policy put in slurm.conf and slurmdbd.conf."""

import functools
import math
from typing import Any

from motley.derive.names import cluster_address
from motley.derive.nodes import node_types
from motley.derive.slurm_settings import merge, states
from motley.model.keys.policy import NORMAL_QOS, Member
from motley.model.keys.scheduling import Priority
from motley.model.keys.slurm import Partition
from motley.model.rules.policy import limited_parts
from motley.model.site import Host, Site
from motley.model.slurm_values import stated_value
from motley.model.units import format_duration

DAY = 86400
DATABASE_PORT = "6819"
# As in NAME@flexlm.
LICENCE_SERVER = "flexlm"
RESET_PERIODS = {"year": "YEARLY", "quarter": "QUARTERLY", "month": "MONTHLY"}


def licence_name(site: Site, name: str) -> str:
    """As jobs ask for it."""
    return f"{name}@{LICENCE_SERVER}" if site.description.policy.licences[name].flexlm else name


def runs_slurmdbd(site: Site, host: Host) -> bool:
    return host is site.database_host and site.description.accounting.managed


def scheduling_settings(site: Site) -> dict[str, Any]:
    policy = site.description.policy
    counted = (f"{name}:{each.count}" for name, each in policy.licences.items() if not each.flexlm)
    return {
        **_accounting(site),
        **_priority(site),
        **_preemption(site),
        **_backfill(site),
        "Licenses": ",".join(counted),
    }


@functools.lru_cache(maxsize=1)
def charging_qos(site: Site) -> dict[str, str]:
    """By partition, a QOS that its jobs must have: Slurm takes no UsageFactor from a partition's."""
    qos, partitions = site.description.policy.qos, site.description.partitions
    return {
        name: each.qos
        for name, each in partitions.items()
        if each.qos in qos and each.qos != NORMAL_QOS and states(qos[each.qos].slurm, "UsageFactor")
    }


def _admission(site: Site, partition: Partition) -> dict[str, Any]:
    charging, billing = {*charging_qos(site).values()}, partition.billing
    # A user must not take the cheap QOS of one partition to another, unless the site offers it.
    parts = limited_parts(site.description.policy) if charging else ()
    offered = {name for _, each in parts if isinstance(each, Member) for name in each.qos}
    denied = charging - offered - {partition.qos}
    weights = (
        {"CPU": billing.cpu, "Mem": billing.memory and f"{billing.memory}G", "GRES/gpu": billing.gpu}
        if billing
        else {}
    )
    return {
        "AllowAccounts": ",".join(partition.accounts),
        "QOS": partition.qos,
        "DenyQos": ",".join(sorted(denied)),
        "TRESBillingWeights": ",".join(f"{name}={weight}" for name, weight in weights.items() if weight),
    }


def partition_settings(site: Site, partition: Partition) -> dict[str, Any]:
    preemption = site.description.policy.preemption
    mode = partition.when_preempted or (preemption and preemption.mode)
    has_grace = preemption and preemption.by == "partition" and mode in ("requeue", "cancel")
    grace = preemption.grace_time if preemption and has_grace else None
    return {
        # FORCE:1 lets a job share cores with the one that it suspends, and with no other.
        "OverSubscribe": "EXCLUSIVE" if partition.exclusive else "FORCE:1" if _suspends(site) else None,
        "PriorityTier": partition.tier,
        "PreemptMode": partition.when_preempted and partition.when_preempted.upper(),
        "GraceTime": int(grace) if grace else None,
        **_admission(site, partition),
    }


def token_settings(site: Site, daemon: str) -> dict[str, str]:
    settings = {"AuthAltTypes": "auth/jwt", "AuthAltParameters": f"jwt_key=/etc/motley/{daemon}-jwt.key"}
    return settings if site.description.access.tokens else {}


def database_variables(site: Site) -> dict[str, Any]:
    accounting = site.description.accounting
    server = accounting.server
    derived = {
        "DbdHost": "localhost",
        "DbdPort": database_port(site),
        "SlurmUser": "slurm",
        "AuthType": "auth/munge",
        **token_settings(site, "slurmdbd"),
        "PidFile": "/run/slurmdbd/slurmdbd.pid",
        "LogFile": "/var/log/slurm/slurmdbd.log",
        # Else a user with a capital letter could never be matched.
        "Parameters": "PreserveCaseUser",
        "StorageType": "accounting_storage/mysql",
        "StorageHost": server.host if server else "localhost",
        "StoragePort": server and server.port,
        "StorageUser": server.user if server else "slurm",
        "StorageLoc": accounting.database,
    }
    return {
        "settings": merge(derived, accounting.slurmdbd),
        "name": accounting.database,
        "is_external": bool(server),
    }


def database_port(site: Site) -> str:
    description = site.description
    stated = stated_value(description.accounting.slurmdbd, "DbdPort")
    return stated or stated_value(description.slurm, "AccountingStoragePort") or DATABASE_PORT


def _accounting(site: Site) -> dict[str, Any]:
    if not site.database_host:
        return {}
    policy = site.description.policy
    gres = [each.split(":") for node_type in node_types(site) for each in node_type.gres]
    tracked = [f"gres/{each[0]}" for each in gres]
    tracked += [f"gres/{each[0]}:{each[1]}" for each in gres if each[2:]]
    tracked += [f"license/{licence_name(site, name)}" for name in policy.licences]
    return {
        "AccountingStorageType": "accounting_storage/slurmdbd",
        "AccountingStorageHost": cluster_address(site, site.database_host),
        "AccountingStoragePort": database_port(site),
        "AccountingStorageTRES": ",".join(dict.fromkeys(map(str.lower, tracked))),
        "AccountingStorageEnforce": "associations,limits,qos" + ",safe" * limits_hours(site)
        if policy.has_accounts
        else None,
    }


def limits_hours(site: Site) -> bool:
    """Without `safe`, Slurm kills the jobs that run when such a limit is reached."""
    policy = site.description.policy
    keys = (key.lower() for _, each in limited_parts(policy) for key in each.slurm)
    return bool(policy.budgets) or any(key in ("grptresmins", "grpwall") for key in keys)


def longest_period(site: Site) -> str:
    """Of the budgets. Slurm resets all usage after each."""
    periods = {budget.per for budget in site.description.policy.budgets.values()}
    return next(filter(periods.__contains__, RESET_PERIODS), "")


def _priority(site: Site) -> dict[str, Any]:
    policy = site.description.policy
    if not (priority := policy.priority or (Priority() if policy.has_accounts else None)):
        return {}
    return {
        "PriorityType": "priority/multifactor",
        "PriorityWeightFairshare": priority.fairshare if policy.has_accounts else 0,
        "PriorityWeightQOS": priority.qos,
        "PriorityWeightAge": priority.age,
        "PriorityWeightPartition": priority.partition,
        "PriorityWeightJobSize": priority.size,
        "PriorityDecayHalfLife": 0 if policy.budgets else format_duration(priority.half_life),
        "PriorityUsageResetPeriod": RESET_PERIODS.get(longest_period(site)),
        "PriorityMaxAge": format_duration(priority.max_age),
    }


def _suspends(site: Site) -> bool:
    policy = site.description.policy
    modes = [each.when_preempted for each in policy.qos.values()]
    modes += [each.when_preempted for each in site.description.partitions.values()]
    return bool(policy.preemption and "suspend" in (policy.preemption.mode, *modes))


def _preemption(site: Site) -> dict[str, Any]:
    if not (preemption := site.description.policy.preemption):
        return {}
    return {
        "PreemptType": "preempt/qos" if preemption.by == "qos" else "preempt/partition_prio",
        # It is the gang scheduler that resumes a suspended job.
        "PreemptMode": preemption.mode.upper() + ",GANG" * _suspends(site),
        "PreemptExemptTime": preemption.exempt_time and format_duration(preemption.exempt_time),
    }


def _backfill(site: Site) -> dict[str, Any]:
    backfill = site.description.policy.backfill
    if not backfill.enabled:
        return {"SchedulerType": "sched/builtin"}
    # A job that would start beyond the window has no nodes kept for it, and can starve.
    outlasting = (each for each in site.description.policy.qos.values() if each.outlasts_partition)
    limits = [each.max_time for each in site.description.partitions.values()]
    longest = max(filter(None, (*limits, *(each.max_time for each in outlasting))), default=0)
    window = backfill.window or (min(longest, 30 * DAY) if longest > DAY else 0)
    options = {
        "bf_window": math.ceil(window / 60) if window != DAY else 0,
        # As many steps as Slurm's own day has minutes.
        "bf_resolution": math.ceil(window / 1440) if window > DAY else 0,
        "bf_interval": int(backfill.interval or 0),
        "bf_max_job_test": backfill.jobs,
        "bf_max_job_user": backfill.jobs_per_user,
    }
    stated = ",".join(f"{key}={value}" for key, value in options.items() if value)
    return {"SchedulerType": "sched/backfill", "SchedulerParameters": stated}
