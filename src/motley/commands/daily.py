"""The commands of an admin's ordinary day."""

import math
import shlex
from dataclasses import asdict, replace

from motley.commands import daily_views
from motley.commands.common import command, finish, open_site, say, site_file, waiting_seconds, whole_number
from motley.model.errors import BadInput, parse_flag, suggest
from motley.model.hostlist import Hostlist, brief
from motley.model.keys.policy import parse_start
from motley.model.load import load_site
from motley.model.site import Host, Site
from motley.model.units import parse_duration

NAMED = "A hostlist or a group. Required."
LONGEST_WINDOW_DAYS = 90


def _named(site: Site, hosts: str | None) -> list[Host]:
    if not hosts:
        raise BadInput("--hosts is missing; give a hostlist or a group")
    return site.select(hosts)


def _one(site: Site, host: str | None) -> Host:
    if not host or {*host} & {*"[,"} or host in site.description.groups.keys() - site.hosts.keys():
        raise BadInput("--host: name one host")
    if host not in site.hosts:
        raise BadInput(f"--host: {suggest(host, site.hosts)}")
    return site.hosts[host]


def _with_unit(flag: str, text: str) -> str:
    """Slurm takes a bare number as minutes, which few would mean here."""
    if text.strip().isdigit():
        raise BadInput(f"--{flag}: give a unit, like {text.strip()}m or {text.strip()}h")
    return text


def _seconds(flag: str, text: str) -> float:
    return parse_flag(flag, parse_duration, _with_unit(flag, text))


@command(
    "exec",
    hosts="A hostlist or a group, or all. Required.",
    cmd="A command line for bash, which runs as root. Required.",
    timeout="Stop it after this long, like 30s. Default: 2m.",
)
def execute(
    site: str = ".", hosts: str | None = None, cmd: str | None = None, timeout: str = "2m", json: bool = False
) -> None:
    """Run a command on many hosts, and fold like answers."""
    from motley.maintenance import execute as operation

    if not cmd:
        raise BadInput("--cmd is missing; give the command line, in quotes")
    seconds, loaded = min(_seconds("timeout", timeout), 86400), open_site(site)
    chosen = loaded.select(None) if hosts == "all" else _named(loaded, hosts)
    finish(operation.execute(loaded, chosen, cmd, math.ceil(seconds), say), json, daily_views.print_answers)


@command(
    hosts=NAMED,
    reason="Why, for whoever finds them drained. Required.",
    wait="Wait this long for their jobs to end, like 12h. Default: do not wait.",
)
def drain(
    site: str = ".",
    hosts: str | None = None,
    reason: str | None = None,
    wait: str | None = None,
    json: bool = False,
) -> None:
    """Let nodes finish their jobs, and take no new ones."""
    from motley.maintenance import draining

    if not reason:
        raise BadInput('--reason is missing; say why, like --reason "new DIMM"')
    seconds, loaded = waiting_seconds(_with_unit("wait", wait)) if wait else 0, open_site(site)
    finish(
        draining.drain(loaded, _named(loaded, hosts), reason, seconds, say), json, daily_views.print_drained
    )


@command(hosts=NAMED, force="Also resume a node that fails its health check.")
def resume(site: str = ".", hosts: str | None = None, force: bool = False, json: bool = False) -> None:
    """Let nodes take jobs again, if they pass their health check."""
    from motley.maintenance import draining

    loaded = open_site(site)
    finish(draining.resume(loaded, _named(loaded, hosts), force, say), json, daily_views.print_resumed)


