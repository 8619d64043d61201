"""Accounts that the rest of the site names, that follow groups, and that have budgets."""

import math
from collections.abc import Iterator

from motley.model.errors import Errors, KeyPath, suggest
from motley.model.keys.policy import GroupAccount, Policy
from motley.model.resolve import check_name
from motley.model.rules.policy import ACCOUNTS, PATTERNS
from motley.model.site import Site
from motley.model.slurm_values import listed

# Of slurm.conf. Budgets decide them.
DECAY_KEYS = ("prioritydecayhalflife", "priorityusageresetperiod")


def named_accounts(site: Site) -> Iterator[tuple[KeyPath, str]]:
    """Each account that a key outside `policy.accounts` names, with that key."""
    description, policy = site.description, site.description.policy
    for name, partition in description.partitions.items():
        yield from ((("partitions", name, "accounts"), each) for each in partition.accounts)
    for name, reservation in policy.reservations.items():
        yield from ((("policy", "reservations", name, "accounts"), each) for each in reservation.accounts)
    # Without any, the site may make its accounts by hand.
    if not policy.has_accounts:
        return
    for name, partition in description.partitions.items():
        for key in (key for key in partition.slurm if key.lower() in ("allowaccounts", "denyaccounts")):
            words = (word for word in listed(partition.slurm[key].lower()) if word not in ("all", "root"))
            yield from ((("partitions", name, "slurm", key), word) for word in words)
    for name, user in policy.users.items():
        if user.default_account and policy.follows_groups:
            yield ("policy", "users", name, "default_account"), user.default_account
    for name, template in description.portal.templates.items():
        if template.account:
            yield ("portal", "templates", name, "account"), template.account.lower()
    if description.benchmarks.account:
        yield ("benchmarks", "account"), description.benchmarks.account.lower()


def check(site: Site, errors: Errors) -> None:
    policy = site.description.policy
    for path, name in named_accounts(site):
        if not policy.pattern_of(name) and not errors.lost_in(*PATTERNS):
            check_name(name, ACCOUNTS, policy.accounts, path, errors)
    for pattern in (pattern for pattern in policy.from_groups if ".*" in pattern):
        hint = f"* stands for any text, so write {pattern.replace('.*', '*')}"
        errors.warn((*PATTERNS, pattern), "only a name with a full stop there fits", hint)
    if not (users := site.description.users).has_directory and not errors.is_damaged("users"):
        _check_local_groups(site, errors)
    for name, account in policy.accounts.items():
        for group in sorted(account.named_users.keys() & users.groups.keys() - users.local.keys()):
            hint = f'for its members, write "@{group}"'
            errors.warn((*ACCOUNTS, name, "users"), f"{group} is a group, and no local user", hint)
    if policy.budgets:
        _check_budgets(site, errors)


def _check_local_groups(site: Site, errors: Errors) -> None:
    """Those that exist have been replaced by their members."""
    policy, known = site.description.policy, site.description.users.groups
    otherwise = "add `users.ad` or `users.ldap`, or the group to `users.groups`"
    for pattern in policy.from_groups:
        errors.add((*PATTERNS, pattern), "no local group fits, and the site has no directory", otherwise)
    for name, account in policy.accounts.items():
        for group in account.groups:
            problem = f'no group "{group}" in `users.groups`, and the site has no directory'
            errors.add((*ACCOUNTS, name, "users"), problem, suggest(group, known, otherwise))


def _check_budgets(site: Site, errors: Errors) -> None:
    policy = site.description.policy
    why = "with budgets, usage does not decay, and is reset with each period"
    if policy.priority and "half_life" in policy.priority.model_fields_set:
        errors.add(("policy", "priority", "half_life"), why, "remove it")
    for key, value in site.description.slurm.items():
        if key.lower() in DECAY_KEYS:
            errors.add(("slurm", key), why, "remove it")
        elif key.lower() == "accountingstorageenforce" and {"safe", "all"}.isdisjoint(listed(value.lower())):
            errors.add(("slurm", key), "a budget would kill jobs midway, or not hold", "add `safe` to it")
        elif key.lower() == "prioritytype" and "multifactor" not in value:
            errors.add(("slurm", key), "only priority/multifactor counts a budget's hours", "remove it")
    for name, partition in site.description.partitions.items():
        if math.isinf(partition.default_time or partition.max_time or math.inf) and not errors.has_errors:
            problem = "a job without a time limit would hold all of its account's budget, or wait for it"
            errors.warn(("partitions", name), problem, "give it a `default_time` or a `max_time`")
    entries: list[tuple[KeyPath, GroupAccount]] = [((*ACCOUNTS, k), v) for k, v in policy.accounts.items()]
    entries += [((*PATTERNS, pattern), each) for pattern, each in policy.from_groups.items()]
    for at, account in entries:
        if not errors.is_damaged(*at, "budget"):
            _check_budget(policy, account, (*at, "budget"), errors)


def _check_budget(policy: Policy, account: GroupAccount, at: KeyPath, errors: Errors) -> None:
    if not (budget := account.budget):
        return
    if budget.cpu_hours is None and budget.gpu_hours is None:
        errors.add(at, "limits nothing", "give `cpu_hours` or `gpu_hours`")
    for name in policy.line_from(account.parent):
        # Slurm takes what it resets off every account above too.
        if (above := policy.accounts[name].budget) and above.per != budget.per:
            problem = f"the budget of {name}, above it, is for a {above.per}"
            errors.add((*at, "per"), problem, "give both the same period")
