"""Sites without internet."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from motley.commands.common import command, finish, open_site, say
from motley.derive.repositories import bundle_folder
from motley.model.errors import BadInput
from motley.model.units import counted


@command(
    out="The bundle's folder. Default: `repositories.bundle`.",
    check="Only compare its files with their checksums.",
    serve="Check it, and serve its packages at `repositories.proxy` until interrupted.",
)
def bundle(
    site: str = ".", out: str | None = None, check: bool = False, serve: bool = False, json: bool = False
) -> None:
    """Collect all that a site takes from the internet, with checksums."""
    from motley.bundling import manifest, mirror
    from motley.bundling.bundle import make_bundle
    from motley.lab import cluster

    loaded = open_site(site)
    if not (folder := Path(out) if out else bundle_folder(loaded)):
        raise BadInput("--out is missing; name a folder, here or as `repositories.bundle`")
    if serve:
        if not (proxy := urlsplit(loaded.description.repositories.proxy or "")).hostname:
            raise BadInput("--serve listens at `repositories.proxy`; add that, with this machine's address")
        mirror.serve(folder, (proxy.hostname, proxy.port or 80), say)
        return
    if check:
        report = {"ok": True, "out": str(folder), "files": len(manifest.require_whole(folder))}
    else:
        report = make_bundle(loaded, folder, cluster.own_packages(loaded), say)
    finish(report, json, _print_bundle)


def _print_bundle(report: dict[str, Any]) -> None:
    size = f"{report['bytes'] / 2**20:,.0f} MiB" if "bytes" in report else "all whole"
    print(f"{report['out']} has {counted(report['files'], 'file')}, {size}")
    for each in report.get("left_out", ()):
        print(f"Left out: {each}")
