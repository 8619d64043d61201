"""Accounting, accounts, QOS, limits and reservations."""

import itertools
import math
from collections.abc import Iterable, Iterator

from motley.model.errors import Errors, KeyPath, suggest
from motley.model.hostlist import brief
from motley.model.keys.policy import ANY_GPU, NORMAL_QOS, Limited, Member, Policy, Reservation, Resources
from motley.model.resolve import check_name
from motley.model.site import Site

ACCOUNTS: KeyPath = ("policy", "accounts")
QOS: KeyPath = ("policy", "qos")
MOST_LEVELS = 20
DAY = 86400
WEEK = 7 * DAY
DAYS = {"weekdays": range(5), "weekends": range(5, 7)}


def partition_qos(site: Site) -> list[tuple[str, str, str]]:
    """Each QOS that a partition names, as the partition, the key and the QOS."""
    return [
        (partition, key, name)
        for partition, each in site.description.partitions.items()
        for key, value in each.slurm.items()
        if key.lower() in ("qos", "allowqos", "denyqos")
        for name in filter(None, value.lower().split(","))
    ]


def check(site: Site, errors: Errors) -> None:
    policy = site.description.policy
    _check_database(site, errors)
    if not errors.is_damaged(*ACCOUNTS):
        _check_users(policy, errors)
    if _is_tree(policy, errors):
        for name, account in policy.accounts.items():
            above = [policy.accounts[each] for each in policy.ancestors(name)]
            _check_qos_choice(policy, account, above, (*ACCOUNTS, name), errors)
            for user, member in account.users.items():
                _check_qos_choice(policy, member, [account, *above], (*ACCOUNTS, name, "users", user), errors)
    offered = {name for _, each in _limited(policy) if isinstance(each, Member) for name in each.qos}
    for partition, key, name in partition_qos(site):
        offered |= {name} if key.lower() == "qos" else set()
        if name not in (*policy.qos, NORMAL_QOS, "all") and policy.qos and not errors.is_damaged(*QOS):
            problem = f'`policy.qos` has no "{name}", and slurmctld does not start without it'
            path = ("partitions", partition, "slurm", key)
            errors.add(
                path, problem, "declare it, or correct the name", "error" if policy.prune else "warning"
            )
    for name in policy.qos.keys() - offered - {NORMAL_QOS}:
        if not policy.accounts and not errors.is_damaged(*ACCOUNTS):
            problem = "Slurm enforces a QOS only through a job's account"
            errors.add((*QOS, name), problem, "add `policy.accounts`")
        elif not errors.has_errors:
            errors.warn((*QOS, name), "no account may use it", "add it to an account's `qos`")
    _check_limits(site, errors)
    _check_reservations(site, errors)


def _check_database(site: Site, errors: Errors) -> None:
    description, hosts = site.description, site.with_role("database")
    if hosts[1:]:
        problem = f"{brief(host.name for host in hosts)} have the role database"
        errors.add(("groups", hosts[1].profile.group_name), problem, "give it to one host")
    if hosts or errors.is_damaged("groups"):
        if not description.accounting.managed:
            for key in description.accounting.model_fields_set - {"managed"}:
                errors.add(("accounting", key), "has no effect with `managed: false`", "remove it")
        return
    policy = description.policy
    needing: list[KeyPath] = [("policy", key) for key in ("accounts", "qos") if getattr(policy, key)]
    needing += [("accounting",)] if description.accounting.model_fields_set else []
    needing += [
        ("policy", "licences", name, "flexlm") for name, each in policy.licences.items() if each.flexlm
    ]
    for needs in needing:
        errors.add(needs, "needs accounting", "give one host the role database")


def _check_users(policy: Policy, errors: Errors) -> None:
    named: list[tuple[KeyPath, Iterable[str]]] = [
        (("policy", "users", name), [name]) for name in policy.users
    ]
    named += [
        ((*ACCOUNTS, name, "coordinators"), each.coordinators) for name, each in policy.accounts.items()
    ]
    if policy.accounts:
        named += [
            (("policy", "reservations", name, "users"), each.users)
            for name, each in policy.reservations.items()
        ]
    for path, names in named:
        for name in set(names) - policy.members:
            errors.add(path, f"{name} is in no account", "add the user to an account's `users`")
    for name, user in policy.users.items():
        account = policy.accounts.get(user.default_account or "")
        if user.default_account and name in policy.members and not (account and name in account.users):
            own = [key for key, each in policy.accounts.items() if name in each.users]
            problem, hint = f'{name} is not in "{user.default_account}"', suggest(user.default_account, own)
            errors.add(("policy", "users", name, "default_account"), problem, hint)
    if policy.accounts and not policy.members:
        errors.warn(ACCOUNTS, "no account has a user, so nobody can run a job", "add `users` to one")


def _is_tree(policy: Policy, errors: Errors) -> bool:
    for name, account in policy.accounts.items():
        if name == "root":
            errors.add((*ACCOUNTS, name), "Slurm's own account has this name", "rename it")
        if account.parent not in (None, "root"):
            check_name(str(account.parent), ACCOUNTS, policy.accounts, (*ACCOUNTS, name, "parent"), errors)
        if name in (above := policy.ancestors(name)):
            errors.add((*ACCOUNTS, name, "parent"), f"{name} would be above itself", "remove one `parent`")
            return False
        if len(above) >= MOST_LEVELS:
            errors.add((*ACCOUNTS, name, "parent"), f"over {MOST_LEVELS} levels of accounts", "flatten them")
            return False
    return True


