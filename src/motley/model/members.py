"""Accounts that follow groups. The members of a local group are known here; a directory's are not."""

import re
from typing import TypeVar

from motley.grouping import by_key
from motley.model.description import Description
from motley.model.keys.policy import LABEL, Account, Member, Policy
from motley.model.keys.section import Section

Part = TypeVar("Part", bound=Section)


def with_local_members(description: Description) -> Description:
    """An account that fits `from_groups` takes that entry's other keys, and a local group its members."""
    policy, users = description.policy, description.users
    if not policy.follows_groups:
        return description
    members = {name: list[str]() for name in users.groups} | by_key(
        (group, name) for name, user in users.local.items() for group in (user.group, *user.groups) if group
    )
    fitting = (name for name in users.groups if policy.pattern_of(name) and re.fullmatch(LABEL, name))
    stated = policy.accounts | {name: Account() for name in fitting if name not in policy.accounts}
    accounts = {name: _listed(_completed(policy, name, each), members) for name, each in stated.items()}
    # Without a directory, a pattern that has made its accounts is done. `check` reports any other.
    used = set() if users.has_directory else {policy.pattern_of(name) for name in users.groups}
    patterns = {pattern: each for pattern, each in policy.from_groups.items() if pattern not in used}
    keys = {name: getattr(policy, name) for name in policy.model_fields_set}
    keys |= {"accounts": accounts, "from_groups": patterns}
    expanded = Policy.model_construct(**keys)
    return description.model_copy(update={"policy": expanded})


def _completed(policy: Policy, name: str, account: Account) -> Account:
    pattern = policy.pattern_of(name)
    # An account that holds the others is no project, whatever its name.
    if not pattern or any(each.parent == name for each in policy.from_groups.values()):
        return account
    whole = _filled(account, policy.from_groups[pattern])
    return whole.model_copy(update={"users": {f"@{name}": Member()} | account.users})


def _filled(own: Part, usual: Section) -> Part:
    """Also within a mapping, so that another number of CPU hours does not lift the limit on GPU hours."""
    taken = {key: getattr(usual, key) for key in usual.model_fields_set - own.model_fields_set}
    for key in usual.model_fields_set & own.model_fields_set:
        if isinstance(value := getattr(own, key), Section):
            taken[key] = _filled(value, getattr(usual, key))
        elif isinstance(value, dict):
            stated = {name.lower() for name in value}
            taken[key] = {k: v for k, v in getattr(usual, key).items() if k.lower() not in stated} | value
    return own.model_copy(update=taken)


def _listed(account: Account, members: dict[str, list[str]]) -> Account:
    if not (local := {group: each for group, each in account.groups.items() if group in members}):
        return account
    users = {
        name: each
        for name, each in account.users.items()
        if name.removeprefix("@") not in local or name[0] != "@"
    }
    for group, settings in local.items():
        users |= {name: settings for name in members[group] if name not in users}
    return account.model_copy(update={"users": users})
