"""Filters for accounts, and for who may log in."""

from collections.abc import Callable, Mapping
from typing import Any

Accounts = list[Mapping[str, Any]]


def always_admitted(admins: list[str], ansible_user: str) -> list[str]:
    return [*dict.fromkeys(("root", ansible_user, *admins))]


def refused_users(accounts: Accounts, admitted: list[str], has_directory: bool) -> list[str]:
    """As sshd's patterns. A directory's users cannot be listed, so there it is everyone but the admitted."""
    if has_directory:
        return ["*", *(f"!{name}" for name in admitted)]
    return [account["name"] for account in accounts if account["name"] not in admitted]


def with_keys(accounts: Accounts) -> Accounts:
    return [account for account in accounts if account.get("ssh_keys")]


def without_keys(accounts: Accounts) -> Accounts:
    """Every account, as the declaration's `users` takes it."""
    return [{key: value for key, value in account.items() if key != "ssh_keys"} for account in accounts]


def with_daemons(accounts: Accounts, slurm: Mapping[str, Any], uids: Mapping[str, int]) -> Accounts:
    """Adds the accounts that other roles will make. Each has a group of the same name and id."""
    found = {"slurm": slurm.get("uid"), **uids}
    return [*accounts, *({"name": name, "uid": uid, "gid": uid} for name, uid in found.items() if uid)]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        filters = (always_admitted, refused_users, with_keys, without_keys, with_daemons)
        return {each.__name__: each for each in filters}
