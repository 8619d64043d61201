"""Commands against a lost host or a leaked secret."""

import shlex
import sys
from pathlib import Path

from motley.commands.common import command, confirms, is_trusted, names_in, open_site, print_json, say
from motley.model.hostlist import brief


@command(out="A folder on this machine, for a copy. Default: it stays on the hosts only.")
def backup(site: str = ".", out: str | None = None, json: bool = False) -> None:
    """Back up the queue, the database and the keys, encrypted."""
    from motley.maintenance.backup import back_up

    report = back_up(open_site(site), Path(out).expanduser() if out else None, say)
    if json:
        print_json(report)
        return
    for host, written in report["backups"].items():
        print(f"Wrote {host}:{written['path']}", *(["and", written["copy"]] if out else []))


@command(
    backup="A backup, or a folder, of which the newest of each host is taken. Default: the current folder.",
    fingerprint="Of each new host key, with commas between. Default: ask on the terminal.",
    force="Go on although jobs that started after the backup will be ended.",
)
def restore(
    site: str = ".",
    backup: str = ".",
    fingerprint: str | None = None,
    force: bool = False,
    json: bool = False,
) -> None:
    """Set up a blank controller or database host, with the queue, accounts and history of a backup."""
    from motley.maintenance import restore as operation

    report = operation.restore(
        open_site(site), Path(backup).expanduser(), lambda *seen: is_trusted(fingerprint, *seen), force, say
    )
    if json:
        print_json(report)
        return
    for part, source in report["restored"].items():
        print(f"Restored the {part} as of {source['made']}")
    for part in report["kept"]:
        print(f"Kept the {part}, which was still there")
    if report["job_usage"]:
        print(f"Added {report['job_usage']:,} records of what jobs used")
    if report["secrets"]:
        print(f"The site has its {', '.join(report['secrets'])} again")
    if not (jobs := report["jobs"]):
        return
    print(f"Job ids go on from {jobs['first_id']}, so none is used twice")
    if jobs["ended"]:
        print(f"Taken out of the queue, as they have ended: job {', '.join(jobs['ended'])}")
    if jobs["held"]:
        print(
            f"Held, as they may have run since the backup: job {', '.join(jobs['held'])}\n"
            "Their owners can `scancel` those that have, and `scontrol release` the others. To release all:\n"
            f"  scontrol release {shlex.join(jobs['held'])}"
        )


@command(
    only="munge_key, jwt_key or database_password, with commas between. Default: all that the site has.",
    yes="Agree that running jobs are suspended for a moment. Default: ask on the terminal.",
)
def rotate(site: str = ".", only: str | None = None, yes: bool = False, json: bool = False) -> None:
    """Replace the munge key, the JWT key and the database password, and lose no job."""
    from motley.maintenance.rotate import Rotation

    def agrees(what: str) -> bool:
        say(what)
        return yes or (sys.stdin.isatty() and confirms("Go on?"))

    report = Rotation(open_site(site), say).run(names_in(only), agrees)
    if json:
        print_json(report)
        return
    for name, why in report["skipped"].items():
        print(f"{name} stays: {why}")
    if report["offline"] and "munge_key" in report["rotated"]:
        print(f"{brief(report['offline'])}: offline, and given the key by the `apply` that brings them back")
    if report["rotated"]:
        print(f"Replaced {', '.join(report['rotated'])}. Commit the site's secrets.")
