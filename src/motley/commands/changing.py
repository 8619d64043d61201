"""Commands that change a live cluster, or show what would change."""

from dataclasses import asdict
from functools import partial

from invoke.exceptions import Exit

from motley.commands import change_views
from motley.commands.common import command, finish, is_trusted, open_site, say, waiting_seconds, whole_number
from motley.model.errors import BadInput, suggest
from motley.model.site import Site

DIFFERS = 3
ALLOW_HELP = (
    "Do what is otherwise refused. blank-state: start Slurm without its saved jobs. "
    "empty-groups: empty the accounts whose directory groups are empty or gone. "
    "no-users: lock out every user. older-site: undo a newer version of the site."
)


def _warned(site: str) -> Site:
    loaded = open_site(site)
    for warning in loaded.warnings:
        say(str(warning))
    return loaded


@command(detailed_exitcode="Exit with 3 if any host differs from the site.", allow=ALLOW_HELP)
def plan(
    site: str = ".",
    hosts: str | None = None,
    detailed_exitcode: bool = False,
    allow: str | None = None,
    json: bool = False,
) -> None:
    """Say what apply would change, and change nothing."""
    from motley.applying import plan as operation
    from motley.applying.admission import allowed_words

    loaded = _warned(site)
    report = operation.plan(loaded, loaded.select(hosts), say, allowed_words(allow))
    finish(report, json, change_views.print_plan)
    if detailed_exitcode and report["differs"]:
        raise Exit(code=DIFFERS)


@command(
    full="Run every role on every host, as plain ansible-playbook does.",
    wait="Wait this long for the jobs that are in the way, like 12h. Default: name them and stop.",
    allow=ALLOW_HELP,
)
def apply(
    site: str = ".",
    hosts: str | None = None,
    full: bool = False,
    wait: str | None = None,
    allow: str | None = None,
    json: bool = False,
) -> None:
    """Make the hosts what the site says."""
    from motley.applying import apply as operation
    from motley.applying.admission import allowed_words

    seconds, loaded = waiting_seconds(wait) if wait else 0, _warned(site)
    outcome = operation.apply(
        loaded, loaded.select(hosts), say, is_full=full, wait=seconds, allowed=allowed_words(allow)
    )
    finish(asdict(outcome), json, change_views.print_applied)


@command(
    batch="Nodes at a time, after the first. Default: a tenth of them.",
    reboot="Reboot every chosen node and router, also where nothing is pending.",
    update="Also install the system's updates, and reboot. A server that --hosts names gets them in place.",
    wait="How long to wait for a batch's jobs, like 12h. Default: unlimited.",
)
def roll(
    site: str = ".",
    hosts: str | None = None,
    batch: str | None = None,
    reboot: bool = False,
    update: bool = False,
    wait: str = "unlimited",
    json: bool = False,
) -> None:
    """Apply what needs an empty node, a batch at a time."""
    from motley.maintenance.roll import Roll

    size = whole_number("batch", batch, 1, 999_999) if batch else None
    seconds, loaded = waiting_seconds(wait), _warned(site)
    rolled = Roll(loaded, seconds, say).run(loaded.select(hosts), size, reboot, update, in_place=bool(hosts))
    finish(asdict(rolled), json, change_views.print_rolled)


@command(
    host="The host whose machine was repaired or swapped. Required.",
    fingerprint="Of its new host key, like SHA256:abc. Default: ask on the terminal.",
    accept="Store its hardware as it is now, even if it has less.",
)
def replace(
    site: str = ".",
    host: str | None = None,
    fingerprint: str | None = None,
    accept: bool = False,
    json: bool = False,
) -> None:
    """Bring a repaired or swapped machine back into service."""
    from motley.maintenance import commission

    loaded = _warned(site)
    if not host or host not in loaded.hosts:
        raise BadInput(f"--host: {suggest(host, loaded.hosts) if host else 'name one host'}")
    trusts = partial(is_trusted, fingerprint, host)
    report = commission.replace(loaded, loaded.hosts[host], trusts, accept, say)
    finish(report, json, change_views.print_replaced)
