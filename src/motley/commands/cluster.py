"""Commands that look at a live cluster."""

from pathlib import Path

from motley.commands import views
from motley.commands.common import command, finish, open_site, say


@command(
    user="The user who runs the test jobs. Default: for each job, a user of the site who may use its nodes.",
    junit="Also write the results to this file, as JUnit XML.",
)
def verify(
    site: str = ".",
    hosts: str | None = None,
    user: str | None = None,
    junit: str | None = None,
    json: bool = False,
) -> None:
    """Prove that the cluster works, with checks on each host and real jobs."""
    from motley.checks import latest, runner

    loaded = open_site(site)
    report = runner.verify(loaded, loaded.select(hosts), user, say, junit=Path(junit) if junit else None)
    try:
        latest.remember(loaded, report, hosts)
    except OSError as error:
        say(f"These results are not kept for `report`: {error}")
    finish(report.as_json(), json, views.print_verified)


@command()
def status(site: str = ".", json: bool = False) -> None:
    """Show nodes, queue, GPUs and faults as they are now."""
    from motley.maintenance.status import read_status

    finish(read_status(open_site(site)), json, views.print_status)
