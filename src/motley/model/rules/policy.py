"""Accounting, and the accounts, QOS and limits that it holds."""

from collections.abc import Iterable, Iterator

from motley.model.errors import Errors, KeyPath, suggest
from motley.model.hostlist import brief
from motley.model.keys.policy import ANY_GPU, NORMAL_QOS, Limited, Member, Policy, Resources
from motley.model.resolve import check_name
from motley.model.site import Site

ACCOUNTS: KeyPath = ("policy", "accounts")
QOS: KeyPath = ("policy", "qos")
MOST_LEVELS = 20


def partition_qos(site: Site) -> list[tuple[str, str, str]]:
    """Each a partition, its key, and the QOS that this names."""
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
            errors.add(
                ("partitions", partition, "slurm", key),
                f'`policy.qos` has no "{name}", and slurmctld does not start without it',
                "declare it, or correct the name",
                "error" if policy.prune else "warning",
            )
    for name in policy.qos.keys() - offered - {NORMAL_QOS}:
        if not policy.accounts and not errors.is_damaged(*ACCOUNTS):
            errors.add(
                (*QOS, name), "Slurm holds jobs to a QOS only by their account", "add `policy.accounts`"
            )
        elif not errors.has_errors:
            errors.warn((*QOS, name), "no account may use it", "add it to an account's `qos`")
    _check_limits(site, errors)


def _check_database(site: Site, errors: Errors) -> None:
    description, hosts = site.description, site.with_role("database")
    if hosts[1:]:
        path = ("groups", hosts[1].profile.group_name)
        errors.add(
            path, f"{brief(host.name for host in hosts)} have the role database", "give it to one host"
        )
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
            problem = f'{name} is not in "{user.default_account}"'
            errors.add(
                ("policy", "users", name, "default_account"), problem, suggest(user.default_account, own)
            )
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
            if limits.gpus.keys() - {ANY_GPU} and not _may_filter(site):
                errors.add(
                    (*path, key, "gpus"),
                    "a job that names no type would escape this limit, as `slurm.JobSubmitPlugins` lacks lua",
                    "add lua there",
                )
            for name in limits.licences:
                check_name(name, ("policy", "licences"), policy.licences, (*path, key, "licences"), errors)


def _may_filter(site: Site) -> bool:
    stated = (value for key, value in site.description.slurm.items() if key.lower() == "jobsubmitplugins")
    return all("lua" in value.replace("job_submit/", "").split(",") for value in stated)
