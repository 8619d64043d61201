"""`discover`: hardware, then fabrics."""

from pathlib import Path
from typing import Any

from invoke.exceptions import Exit

from motley.commands import views
from motley.commands.common import command, finish, say, site_file
from motley.model.errors import BadInput, Failure
from motley.model.load import load_site


@command(
    hosts="The hosts to query, or that saved reports are of. Default: all.",
    accept="Store hosts as they are now, even where they have changed or lack a part.",
    lscpu="A file with what lscpu printed, to read in place of querying the hosts.",
    nvidia_smi="The same, of `nvidia-smi -q -x`; with commas between, also of `-L` and `topo -m`.",
    network="Read only this fabric.",
    ibnetdiscover="A file with what ibnetdiscover printed, to read in place of querying a host.",
    opareport="The same, of `opareport -o topology`.",
)
def discover(
    site: str = ".",
    hosts: str | None = None,
    accept: bool = False,
    lscpu: str | None = None,
    nvidia_smi: str | None = None,
    network: str | None = None,
    ibnetdiscover: str | None = None,
    opareport: str | None = None,
    json: bool = False,
) -> None:
    """Read the hosts' hardware and the fabrics' switches into the site."""
    from motley.discovery import fabrics, hardware

    loaded = load_site(site_file(site), is_sketch=True)
    chosen, given = loaded.select(hosts), {"infiniband": ibnetdiscover, "omnipath": opareport}
    dumps = {kind: Path(file) for kind, file in given.items() if file}
    report: dict[str, Any] = {"ok": True, "hardware": None, "fabrics": {}}
    if lscpu or nvidia_smi:
        if dumps or network or not hosts:
            raise BadInput(
                "--lscpu and --nvidia-smi need --hosts, to say whose they are, and no fabric's flag"
            )
        reports = [Path(name) for name in (nvidia_smi or "").split(",") if name]
        cpu = Path(lscpu) if lscpu else None
        report["hardware"] = hardware.from_files(loaded, chosen, cpu, reports, accept)
    elif dumps or network:
        report["fabrics"] = fabrics.discover(loaded, chosen, network, dumps, say)
    else:
        report["hardware"] = hardware.from_hosts(loaded, chosen, accept, say)
        report["ok"] = not report["hardware"]["unread"]
        try:
            if fabrics.can_scan(loaded, chosen):
                report["fabrics"] = fabrics.discover(loaded, chosen, None, {}, say)
        except Failure as failure:
            # The hardware is stored all the same: the `apply` that brings the fabric's tools needs it.
            report |= {"ok": False, "error": str(failure)}
            say(str(failure))
    finish(report, json, views.print_discovered)


@command(save="The folder for the programs' output. Default: gpu-check.")
def gpu_check(save: str = "gpu-check", json: bool = False) -> None:
    """Try discovery, the health check, the collector and a CUDA kernel on this machine's GPUs."""
    from motley.node.gpu_check import main

    if status := main(save, json):
        raise Exit(code=status)
