"""The part of `check` that looks beyond cluster.yml: at what is derived, the roles, and the other files."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import yaml

from motley.bench.files import load_benchmarks, own_files
from motley.derive.policy import check_own_keys
from motley.derive.shares import servers
from motley.derive.slurm_conflicts import check_conflicts
from motley.derive.slurm_files import slurms_files
from motley.model.errors import BadInput, Diagnostic, Errors, InvalidSite, nearest
from motley.model.site import Site
from motley.paths import ROLES
from motley.roles.variables import internal_error, internal_variables, public_variables, type_error
from motley.software.tuned import load_tuned


def linted(site: Site) -> Site:
    """Raises InvalidSite, or gives the site with further warnings."""
    check_conflicts(site, errors := Errors(site.place_of))
    check_own_keys(site, errors)
    found = (*site.warnings, *errors.diagnostics, *_variable_diagnostics(site))
    if any(each.severity == "error" for each in found):
        raise InvalidSite(found)
    if clashes := [*_file_clashes(site), *_errors_in_other_files(site)]:
        raise InvalidSite((*clashes, *found))
    return dataclasses.replace(site, warnings=found)


def _errors_in_other_files(site: Site) -> Iterator[Diagnostic]:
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
        where = *site.place_of(at), ".".join(map(str, at))
        brought = {"extras": own, "slurm": {file.path for file in slurms_files(site, host.profile)}}
        for state in evaluator.states(host.name):
            for path in own & {file.path for file in state.files} - brought.get(state.name, set()):
                problem = f"{path} is already managed by the role {state.name}"
                hint = "use that role's settings, or leave its subsystem to the site"
                clashes.append(Diagnostic(*where, problem, hint))
    return list(dict.fromkeys(clashes))


def _variable_diagnostics(site: Site) -> Iterator[Diagnostic]:
    """Of the variables in group_vars and host_vars that would have no effect, or be misread."""
    paths = sorted([*(site.folder / "group_vars").rglob("*"), *(site.folder / "host_vars").rglob("*")])
    files = [path for path in paths if path.is_file() and path.suffix in ("", ".yml", ".yaml", ".json")]
    # Ansible passes over hidden files and an editor's copies.
    files = [path for path in files if not path.name.startswith(".") and not path.name.endswith("~")]
    roles = [*ROLES.iterdir()] if files else []
    public = {name: role for role in roles for name in public_variables(role)}
    internal = {name: role for role in roles for name in internal_variables(role)}
    for file in files:
        try:
            variables = _variables(site, file)
        except yaml.YAMLError as broken:
            # One without a suffix may be a README, which Ansible reads only if a group has its name.
            if file.suffix:
                yield _syntax_error(file, broken)
            continue
        for name, line, value in variables:
            at = (str(file), line, name)
            if name in internal:
                yield Diagnostic(*at, *internal_error(internal[name], name))
            elif name in public and (error := type_error(public[name], name, value)):
                yield Diagnostic(*at, *error)
            elif name.startswith("motley_"):
                hint = "set it there, or set the role's variable"
                yield Diagnostic(*at, "comes from cluster.yml", hint, "warning")
            elif name not in public and (meant := nearest(name, public, cutoff=0.88)):
                yield Diagnostic(*at, "no role of Motley's reads this", f'did you mean "{meant}"?', "warning")


def _syntax_error(file: Path, error: yaml.YAMLError) -> Diagnostic:
    """Quotes nothing of the file, as it may hold secrets."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        hint = "check the indentation, quotes and brackets up to here"
        return Diagnostic(str(file), error.problem_mark.line + 1, "", "this is not valid YAML", hint)
    return Diagnostic(str(file), 1, "", "this is not plain UTF-8 text", "save it as UTF-8")


def _variables(site: Site, file: Path) -> list[tuple[str, int, yaml.Node]]:
    """Nothing for a file whose vault password is missing, as CI may lack it."""
    if (content := file.read_bytes()).startswith(b"$ANSIBLE_VAULT"):
        from motley.engine.secrets import SecretStore

        try:
            content = SecretStore.of(site).unseal(content, file)
        except BadInput:
            return []
    if not isinstance(root := yaml.compose(content, yaml.CSafeLoader), yaml.MappingNode):
        return []
    # Takes in what `<<` merges.
    yaml.constructor.SafeConstructor().flatten_mapping(root)
    return [(str(key.value), key.start_mark.line + 1, value) for key, value in root.value]
