"""Makes a site from a slurm.conf and the files beside it."""

import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from motley.derive.slurm import cluster_settings
from motley.importing import settings
from motley.importing.addresses import read_reach
from motley.importing.gres import read_gres
from motley.importing.groups import NETWORK, Grouping
from motley.importing.ledger import UNUSED, Fate, Keys, Ledger, Record, is_secret, words
from motley.importing.nodes import Node, read_nodes
from motley.importing.partitions import read_node_sets, read_partitions
from motley.importing.site_text import site_text
from motley.importing.switches import read_switches
from motley.model.description import FORMAT, PLUGIN, Scheduler
from motley.model.hostlist import brief
from motley.model.load import load_site
from motley.model.mistakes import BadInput, InvalidSite
from motley.model.site import SITE_FILE, Site
from motley.model.systems import RELEASES, System
from motley.model.units import Arch, SlurmVersion
from motley.operations.examine import examined
from motley.operations.init import SCHEMA_FILE, cluster_name, schema_text
from motley.readers.slurm_conf import Line, Setting, read_text

REPORT_FILE = "import-report.txt"
RECORDS = ("nodename", "downnodes", "nodeset", "partitionname", "frontendname")
REPEATED = {"slurmctldhost": "controllers", "prolog": "scripts", "epilog": "scripts"}
LEFT_TO_THE_SITE = {"managed": False}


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
    # What Motley's slurm.conf has, and the old one had not.
    added: dict[str, str]
    questions: list[str]


def import_slurm(conf: Path, folder: Path, options: Options) -> Imported:
    """Writes nothing unless the whole site passes `check`."""
    _refuse_existing(folder, [SITE_FILE])
    conf = conf / "slurm.conf" if conf.is_dir() else conf
    if not (version := options.version or RELEASES[options.system].slurm):
        raise BadInput(f"{options.system} packages no Slurm; give --slurm-version")
    ledger = Ledger(conf.parent, version)
    general, lists = _sorted_out(ledger, ledger.read(conf))
    stated = {name: setting.value for name, setting in general.items()}
    nodes = read_nodes(ledger, lists["records"], options.arch)
    if not nodes:
        cure = "Motley needs the nodes stated: add the line that `slurmd -C` prints for each"
        raise BadInput(f"{conf}: there is no NodeName line, as with dynamic nodes; {cure}")
    sets = read_node_sets(ledger, lists["records"], nodes)
    gres = _beside(ledger, "gres.conf", f"{conf.stem}_gres.conf")
    data = _heading(ledger, general, folder, options) | _hosts(ledger, general, lists, nodes, sets, gres)
    data["scheduler"] = _scheduler(ledger, general, lists, options)
    data |= _topology(ledger, general, nodes)
    _ask_about_nodes(ledger, nodes, options)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        derived = cluster_settings(_checked(conf, draft, data, ledger))
        data["slurm"] = settings.read_general(ledger, general, derived, sets)
        site = _checked(conf, draft, data, ledger)
        entries = [_entry(ledger, setting) for setting in ledger.settings]
        added = {key: value for key, value in cluster_settings(site).items() if _is_new(key, value, stated)}
        files = [SITE_FILE, REPORT_FILE, SCHEMA_FILE, *ledger.files]
        imported = Imported([str(folder / name) for name in files], entries, added, ledger.questions)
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


def _sorted_out(ledger: Ledger, lines: list[Line]) -> tuple[Record, dict[str, list[Line]]]:
    """Of two values for one key, Slurm takes the later."""
    general: Record = {}
    lists: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        for index, setting in enumerate(line):
            if setting.name == "frontendname":
                ledger.drop("Motley has no front-end nodes", *line[index:])
            if setting.name in RECORDS:
                lists["records"].append(line[index:])
                break
            if setting.name in REPEATED:
                lists[REPEATED[setting.name]].append([setting])
            else:
                ledger.drop(
                    f"line {setting.line} of {setting.file.name} replaces it", general.get(setting.name)
                )
                general[setting.name] = setting
    settings.modernise(ledger, general)
    return general, lists


def _beside(ledger: Ledger, *names: str) -> list[Line] | None:
    files = (ledger.folder / name for name in names)
    return next((ledger.read(file) for file in files if file.is_file()), None)


def _heading(ledger: Ledger, general: Record, folder: Path, options: Options) -> Keys:
    setting = general.pop("clustername", None)
    if options.name and setting and setting.value.lower() != options.name.lower():
        ledger.drop("--name replaces it", setting)
    ledger.model("name", setting)
    try:
        name = cluster_name(folder, options.name or (setting.value if setting else None))
    except BadInput:
        if options.name or not setting:
            raise
        raise setting.refusal("Motley cannot take this name", "give another with --name") from None
    if not setting and not options.name:
        ledger.questions.append(f"There is no ClusterName, so it is called {name}.")
    return {"plugin": PLUGIN, "format": FORMAT, "name": name, "os": options.system}


