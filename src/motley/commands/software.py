"""The software tree."""

from motley.commands import software_views
from motley.commands.common import command, finish, names_in, open_site, say, whole_number
from motley.model.errors import parse_flag
from motley.model.units import parse_arch

OLDER_SITE = "older-site: remove software, even if the tree was built from a newer copy of the site."
EARLIER_JOBS = "earlier-jobs: do not wait for the jobs that were in the queue at the withdrawal."


@command(
    only="Names, like lammps or bwa/0.7.18, with commas between. Default: all.",
    arch="One architecture. Default: all.",
    force="Build images again that are up to date, as for newer packages or a moved tag.",
    jobs="Builds at once on each builder. Default: 2.",
    allow=OLDER_SITE,
)
def build(
    site: str = ".",
    only: str | None = None,
    arch: str | None = None,
    force: bool = False,
    jobs: str = "2",
    allow: str | None = None,
    json: bool = False,
) -> None:
    """Build, check and publish the site's images and modules."""
    from motley.applying.admission import allowed_words
    from motley.software.build import SoftwareTree

    allows_older = bool(allowed_words(allow, ["older-site"]))
    at_once = whole_number("jobs", jobs, 1, 99)
    chosen = parse_flag("arch", parse_arch, arch) if arch else None
    report = SoftwareTree(open_site(site), allows_older).build(names_in(only), chosen, force, at_once, say)
    finish(report, json, software_views.print_built)


@command(
    only="Names, like tensorflow, with commas between. Default: all.",
    shipped="Renew the locks in Motley's own source, in place of a site's.",
)
def lock(site: str = ".", only: str | None = None, shipped: bool = False, json: bool = False) -> None:
    """Renew the locked versions of the PyPI and conda packages that the site's software is made of."""
    from motley.software.renewing import renew_shipped, renew_site

    names = names_in(only)
    finish(
        renew_shipped(names) if shipped else renew_site(open_site(site), names),
        json,
        software_views.print_locked,
    )


@command(dry_run="Only say what would be removed.", allow=f"{OLDER_SITE} {EARLIER_JOBS}")
def prune(site: str = ".", dry_run: bool = False, allow: str | None = None, json: bool = False) -> None:
    """Remove the builds that no module and no job uses."""
    from motley.applying.admission import allowed_words
    from motley.software import pruning

    allowed = allowed_words(allow, ["older-site", "earlier-jobs"])
    finish(pruning.prune(open_site(site), dry_run, allowed), json, software_views.print_pruned)


@command("list")
def list_software(site: str = ".", json: bool = False) -> None:
    """Show each application by architecture: built, checked, size."""
    from motley.software.build import SoftwareTree

    rows = SoftwareTree(open_site(site)).rows()
    finish({"ok": True, "builds": rows}, json, software_views.print_software)
