"""Accounting, the tree of accounts, QOS and limits."""

from collections.abc import Iterable, Iterator

from motley.model.errors import Errors, KeyPath, suggest
from motley.model.hostlist import brief
from motley.model.keys.policy import (
    ANY_GPU,
    NORMAL_QOS,
    GroupAccount,
    Limited,
    Member,
    Policy,
    Qos,
    Resources,
)
from motley.model.resolve import check_name
from motley.model.sacctmgr_keys import OF_ASSOCIATION, OF_QOS, own_fields
from motley.model.site import Site

ACCOUNTS: KeyPath = ("policy", "accounts")
QOS: KeyPath = ("policy", "qos")
MOST_LEVELS = 20
PATTERNS: KeyPath = ("policy", "from_groups")


def partition_qos(site: Site) -> list[tuple[str, str, str]]:
    """Each QOS that a partition names, as the partition, the key and the QOS."""
    return [
        (partition, key, name)
        for partition, each in site.description.partitions.items()
        for key, value in {"QOS": each.qos or "", **each.slurm}.items()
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
        for pattern, each in policy.from_groups.items():
            above = [policy.accounts[name] for name in policy.line_from(each.parent)]
            _check_qos_choice(policy, each, above, (*PATTERNS, pattern), errors)
    _check_partitions(site, errors)
    offered = {name for _, each in limited_parts(policy) if isinstance(each, Member) for name in each.qos}
    for partition, key, name in partition_qos(site):
        offered |= {name} if key.lower() == "qos" else set()
        is_unknown = name not in (*policy.qos, NORMAL_QOS, "all", site.description.partitions[partition].qos)
        if is_unknown and policy.qos and not errors.is_damaged(*QOS):
            problem = f'`policy.qos` has no "{name}", and slurmctld does not start without it'
            path = ("partitions", partition, "slurm", key)
            errors.add(
                path, problem, "declare it, or correct the name", "error" if policy.prune else "warning"
            )
    for name in policy.qos.keys() - offered - {NORMAL_QOS}:
        if _lacks_accounts(policy, errors):
            problem = "Slurm enforces a QOS only through a job's account"
            errors.add((*QOS, name), problem, "add `policy.accounts`")
        elif not errors.has_errors:
            errors.warn((*QOS, name), "no account may use it", "add it to an account's `qos`")
    _check_limits(site, errors)


def _lacks_accounts(policy: Policy, errors: Errors) -> bool:
    return not (policy.has_accounts or errors.is_damaged(*ACCOUNTS) or errors.is_damaged(*PATTERNS))


def _check_partitions(site: Site, errors: Errors) -> None:
    policy = site.description.policy
    for name, partition in site.description.partitions.items():
        at, passed = ("partitions", name), {key.lower(): key for key in partition.slurm}
        for key, own in (("qos", "QOS"), ("accounts", "AllowAccounts"), ("billing", "TRESBillingWeights")):
            if getattr(partition, key) and own.lower() in passed:
                errors.add((*at, "slurm", passed[own.lower()]), f"`{key}` sets this too", "remove one")
        if partition.qos and partition.qos != NORMAL_QOS:
            check_name(partition.qos, QOS, policy.qos, (*at, "qos"), errors)
        if partition.billing and not site.database_host and not errors.is_damaged("groups"):
            errors.add((*at, "billing"), "needs accounting", "give one host the role database")
        elif partition.billing and partition.billing.gpu and not site.is_sketch and not errors.has_errors:
            nodes = site.partitions.get(name, ())
            if not any(site.hosts[node].profile.settings.gpus for node in nodes):
                errors.add((*at, "billing", "gpu"), "no node of this partition has GPUs", "remove it")
    for name, qos in policy.qos.items():
        if qos.outlasts_partition and not qos.max_time and not errors.is_damaged(*QOS, name):
            errors.add(
                (*QOS, name, "outlasts_partition"), "its jobs could run for ever", "give it a `max_time`"
            )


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
    needing: list[KeyPath] = [
        ("policy", key) for key in ("accounts", "from_groups", "qos") if getattr(policy, key)
    ]
    needing += [("accounting",)] if description.accounting.model_fields_set else []
    needing += [
        ("policy", "licences", name, "flexlm") for name, each in policy.licences.items() if each.flexlm
    ]
    for needs in needing:
        errors.add(needs, "needs accounting", "give one host the role database")


def _check_users(policy: Policy, errors: Errors) -> None:
    # Who is in a group is known only to the directory, which `plan` asks.
    if policy.follows_groups:
        return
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


def _check_parent(policy: Policy, account: GroupAccount, at: KeyPath, errors: Errors) -> None:
    if account.parent not in (None, "root"):
        check_name(str(account.parent), ACCOUNTS, policy.accounts, (*at, "parent"), errors)


def _is_tree(policy: Policy, errors: Errors) -> bool:
    for pattern, each in policy.from_groups.items():
        _check_parent(policy, each, (*PATTERNS, pattern), errors)
    for name, account in policy.accounts.items():
        if name == "root":
            errors.add((*ACCOUNTS, name), "Slurm's own account has this name", "rename it")
        _check_parent(policy, account, (*ACCOUNTS, name), errors)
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


def limited_parts(policy: Policy) -> Iterator[tuple[KeyPath, Limited]]:
    yield from (((*QOS, name), each) for name, each in policy.qos.items())
    yield from (((*PATTERNS, pattern), each) for pattern, each in policy.from_groups.items())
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
    for path, limited in limited_parts(policy):
        for key, text in limited.slurm.items():
            with errors.catching((*path, "slurm", key)):
                own_fields(key, text, OF_QOS if isinstance(limited, Qos) else OF_ASSOCIATION)
        budget = limited.budget if isinstance(limited, GroupAccount) else None
        if budget and budget.gpu_hours is not None and knows_gpus and not types:
            errors.add((*path, "budget", "gpu_hours"), "no node has GPUs", "remove it")
        for key in limited.model_fields_set:
            if not isinstance(limits := getattr(limited, key), Resources):
                continue
            if _lacks_accounts(policy, errors):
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
