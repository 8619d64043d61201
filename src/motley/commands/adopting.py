"""Taking a cluster over, and leaving it."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path

from motley.commands.common import command, finish, open_site, print_json, program_name
from motley.grouping import by_key
from motley.model.errors import BadInput, parse_flag
from motley.model.hostlist import fold
from motley.model.systems import parse_system
from motley.model.units import parse_arch, parse_slurm_version


@command(
    conf="The slurm.conf, with its other files beside it. Required.",
    site="The folder to make the site in. Default: the current folder.",
    name="The cluster's name. Default: ClusterName, or else the folder's.",
    os="Like rocky9 or ubuntu24.04. Default: debian13.",
    arch="Of nodes whose features name none: x86_64 (the default) or aarch64.",
    slurm_version="Of a Slurm that you installed yourself, like 24.05. Default: the OS's packages.",
)
def import_slurm(
    conf: str | None = None,
    site: str = ".",
    name: str | None = None,
    os: str = "debian13",
    arch: str = "x86_64",
    slurm_version: str | None = None,
    json: bool = False,
) -> None:
    """Make a site from an existing slurm.conf."""
    from motley.importing import import_slurm as operation

    if conf is None:
        raise BadInput("--conf is missing; name the slurm.conf to read")
    version = parse_flag("slurm-version", parse_slurm_version, slurm_version) if slurm_version else None
    system, machine = parse_flag("os", parse_system, os), parse_flag("arch", parse_arch, arch)
    options = operation.Options(name, system, machine, version)
    imported = operation.import_slurm(Path(conf), Path(site), options)
    if json:
        print_json({"ok": True, **asdict(imported)})
        return
    alike = by_key(((each.file, each.note), each) for each in imported.settings if each.fate == "dropped")
    dropped = (
        f"{file}:{fold(str(each.line) for each in entries).strip('[]')}: "
        f"{', '.join(dict.fromkeys(each.key for each in entries))}: {reason}"
        for (file, reason), entries in alike.items()
    )
    print(operation.report_text(imported, "Dropped", dropped))
    fates = Counter(each.fate for each in imported.settings)
    print(
        f"Wrote {imported.files[0]}: {fates['modelled']} settings modelled, "
        f"{fates['passed']} passed through, {fates['dropped']} dropped; {imported.files[1]} lists each.\n"
        f"Store the cluster's munge key with `secret.set`, then run: {program_name()} plan --site {site}"
    )


@command(out="The folder to write to. Required.")
def eject(site: str = ".", out: str | None = None, json: bool = False) -> None:
    """Write a static inventory and a list of what Motley manages, to go on without it."""
    from motley.applying import eject as operation

    if out is None:
        raise BadInput("--out is missing; name the folder to write to")
    files = list(map(str, operation.eject(open_site(site), Path(out))))
    finish({"ok": True, "files": files}, json, f"Wrote {', '.join(files)}. No host was changed.")
