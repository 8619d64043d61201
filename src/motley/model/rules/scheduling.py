"""Preemption, priority, backfill and licences that Slurm would reject or ignore."""

from motley.model.errors import Errors, KeyPath, find_cycle
from motley.model.keys.policy import NORMAL_QOS, Policy
from motley.model.resolve import check_name
from motley.model.site import Site
from motley.model.units import SlurmVersion

PREEMPTION: KeyPath = ("policy", "preemption")
REMOTE_USE_COUNTED = SlurmVersion(23, 2)
DAY = 86400
IGNORED = "Slurm would ignore this"
# The key of `policy` that sets each of slurm.conf's.
SET_BY = {"preempttype": "preemption", "preemptmode": "preemption", "prioritytype": "priority"}


def check(site: Site, errors: Errors) -> None:
    policy = site.description.policy
    for key in site.description.slurm:
        if (section := SET_BY.get(key.lower())) and getattr(policy, section):
            errors.add(("slurm", key), f"`policy.{section}` sets this too", "remove one")
    if not errors.is_damaged(*PREEMPTION):
        _check_preemption(site, errors)
    _check_priority_and_backfill(site, errors)
    for name, licence in policy.licences.items():
        path = ("policy", "licences", name)
        if licence.feature and not licence.flexlm and not errors.is_damaged(*path):
            errors.add((*path, "feature"), "has no effect without `flexlm`", "remove it")
        if licence.flexlm and site.slurm_version < REMOTE_USE_COUNTED:
            problem = f"Slurm {site.slurm_version} cannot count what is in use elsewhere"
            errors.add((*path, "flexlm"), problem, f"remove it, or use Slurm {REMOTE_USE_COUNTED} or newer")


def _check_preemption(site: Site, errors: Errors) -> None:
    policy, partitions = site.description.policy, site.description.partitions
    preemption, by_qos = policy.preemption, ("preempts", "when_preempted", "grace_time")
    uses: dict[str, list[KeyPath]] = {
        "qos": [
            ("policy", "qos", name, key)
            for name, qos in policy.qos.items()
            for key in by_qos
            if getattr(qos, key)
        ],
        "partition": [
            ("partitions", name, "when_preempted") for name, each in partitions.items() if each.when_preempted
        ],
    }
    for basis, paths in uses.items():
        for path in paths if not preemption or preemption.by != basis else ():
            errors.add(path, IGNORED, f"remove it, or set `policy.preemption: {{by: {basis}}}`")
    if not preemption:
        return
    if preemption.mode == "off":
        errors.add((*PREEMPTION, "mode"), "no job would be preempted", "remove `preemption`")
    if preemption.mode == "suspend" and preemption.grace_time:
        errors.add((*PREEMPTION, "grace_time"), "Slurm suspends a job at once", "remove it")
    times = [((*PREEMPTION, "grace_time"), preemption.grace_time)]
    times += [(("policy", "qos", name, "grace_time"), qos.grace_time) for name, qos in policy.qos.items()]
    for path, seconds in times:
        if seconds and seconds > DAY:
            errors.add(path, "is over a day", "shorten it")
    if preemption.by == "qos":
        _check_preempting_qos(policy, preemption.mode, errors)
    elif not errors.is_damaged("partitions") and not any(
        (high.tier or 1) > (low.tier or 1)
        and low.when_preempted != "off"
        and not set(site.partitions.get(above, ())).isdisjoint(site.partitions.get(below, ()))
        for above, high in partitions.items()
        for below, low in partitions.items()
    ):
        hint = "give a higher `tier` to a partition that shares nodes with another"
        errors.add(PREEMPTION, "no partition can preempt another", hint)


def _check_preempting_qos(policy: Policy, mode: str, errors: Errors) -> None:
    for name, qos in policy.qos.items():
        path = ("policy", "qos", name)
        for other in set(qos.preempts) - {NORMAL_QOS}:
            check_name(other, ("policy", "qos"), policy.qos, (*path, "preempts"), errors)
        if qos.when_preempted == "off":
            errors.add((*path, "when_preempted"), IGNORED, "take it out of every `preempts`")
        if qos.grace_time and (qos.when_preempted or mode) == "suspend":
            errors.add((*path, "grace_time"), "Slurm suspends a job at once", "remove it")
    if "suspend" in (mode, *(qos.when_preempted for qos in policy.qos.values())):
        problem = "within one partition, Slurm lets the two jobs take turns"
        errors.warn(PREEMPTION, problem, "to keep one suspended, preempt `by: partition`")
    if circle := find_cycle({name: qos.preempts for name, qos in policy.qos.items()}):
        errors.add(("policy", "qos", circle[0], "preempts"), " preempts ".join(circle), "break the circle")
    if not any(qos.preempts for qos in policy.qos.values()) and not errors.is_damaged("policy", "qos"):
        errors.add(PREEMPTION, "no QOS preempts another", "give one `preempts`, or set `by: partition`")


def _check_priority_and_backfill(site: Site, errors: Errors) -> None:
    policy = site.description.policy
    if priority := policy.priority:
        path = ("policy", "priority")
        for name in (name for name, qos in policy.qos.items() if qos.priority and not priority.qos):
            errors.add(("policy", "qos", name, "priority"), IGNORED, "raise `policy.priority.qos`")
        if "fairshare" in priority.model_fields_set and priority.fairshare and not policy.has_accounts:
            errors.add((*path, "fairshare"), "there is nothing to share by", "add `policy.accounts`")
        if priority.fairshare + priority.qos + priority.age + priority.partition + priority.size >= 2**32 - 2:
            errors.add(path, "the weights add up to more than Slurm can hold", "scale them down")
    for key, section, most in (
        ("window", "backfill", 30),
        ("half_life", "priority", 3650),
        ("max_age", "priority", 3650),
        ("exempt_time", "preemption", 3650),
    ):
        if (getattr(getattr(policy, section), key, None) or 0) > most * DAY:
            errors.add(("policy", section, key), f"is over {most} days", "shorten it")
    if (policy.backfill.interval or 0) > 3 * 3600:
        errors.add(("policy", "backfill", "interval"), "is over 3 hours", "shorten it")
    for key in policy.backfill.model_fields_set - {"enabled"} if not policy.backfill.enabled else ():
        errors.add(("policy", "backfill", key), "has no effect with `enabled: false`", "remove it")
