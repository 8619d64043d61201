"""Makes a site from a slurm.conf and the files beside it."""

import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from motley.applying.lint import linted
from motley.derive.placement import mixed_partitions
from motley.derive.slurm import cluster_settings
from motley.importing import settings
from motley.importing.addresses import read_reach
from motley.importing.conversion import UNUSED, Conversion, Fate, Keys, Record, is_secret
from motley.importing.gres import read_gres
from motley.importing.groups import NETWORK, Grouping
from motley.importing.nodes import Node, read_nodes
from motley.importing.partitions import read_node_sets, read_partitions
from motley.importing.release import earliest_release, read_release
from motley.importing.side_files import carry_programs, carry_side_files, name_the_rest
from motley.importing.site_text import site_text
from motley.importing.switches import read_topology
from motley.init import SCHEMA_FILE, cluster_name, schema_text
from motley.model.description import FORMAT, PLUGIN
from motley.model.errors import BadInput, InvalidSite
from motley.model.hostlist import brief
from motley.model.keys.slurm import Scheduler
from motley.model.load import load_site
from motley.model.site import SITE_FILE, Site
from motley.model.slurm_conf import Line, Setting
from motley.model.slurm_keys import REPEATABLE_KEYS, REPEATS_SCRIPTS
from motley.model.systems import RELEASES, System
from motley.model.units import Arch, SlurmVersion

REPORT_FILE = "import-report.txt"
RECORDS = ("nodename", "downnodes", "nodeset", "partitionname", "poweraction", "frontendname")
REPEATED = {"slurmctldhost": "controllers", "prolog": "scripts", "epilog": "scripts"}
LEFT_TO_THE_SITE = {"managed": False}
# The lines that a later one does not replace: records, controllers and scripts.
Lists = dict[str, list[Line]]


@dataclass(frozen=True)
class Options:
    name: str | None
    system: System
    arch: Arch
    version: SlurmVersion | None


@dataclass(frozen=True)
class Entry:
    file: str
    line: int
    key: str
    value: str
    fate: Fate
    note: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.key}={self.value}: {self.fate}: {self.note}"


@dataclass(frozen=True)
class Imported:
    files: list[str]
    settings: list[Entry]
    # The settings of Motley's slurm.conf that the old one lacked.
    added: dict[str, str]
    # The host paths of the files that were copied into the site unchanged.
    carried: list[str]
    questions: list[str]


def import_slurm(conf: Path, folder: Path, options: Options) -> Imported:
    """Writes nothing unless the whole site passes `check`."""
    _refuse_existing(folder, [SITE_FILE])
    conf = conf / "slurm.conf" if conf.is_dir() else conf
    if not (version := options.version or RELEASES[options.system].slurm):
        raise BadInput(f"{options.system} packages no Slurm; give --slurm-version")
    conversion = Conversion(conf.parent, version)
    earliest, need = earliest_release(lines := conversion.read(conf), conf.parent)
    if earliest > version and options.version:
        raise BadInput(f"{conf}: {need} came with Slurm {earliest}; correct --slurm-version")
    conversion.version = max(version, earliest)
    general, lists = _sorted_out(conversion, lines)
    stated = {name: setting.value for name, setting in general.items()}
    scheduler = read_release(
        conversion, general, options.system, options.version, need * (earliest > version)
    )
    nodes = read_nodes(conversion, lists["records"], options.arch)
    if not nodes and "maxnodecount" not in general:
        raise BadInput(f"{conf}: there is no NodeName line, and no MaxNodeCount; give the whole slurm.conf")
    _ask_about_nodes(conversion, nodes, options)
    data = _heading(conversion, general, folder, options) | _hosts(
        conversion, conf, general, lists, nodes, scheduler
    )
    data |= {
        "scheduler": scheduler | _scheduler(conversion, general, lists),
        "policy": {},
        "files": conversion.carried,
    }
    carry_side_files(conversion)
    carry_programs(conversion, general)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        # The drafts need this to pass `check` without any node.
        data["slurm"] = {"MaxNodeCount": stated["maxnodecount"]} if "maxnodecount" in stated else {}
        read_topology(conversion, general, nodes, lambda: _checked(conf, draft, data, conversion))
        _keep_slurms_ways(data, _checked(conf, draft, data, conversion))
        derived = cluster_settings(_checked(conf, draft, data, conversion))
        derived.pop("MaxNodeCount", None)
        data["slurm"] = settings.read_general(conversion, general, derived)
        name_the_rest(conversion, conf)
        site = _checked(conf, draft, data, conversion, lint=True)
        entries = [_entry(conversion, setting) for setting in conversion.settings]
        added = {key: value for key, value in cluster_settings(site).items() if _is_new(key, value, stated)}
        files = [SITE_FILE, REPORT_FILE, SCHEMA_FILE, *conversion.files]
        carried = [each["path"] for each in conversion.carried]
        imported = Imported(
            [str(folder / name) for name in files], entries, added, carried, conversion.questions
        )
        (draft / REPORT_FILE).write_text(
            report_text(imported, "Every setting", map(str, entries)), encoding="utf-8"
        )
        (draft / SCHEMA_FILE).write_text(schema_text())
        _refuse_existing(folder, files)
        for name in reversed(files):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(draft / name, folder / name)
    return imported


