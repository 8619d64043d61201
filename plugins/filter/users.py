"""Filters for accounts, and for who may log in."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from motley.engine import secrets
from motley.model.keys.users import computer_name

from ..module_utils.users.pam_allow import allow_rules

Accounts = Sequence[Mapping[str, Any]]


def always_admitted(admins: list[str], ansible_user: str) -> list[str]:
    return [*dict.fromkeys(("root", ansible_user, *admins))]


def refused_users(
    accounts: Accounts,
    admitted: list[str],
    has_directory: bool,
    allowed: Sequence[str] = (),
    welcome: Accounts = (),
) -> list[str]:
    """As sshd's patterns. A directory's users cannot be listed, so there it is everyone but the admitted."""
    if has_directory:
        names = dict.fromkeys([*admitted, *allowed, *(account["name"] for account in welcome)])
        return ["*", *(f"!{name}" for name in names if " " not in name)]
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


def public_key(private: str) -> str:
    """Of an OpenSSH key. Empty for none."""
    return secrets.public_key(private.encode()) if private else ""


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        filters = (
            always_admitted,
            refused_users,
            with_keys,
            without_keys,
            with_daemons,
            public_key,
            computer_name,
            allow_rules,
        )
        return {each.__name__: each for each in filters}