def _check_qos_choice(
    policy: Policy, member: Member, above: Iterable[Member], path: KeyPath, errors: Errors
) -> None:
    for name in set(member.qos) - {NORMAL_QOS}:
        check_name(name, QOS, policy.qos, (*path, "qos"), errors)
    if member.default_qos and not errors.is_damaged(*ACCOUNTS):
        allowed = next((each.qos for each in (member, *above) if each.qos), (NORMAL_QOS,))
        if member.default_qos not in allowed:
            problem = f'"{member.default_qos}" is not among its QOS, {", ".join(allowed)}'
            errors.add((*path, "default_qos"), problem, "add it to `qos`")


def _limited(policy: Policy) -> Iterator[tuple[KeyPath, Limited]]:
    yield from (((*QOS, name), each) for name, each in policy.qos.items())
    for name, account in policy.accounts.items():
        yield (*ACCOUNTS, name), account
        stated = (each for each in account.users.items() if each[1].model_fields_set)
        yield from (((*ACCOUNTS, name, "users", user), member) for user, member in stated)


def _check_limits(site: Site, errors: Errors) -> None:
    policy = site.description.policy
    gpus = (gpu for profile in site.profiles for gpu in profile.settings.gpus or ())
    types = {kind.lower() for gpu in gpus for kind in gpu.slurm_types}
    knows_gpus = not site.is_sketch and not any(map(errors.is_damaged, ("groups", "hardware", "overrides")))
    may_filter = "lua" in site.slurm_setting("JobSubmitPlugins", "lua").replace("job_submit/", "").split(",")
    for path, limited in _limited(policy):
        for key in limited.model_fields_set:
            if not isinstance(limits := getattr(limited, key), Resources):
                continue
            if not policy.accounts and not errors.is_damaged(*ACCOUNTS):
                errors.add((*path, key), "Slurm enforces limits only with accounts", "add `policy.accounts`")
            for kind in limits.gpus if knows_gpus else ():
                if not types or kind.lower() not in {*types, ANY_GPU}:
                    problem = f'no node has GPUs of the type "{kind}"' if types else "no node has GPUs"
                    errors.add((*path, key, "gpus"), problem, suggest(kind, sorted(types), "remove it"))
            if limits.gpus.keys() - {ANY_GPU} and not may_filter:
                problem = (
                    "a job that names no type would escape this limit, as `slurm.JobSubmitPlugins` lacks lua"
                )
                errors.add((*path, key, "gpus"), problem, "add lua there")
            for name in limits.licences:
                check_name(name, ("policy", "licences"), policy.licences, (*path, key, "licences"), errors)


def _check_reservations(site: Site, errors: Errors) -> None:
    for name, reservation in site.description.policy.reservations.items():
        if not errors.is_damaged(*(path := ("policy", "reservations", name))):
            _check_reservation(site, reservation, path, errors)
    if not errors.has_errors:
        _check_overlaps(site, errors)


def _check_reservation(site: Site, reservation: Reservation, path: KeyPath, errors: Errors) -> None:
    start, duration, repeat = reservation.start, reservation.duration, reservation.repeat
    if not errors.is_damaged("groups"):
        known = {name for node in site.with_role("compute") for name in (node.name, node.profile.group_name)}
        unknown = set(reservation.hosts) - known
        if unknown or not reservation.hosts:
            problem = f"no compute node or group {brief(unknown)}" if unknown else "holds no node"
            errors.add((*path, "hosts"), problem, "name compute nodes, or their groups, in `hosts`")
    if bool(reservation.users) == bool(reservation.accounts):
        errors.add(path, "needs either `users` or `accounts`", "give one of them")
    for name in reservation.accounts:
        check_name(name, ACCOUNTS, site.description.policy.accounts, (*path, "accounts"), errors)
    if not start:
        for key in reservation.model_fields_set & {"duration", "repeat"}:
            errors.add((*path, key), "has no effect without `start`", "add `start`, or remove it")
    elif repeat and (repeat == "weekly") != (start.day is not None):
        hint = "name a day in `start` for weekly, and none otherwise"
        errors.add((*path, "repeat"), f"{repeat} does not fit `start`", hint)
    elif not duration or math.isinf(duration):
        errors.add(path, "has no end", "give a `duration`, like 4h")
    elif duration >= DAY * (1 if start.day is None else 7):
        hint = "shorten it, or remove `start` to hold it always"
        errors.add((*path, "duration"), "reaches its next start", hint)


def _check_overlaps(site: Site, errors: Errors) -> None:
    reservations = site.description.policy.reservations
    nodes = {name: set(site.nodes_of(each.hosts)) for name, each in reservations.items()}
    for earlier, name in itertools.combinations(reservations, 2):
        if (both := nodes[earlier] & nodes[name]) and _overlap(reservations[earlier], reservations[name]):
            problem = f"it would hold {brief(both)} at the same time as {earlier}"
            errors.add(("policy", "reservations", name), problem, "give it other hosts, or another time")


def _overlap(first: Reservation, second: Reservation) -> bool:
    return any(
        (other - start) % WEEK < length or (start - other) % WEEK < other_length
        for (start, length), (other, other_length) in itertools.product(_periods(first), _periods(second))
    )


def _periods(reservation: Reservation) -> list[tuple[int, float]]:
    """Each start within a week and its length, in seconds."""
    if not (start := reservation.start):
        return [(0, WEEK)]
    hour, minute = map(int, start.clock.split(":"))
    days = DAYS.get(reservation.repeat or "", range(7)) if start.day is None else [start.day]
    return [(day * DAY + hour * 3600 + minute * 60, reservation.duration or 0) for day in days]