@command(
    start='Like "2027-01-12 08:00", "monday 08:00" or now, by the controller\'s clock.',
    duration="How long the window lasts, like 4h.",
    hosts="A hostlist or a group. Default: every node.",
    cancel="Remove the window, or end it early. Of several, --start names one.",
    force="Make the window even if jobs that run now may still run then.",
)
def maintenance(
    site: str = ".",
    start: str | None = None,
    duration: str | None = None,
    hosts: str | None = None,
    cancel: bool = False,
    force: bool = False,
    json: bool = False,
) -> None:
    """Reserve a window that no job runs into. Without flags, list the windows."""
    from motley.maintenance.windows import Windows

    if cancel and (duration or hosts or force):
        raise BadInput("--cancel takes no other flag than --start")
    if not cancel and (start or duration or hosts or force) and not (start and duration):
        raise BadInput('a window needs --start and --duration, like --start "monday 08:00" --duration 4h')
    begin = parse_flag("start", parse_start, " ".join(start.split())) if start and start != "now" else None
    seconds = _seconds("duration", duration) if duration else 0
    if seconds > LONGEST_WINDOW_DAYS * 86400:
        raise BadInput(f"--duration: give at most {LONGEST_WINDOW_DAYS} days")
    loaded = open_site(site)
    chosen, windows = loaded.select(hosts) if hosts else None, Windows(loaded, say)
    if duration:
        report = windows.open(begin, math.ceil(seconds / 60), chosen, force)
    else:
        report = windows.cancel(begin) if cancel else windows.report()
    finish(report, json, daily_views.print_windows)


@command(
    hosts="Only the runs that changed one of these hosts. Default: all.",
    last="How many runs to show. Default: 20.",
    full="List every change of each run.",
)
def history(
    site: str = ".", hosts: str | None = None, last: str = "20", full: bool = False, json: bool = False
) -> None:
    """Show who changed the cluster, when, from which commit, and what changed."""
    from motley.applying.history import hosts_in, read_history
    from motley.engine.evaluate import Evaluator
    from motley.runs import require_real

    count, loaded = whole_number("last", last, 1, 999_999), open_site(site)
    # A host that has left the site still has a history.
    words = parse_flag("hosts", Hostlist.parse, hosts) if hosts else ()
    names = {name for word in words for name in _members(loaded, word)}
    require_real(loaded)
    entries = read_history(loaded, Evaluator(loaded).connect)
    if (strangers := names - loaded.hosts.keys()) and (strangers := strangers - hosts_in(entries)):
        raise BadInput(f"--hosts: neither the site nor its history has {brief(strangers)}")
    if names:
        entries = [replace(each, changes=own) for each in entries if (own := each.on(names))]
    report = {"ok": True, "runs": [*map(asdict, entries[-count:])]}
    finish(report, json, lambda _: daily_views.print_history(report, full))


def _members(site: Site, name: str) -> list[str]:
    return list(group.hosts) if (group := site.description.groups.get(name)) else [name]


@command(host="The host. Required.", force="Take the console from a session that has it.")
def console(site: str = ".", host: str | None = None, force: bool = False) -> None:
    """Open a machine's serial console, through its BMC."""
    from motley.provisioning.console import open_console

    loaded = load_site(site_file(site), is_sketch=True)
    open_console(loaded, _one(loaded, host), force, say)


@command(
    job="A job's id: why it waits and what would start it, or why it failed.",
    host="A host: why it is out of service, and what has happened there.",
    since="With --host: how far to look back, like 7d. Default: 1d.",
)
def why(
    site: str = ".",
    job: str | None = None,
    host: str | None = None,
    since: str | None = None,
    json: bool = False,
) -> None:
    """Say why a job waits or has failed, or why a host is out."""
    from motley.diagnosis.host import why_host
    from motley.diagnosis.job import why_job

    if bool(job) == bool(host) or (job and since):
        raise BadInput("give either --job ID, or --host NAME with an optional --since")
    seconds, loaded = _seconds("since", since or "1d"), open_site(site)
    if job:
        report = why_job(loaded, job.strip())
        for each in report["remedies"]:
            # Typed as it stands, it must reach this cluster and not that of the current folder.
            if site != "." and each["command"].startswith("motley "):
                each["command"] += f" --site {shlex.quote(site)}"
        finish(report, json, daily_views.print_job)
    else:
        finish(why_host(loaded, _one(loaded, host), seconds), json, daily_views.print_host)