def _hosts(
    ledger: Ledger,
    general: Record,
    lists: dict[str, list[Line]],
    nodes: dict[str, Node],
    sets: dict[str, set[str]],
    gres: list[Line] | None,
) -> Keys:
    reach = read_reach(ledger, [line[0] for line in lists["controllers"]], general, nodes)
    offers = read_partitions(ledger, lists["records"], nodes, sets)
    read_gres(ledger, gres, nodes)
    grouping = Grouping(nodes, reach)
    return {
        "names": LEFT_TO_THE_SITE | ({"domain": reach.domain} if reach.domain else {}),
        "time": LEFT_TO_THE_SITE,
        "health": LEFT_TO_THE_SITE,
        "networks": {NETWORK: {"subnet": str(reach.subnet)}} if reach.addresses else {},
        "groups": grouping.groups,
        "overrides": grouping.overrides,
        "partitions": {name: grouping.partition(offer) for name, offer in offers.items()},
    }


def _scheduler(ledger: Ledger, general: Record, lists: dict[str, list[Line]], options: Options) -> Keys:
    keys: Keys = {"install": False, "version": str(options.version)} if options.version else {}
    keys |= settings.read_scheduler(ledger, general, [line[0] for line in lists["scripts"]])
    if lists["controllers"][1:]:
        keys.setdefault("state_dir", Scheduler().state_dir)
        ledger.questions.append(f"Every controller must mount {keys['state_dir']} from one share.")
    if cgroup := settings.read_cgroup(ledger, _beside(ledger, "cgroup.conf"), general):
        keys["cgroup"] = cgroup
    if {"lua", "job_submit/lua"} & {*words(general.get("jobsubmitplugins"))}:
        if (ledger.folder / "job_submit.lua").is_file():
            keys["submit_filter"] = _copy(ledger, "job_submit.lua", "scripts")
        else:
            ledger.questions.append(
                "Copy job_submit.lua into the site, and name it in `scheduler.submit_filter`."
            )
    return keys


def _copy(ledger: Ledger, name: str, into: str) -> str:
    ledger.files[f"{into}/{name}"] = read_text(ledger.folder / name)
    return f"{into}/{name}"


def _topology(ledger: Ledger, general: Record, nodes: dict[str, Node]) -> Keys:
    plugin = general["topologyplugin"].value.removeprefix("topology/") if "topologyplugin" in general else ""
    lines = _beside(ledger, "topology.conf")
    stated = [setting for line in lines or () for setting in line]
    if plugin in ("", "none", "default", "flat"):
        ledger.drop("Slurm reads this file only with a TopologyPlugin", *stated)
    elif not lines:
        ledger.questions.append("There is no topology.conf beside it, so the hosts keep their own.")
    elif plugin == "tree":
        read_switches(ledger, lines, nodes)
    else:
        ledger.fates |= dict.fromkeys(stated, ("passed", "files"))
        return {
            "files": [{"path": "/etc/slurm/topology.conf", "source": _copy(ledger, "topology.conf", "files")}]
        }
    return {}


def _ask_about_nodes(ledger: Ledger, nodes: dict[str, Node], options: Options) -> None:
    slurm = f"its own Slurm {options.version} in /usr" if options.version else f"its Slurm {ledger.version}"
    ledger.questions[:0] = [
        f"Every host is taken to run {options.system} with {slurm}.",
        f"A node is taken to be {options.arch} unless a feature says otherwise: see `arch`.",
        "slurm.conf names no login nodes: add a group for them.",
    ]
    if names := [name for name, node in nodes.items() if "realmemory" not in node.line]:
        ledger.questions.append(
            f"Without RealMemory, Slurm gives {brief(names)} 1 MiB, and so does the site."
        )
    if names := [name for name, node in nodes.items() if "managed" in node.keys]:
        ledger.questions.append(f"{brief(names)} may not exist (CLOUD or FUTURE), so they are not managed.")


def _checked(conf: Path, draft: Path, data: Keys, ledger: Ledger) -> Site:
    described = f"# yaml-language-server: $schema={SCHEMA_FILE}\n{site_text(data)}"
    for name, text in (ledger.files | {SITE_FILE: described}).items():
        (draft / name).parent.mkdir(exist_ok=True)
        (draft / name).write_text(text, encoding="utf-8")
    try:
        return examined(load_site(draft / SITE_FILE))
    except InvalidSite as invalid:
        errors = (each for each in invalid.mistakes if each.severity == "error")
        told = "".join(f"\n  {each.key}: {each.problem}; {each.cure}" for each in errors)
        raise BadInput(f"{conf}: the site made from it would not pass `check`:{told}") from None


def _entry(ledger: Ledger, setting: Setting) -> Entry:
    value = "(hidden)" if is_secret(setting) else setting.value
    file = os.path.relpath(setting.file, ledger.folder)
    return Entry(file, setting.line, setting.key, value, *ledger.fates.get(setting, UNUSED))


def _is_new(key: str, value: str, stated: dict[str, str]) -> bool:
    is_own = key in ("ClusterName", "AuthType", "SchedulerType")
    return not is_own and not {*value.split(",")} <= {*stated.get(key.lower(), "").split(",")}