def report_text(imported: Imported, title: str, lines: Iterable[str]) -> str:
    parts = {
        "To confirm before `apply`": imported.questions,
        "Motley adds to slurm.conf": [f"{key}={value}" for key, value in imported.added.items()],
        "Carried over in `files`": imported.carried,
        title: list(lines),
    }
    return "\n".join(
        "".join([f"{title}:\n", *(f"  {line}\n" for line in lines)])
        for title, lines in parts.items()
        if lines
    )


def _refuse_existing(folder: Path, names: list[str]) -> None:
    if taken := [folder / name for name in names if os.path.lexists(folder / name)]:
        raise BadInput(f"{taken[0]} exists already; name another folder with --site")


def _sorted_out(conversion: Conversion, lines: list[Line]) -> tuple[Record, Lists]:
    """Of two values for one key, Slurm takes the later."""
    general: Record = {}
    lists: Lists = defaultdict(list)
    for line in lines:
        for index, setting in enumerate(line):
            if setting.name == "frontendname":
                conversion.drop("Motley has no front-end nodes", *line[index:])
            if setting.name in RECORDS:
                lists["records"].append(line[index:])
                break
            earlier, repeats = general.get(setting.name), conversion.version >= REPEATS_SCRIPTS
            if setting.name == "slurmctldhost" or (setting.name in REPEATED and repeats):
                lists[REPEATED[setting.name]].append([setting])
            elif earlier and repeats and setting.name in REPEATABLE_KEYS:
                conversion.fates |= dict.fromkeys((earlier, setting), ("passed", "slurm"))
                general[setting.name] = replace(setting, value=f"{earlier.value},{setting.value}")
            else:
                conversion.drop(f"line {setting.line} of {setting.file.name} replaces it", earlier)
                general[setting.name] = setting
    lists["scripts"] += [[general.pop(name)] for name in REPEATED if name in general]
    settings.modernise(conversion, general)
    return general, lists


def _heading(conversion: Conversion, general: Record, folder: Path, options: Options) -> Keys:
    setting = general.pop("clustername", None)
    if options.name and setting and setting.value.lower() != options.name.lower():
        conversion.drop("--name replaces it", setting)
    conversion.model("name", setting)
    try:
        name = cluster_name(folder, options.name or (setting.value if setting else None))
    except BadInput:
        if options.name or not setting:
            raise
        raise setting.refusal("Motley cannot take this name", "give another with --name") from None
    if not setting and not options.name:
        conversion.to_confirm(f"There is no ClusterName, so it is called {name}.")
    return {"plugin": PLUGIN, "format": FORMAT, "name": name, "os": options.system}


