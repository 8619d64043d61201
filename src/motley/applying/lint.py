"""The part of `check` that looks beyond cluster.yml: at what is derived, the roles, and the other files."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import yaml

from motley.bench.files import load_benchmarks, own_files
from motley.derive.shares import servers
from motley.derive.slurm_conflicts import check_conflicts
from motley.derive.slurm_files import slurms_files
from motley.model.errors import Diagnostic, Errors, InvalidSite, nearest
from motley.model.site import Site
from motley.paths import ROLES
from motley.software.tuned import load_tuned


def linted(site: Site) -> Site:
    """Raises InvalidSite, or gives the site with further warnings."""
    check_conflicts(site, errors := Errors(str(site.file), site.line_of))
    warnings = (*site.warnings, *errors.diagnostics, *_ignored_variables(site))
    if errors.has_errors:
        raise InvalidSite(warnings)
    if clashes := [*_file_clashes(site), *_faults_beside(site)]:
        raise InvalidSite((*clashes, *warnings))
    return dataclasses.replace(site, warnings=warnings)


def _faults_beside(site: Site) -> Iterator[Diagnostic]:
    for load in (load_tuned, *([load_benchmarks] if own_files(site.folder) else [])):
        try:
            load(site.folder)
        except InvalidSite as invalid:
            yield from invalid.diagnostics


def _file_clashes(site: Site) -> list[Diagnostic]:
    samples = {
        (profile.group.roles, profile.settings.files, hosts[0].name in servers(site)): hosts[0]
        for profile, hosts in site.profiles.items()
        if profile.settings.files
    }
    if not samples:
        return []
    # Only now, as importing Ansible costs more than all the rest of `check`.
    from motley.engine.evaluate import Evaluator

    evaluator, clashes = Evaluator(site), []
    for host in samples.values():
        own, at = {file.path for file in host.profile.settings.files}, host.profile.origins["files"]
        brought = {"extras": own, "slurm": {file.path for file in slurms_files(site, host.profile)}}
        for state in evaluator.states(host.name):
            for path in own & {file.path for file in state.files} - brought.get(state.name, set()):
                problem = f"{path} is already managed by the role {state.name}"
                hint = "use that role's settings, or leave its subsystem to the site"
                clashes.append(
                    Diagnostic(str(site.file), site.line_of(at), ".".join(map(str, at)), problem, hint)
                )
    return list(dict.fromkeys(clashes))


def _ignored_variables(site: Site) -> list[Diagnostic]:
    paths = sorted(
        path for folder in ("group_vars", "host_vars") for path in (site.folder / folder).rglob("*")
    )
    files = [path for path in paths if path.is_file() and path.suffix in ("", ".yml", ".yaml", ".json")]
    known = {name for file in ROLES.glob("*/*/main.yml") for name, _ in _names(file)} if files else set()
    warnings = []
    for file in files:
        for name, line in _names(file):
            if name.startswith("motley_"):
                problem, hint = "comes from cluster.yml", "set it there, or set the role's variable"
            elif name not in known and (meant := nearest(name, known, cutoff=0.88)):
                problem, hint = "no role of Motley's reads this", f'did you mean "{meant}"?'
            else:
                continue
            warnings.append(Diagnostic(str(file), line, name, problem, hint, "warning"))
    return warnings


def _names(file: Path) -> Iterator[tuple[str, int]]:
    """Nothing for a file that is encrypted or broken: Ansible speaks up about those."""
    try:
        root = yaml.compose(file.read_bytes(), yaml.CSafeLoader)
    except yaml.YAMLError:
        return
    if isinstance(root, yaml.MappingNode):
        yield from ((str(key.value), key.start_mark.line + 1) for key, _ in root.value)
