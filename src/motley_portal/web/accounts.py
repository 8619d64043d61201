"""The members, limits and use of accounts, for their coordinators and for operators."""

from __future__ import annotations

from typing import Any

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from motley_portal.errors import Forbidden, Missing, Refused, SignedOut
from motley_portal.slurm import cluster
from motley_portal.slurm.account_use import SAMPLE, Use, use_between, use_now
from motley_portal.slurm.accounts import Accounts, Bound, qos_limits
from motley_portal.slurm.budgets import budgets_of
from motley_portal.slurm.jobs import queue
from motley_portal.slurm.limits import records
from motley_portal.slurm.records import known, words
from motley_portal.slurm.rights import everyone, rights_of, shares
from motley_portal.web.bounds import described
from motley_portal.web.common import Page, asked_days, is_hidden, viewer, viewers_rights

pages = Blueprint("accounts", __name__)
pages.add_app_template_filter(described)
USUAL_DAYS = 30


@pages.app_template_global()
def has_accounts() -> bool:
    return (rights := viewers_rights()).is_operator or bool(rights.coordinated)


@pages.get("/accounts")
def listing() -> ResponseReturnValue:
    accounts, allowed = _overseen()
    text = request.args.get("search", "").strip()
    names = [
        name
        for name in accounts.tree("root")
        if name in allowed and (text in name or text in accounts.members[name])
    ]
    now = use_now(queue.get().values())
    return render_template("accounts.html", page=Page.of(names), accounts=accounts, allowed=allowed, now=now)


@pages.get("/accounts/<name>")
def one(name: str) -> ResponseReturnValue:
    accounts, allowed = _overseen()
    if name not in allowed:
        raise Missing(f"You coordinate no account {name}.")
    (first, last), problem = asked_days(USUAL_DAYS - 1), ""
    try:
        period = use_between(viewer(), set(accounts.tree(name)), first, last)
    except SignedOut:
        raise
    except Refused as refusal:
        period, problem = Use(), str(refusal)
    # Someone who has left may still have run jobs in the period.
    page = Page.of(sorted({*accounts.members[name], *period.figures[name]}))
    return render_template(
        "account.html",
        name=name,
        budgets=budgets_of([name]),
        accounts=accounts,
        allowed=allowed,
        page=page,
        limits=_limits(accounts, name, allowed),
        members={
            user: _member(accounts, name, user, allowed)
            for user in page.rows
            if user in accounts.members[name]
        },
        shares={each.user: each.factor for each in shares.latest([]) if each.account == name},
        now=use_now(queue.get().values()),
        period=period,
        problem=problem,
        first=first,
        last=last,
        sample=SAMPLE,
    )


def _overseen() -> tuple[Accounts, set[str]]:
    # Old rights are not good enough to show others' figures by.
    everyone.get()
    if not has_accounts():
        raise Forbidden("This page is for the coordinators of accounts, and for Slurm's operators.")
    accounts, rights = Accounts(records.get()), viewers_rights()
    return accounts, {name for name in accounts.parents if rights.is_operator or name in rights.coordinated}


def _limits(accounts: Accounts, name: str, allowed: set[str]) -> list[tuple[str, Bound]]:
    """Each limit that the account's jobs meet, with where it is set."""
    found = [("this account", each) for each in accounts.limits(name)]
    for parent in accounts.above(name):
        shared = [each for each in accounts.limits(parent) if each.key.startswith("Grp")]
        if parent in allowed:
            found += [(f"account {parent}", each) for each in shared]
        elif not is_hidden("usage"):
            found += [("an account above", each.without_use) for each in shared]
    of_members = {qos for user in accounts.members[name] for qos in _qos_of(name, user)}
    for qos, title in _titles(of_members).items():
        limits = qos_limits.get().get(qos, [])
        found += [(title, each) for each in limits if not each.key.endswith("PA")]
        found += [(title, each) for each in accounts.qos_use(qos, limits, account=name)]
    return found


def _member(accounts: Accounts, name: str, user: str, allowed: set[str]) -> dict[str, Any]:
    limits = [
        (partition and f"partition {partition}", each)
        for partition in accounts.members[name][user]
        for each in accounts.limits(name, user, partition)
    ]
    rights, qos_names = rights_of(user), _qos_of(name, user)
    for qos, title in _titles(qos_names).items():
        own = accounts.qos_use(qos, qos_limits.get().get(qos, []), user=user)
        # A QOS counts a user's jobs in all their accounts.
        limits += [(title, each if allowed.issuperset(rights.accounts) else each.without_use) for each in own]
    return {"limits": limits, "qos": sorted(qos_names), "is_coordinator": name in rights.coordinated}


def _qos_of(account: str, user: str) -> set[str]:
    return {
        qos for each in rights_of(user).associations if each.account == account for qos in words(each.qos)
    }


def _titles(qos_names: set[str]) -> dict[str, str]:
    """Those QOS, and the ones that partitions put on every job."""
    titles = {qos: f"QOS {qos}" for qos in sorted(qos_names)}
    for partition in cluster.partitions.get():
        if (qos := known(partition.get("QoS", ""))) and not is_hidden("partitions"):
            titles[qos] = f"{titles.get(qos, f'QOS {qos}')}, partition {partition['PartitionName']}"
    return titles