def _hosts(
    conversion: Conversion, conf: Path, general: Record, lists: Lists, nodes: dict[str, Node], scheduler: Keys
) -> Keys:
    """Adds to `scheduler` what the nodes and partitions need there."""
    reach = read_reach(conversion, [line[0] for line in lists["controllers"]], general, nodes)
    gres = conversion.beside("gres.conf", f"{conf.stem}_gres.conf")
    for_all = read_gres(conversion, gres, nodes, "maxnodecount" in general)
    sets = read_node_sets(conversion, lists["records"], nodes)
    offers = read_partitions(conversion, lists["records"], nodes, sets)
    scheduler |= {"gres": for_all} if for_all else {}
    scheduler |= {"controller_addresses": reach.controller_addresses} if reach.controller_addresses else {}
    if not any("default" in offer.keys for offer in offers.values()):
        scheduler["default_partition"] = False
    grouping = Grouping(nodes, reach)
    return {
        "names": LEFT_TO_THE_SITE | ({"domain": reach.domain} if reach.domain else {}),
        "time": LEFT_TO_THE_SITE,
        "health": LEFT_TO_THE_SITE,
        "networks": {NETWORK: {"subnet": str(reach.subnet)}} if reach.addresses else {},
        "groups": grouping.groups,
        "overrides": grouping.overrides,
        "node_sets": sets,
        "partitions": {name: grouping.partition(offer) for name, offer in offers.items()},
    }


def _scheduler(conversion: Conversion, general: Record, lists: Lists) -> Keys:
    keys = settings.read_scheduler(
        conversion, general, [line[0] for line in lists["scripts"]], lists["records"]
    )
    if lists["controllers"][1:] or "backupcontroller" in {each.name for each in conversion.settings}:
        keys.setdefault("state_dir", Scheduler().state_dir)
        conversion.to_confirm(f"Every controller must mount {keys['state_dir']} from one share.")
    if cgroup := settings.read_cgroup(conversion, general):
        keys["cgroup"] = cgroup
    return keys | settings.read_submit_filter(conversion, general)


def _keep_slurms_ways(data: Keys, site: Site) -> None:
    """Turns off what Motley would add to the scheduling."""
    if mixed_partitions(site):
        data["scheduler"]["one_architecture"] = False
    if "SchedulerParameters" in cluster_settings(site):
        data["policy"] = {"backfill": {"window": "1d"}}


def _ask_about_nodes(conversion: Conversion, nodes: dict[str, Node], options: Options) -> None:
    others = [name for name, node in nodes.items() if node.keys["arch"] != options.arch]
    but = f", except {brief(others)}, whose features say otherwise" if others else ""
    conversion.to_confirm(f"The nodes are taken to be {options.arch}{but}: see `arch`.")
    conversion.to_confirm(
        "slurm.conf names no login nodes, so users may log in to the controller: "
        "move the role `login` to the hosts where they do."
    )
    if names := [name for name, node in nodes.items() if "realmemory" not in node.line]:
        conversion.to_confirm(f"Without RealMemory, Slurm gives {brief(names)} 1 MiB, and so does the site.")
    if names := [name for name, node in nodes.items() if "managed" in node.keys]:
        conversion.to_confirm(f"{brief(names)} may not exist (CLOUD or FUTURE), so they are not managed.")


def _checked(conf: Path, draft: Path, data: Keys, conversion: Conversion, lint: bool = False) -> Site:
    shutil.rmtree(draft)
    described = f"# yaml-language-server: $schema={SCHEMA_FILE}\n{site_text(data)}"
    for name, text in (conversion.files | {SITE_FILE: described}).items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_text(text, encoding="utf-8")
    try:
        site = load_site(draft / SITE_FILE)
        return linted(site) if lint else site
    except InvalidSite as invalid:
        errors = [each for each in invalid.diagnostics if each.severity == "error"]
        listed = "".join(f"\n  {each.key}: {each.problem}; {each.hint}" for each in errors)
        beside = f"\nThe import takes `files` from {conf.parent.absolute()}." * ("`files`" in listed)
        raise BadInput(f"{conf}: the site made from it would not pass `check`:{listed}{beside}") from None


def _entry(conversion: Conversion, setting: Setting) -> Entry:
    value = "(hidden)" if is_secret(setting) else setting.value
    file = os.path.relpath(setting.file, conversion.folder)
    return Entry(file, setting.line, setting.key, value, *conversion.fates.get(setting, UNUSED))


def _is_new(key: str, value: str, stated: dict[str, str]) -> bool:
    is_own = key in ("ClusterName", "AuthType", "SchedulerType")
    return not is_own and not {*value.split(",")} <= {*stated.get(key.lower(), "").split(",")}
