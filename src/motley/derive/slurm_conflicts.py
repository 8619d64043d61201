"""Settings that are right by themselves, and with which slurmctld does not start or runs no default job."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from motley.derive.nodes import NodeType, node_types
from motley.derive.slurm import cluster_settings, memory_rule, partition_lines, selects_linear
from motley.derive.slurm_files import brings, plugins_of
from motley.model.errors import Errors, KeyPath, Severity
from motley.model.hostlist import brief
from motley.model.site import Site
from motley.model.slurm_values import CONSUMABLES, listed, parse_minutes, parse_number, stated_value
from motley.model.units import LIVE_RECONFIGURE, OLDEST_SLURM

BUILT_IN_TRES = ("billing", "cpu", "energy", "fs/disk", "mem", "node", "pages", "vmem")
# The file beside slurm.conf that slurmctld reads for a plugin.
PLUGINS_FILES = {
    ("AcctGatherProfileType", "hdf5"): "acct_gather.conf",
    ("AcctGatherProfileType", "influxdb"): "acct_gather.conf",
    ("BurstBufferType", "lua"): "burst_buffer.lua",
    ("JobCompType", "lua"): "jobcomp.lua",
    ("NodeFeaturesPlugins", "helpers"): "helpers.conf",
}
# The key that a plugin cannot do without.
PLUGINS_KEYS = {
    ("JobCompType", "elasticsearch"): "JobCompLoc",
    ("JobCompType", "kafka"): "JobCompLoc",
    ("JobCompType", "script"): "JobCompLoc",
    ("MCSPlugin", "group"): "MCSParameters",
}


class Conflict(NamedTuple):
    # Of these, the first that the site states is named.
    keys: tuple[str, ...]
    problem: str
    hint: str


class Settings:
    """As slurmctld will read them."""

    def __init__(self, site: Site) -> None:
        self.site, self._all = site, cluster_settings(site)
        self.types = node_types(site)

    def __getitem__(self, key: str) -> str:
        return stated_value(self._all, key)

    def words(self, key: str) -> set[str]:
        return {*listed(self[key].lower())}

    def plugin(self, key: str) -> str:
        return "".join(plugins_of(self._all, key)[:1])

    def has(self, key: str, plugin: str) -> bool:
        return plugin in plugins_of(self._all, key)

    def number(self, key: str, default: int) -> int:
        return parse_number(self[key]) if self[key] else default

    @property
    def is_linear(self) -> bool:
        is_default = not self.plugin("SelectType") and self.site.slurm_version < LIVE_RECONFIGURE
        return is_default or selects_linear(self._all)

    @property
    def tres(self) -> set[str]:
        return {*BUILT_IN_TRES, *self.words("AccountingStorageTRES")}


def check_conflicts(site: Site, errors: Errors) -> None:
    settings, spellings = Settings(site), {key.lower(): key for key in site.description.slurm}
    for rule in (_preemption, _selection, _accounting, _containment, _plugins_needs, _limits):
        for keys, problem, hint in rule(settings):
            stated = [spellings[key.lower()] for key in keys if key.lower() in spellings]
            errors.add(("slurm", *stated[:1]), problem, hint)
    for stem in ("DefMemPer", "MaxMemPer"):
        if settings[f"{stem}Node"] and settings[f"{stem}CPU"]:
            at = ("slurm", spellings[f"{stem}CPU".lower()])
            errors.warn(at, f"Slurm ignores it beside {stem}Node", "keep one")
    if settings["AuthType"] == "auth/none":
        errors.warn(("slurm", spellings["authtype"]), "any user can act as root", "remove it")
    if site.controllers and not site.partitions and site.slurm_version == OLDEST_SLURM:
        errors.add(("partitions",), f"Slurm {OLDEST_SLURM} does not start without a partition", "add one")
    for name, line in partition_lines(site).items():
        _check_partition(settings, name, line, errors)
    for node_type in settings.types:
        _check_nodes(site, node_type, errors)


def _preemption(settings: Settings) -> Iterator[Conflict]:
    keys, modes = ("PreemptMode", "PreemptType"), settings.words("PreemptMode")
    action = modes - {"gang", "within", "priority", "off", "cluster"}
    if len(action) > 1:
        yield Conflict(keys, "a preempted job can have one fate only", "keep one of them")
    elif action & {"suspend", "on"} and "gang" not in modes:
        yield Conflict(keys, "only the gang scheduler resumes a suspended job", "write SUSPEND,GANG")
    elif bool(action) != bool(settings.plugin("PreemptType")):
        hint = "state both, or `policy.preemption` in their place"
        yield Conflict(keys, "PreemptType and PreemptMode need each other", hint)


def _selection(settings: Settings) -> Iterator[Conflict]:
    keys, words = ("SelectTypeParameters", "SelectType"), settings.words("SelectTypeParameters")
    consumed = words.intersection((*CONSUMABLES, "cr_memory"))
    if settings.is_linear:
        if consumed - {"cr_memory"}:
            hint = "use CR_Memory, or another SelectType"
            yield Conflict(keys, "select/linear gives jobs whole nodes", hint)
        if settings["MaxNodeCount"]:
            yield Conflict(("MaxNodeCount",), "dynamic nodes need select/cons_tres", "remove one of them")
    elif words and (len(consumed) != 1 or "cr_memory" in consumed):
        yield Conflict(keys, "it must name one thing that jobs consume", "give one like CR_Core_Memory")
    if settings.words("GresTypes") & {"shard", "mps"}:
        if "gpu" not in settings.words("GresTypes"):
            problem = "shard and mps are parts of a GPU, and there is none"
            yield Conflict(("GresTypes",), problem, "add `gpus`")
        elif settings.is_linear or settings.plugin("SelectType") == "cons_res":
            yield Conflict(("SelectType",), "shard and mps need select/cons_tres", "remove it")


def _accounting(settings: Settings) -> Iterator[Conflict]:
    hint = "give a host the role database, or remove it"
    is_multifactor = settings.plugin("PriorityType") != "basic"
    if settings.plugin("AccountingStorageType") != "slurmdbd":
        if settings.site.database_host:
            yield Conflict(("AccountingStorageType",), "a host has the role database", "remove one of them")
        elif more := sorted(settings.tres.difference(BUILT_IN_TRES)):
            yield Conflict(("AccountingStorageTRES",), f"Slurm counts {more[0]} only with slurmdbd", hint)
        is_classic = settings.words("PriorityFlags") & {"no_fair_tree", "depth_oblivious"}
        # Seen on 24.11, and on neither 22.05 nor 26.05.
        if is_classic and is_multifactor and settings.site.slurm_version == (24, 11):
            yield Conflict(("PriorityFlags",), "without slurmdbd, this fair share crashes slurmctld", hint)
    if is_multifactor and (name := _uncounted(settings, settings["PriorityWeightTRES"])):
        yield Conflict(("PriorityWeightTRES",), f"{name} is not in AccountingStorageTRES", "add it there")
    half_life = settings["PriorityDecayHalfLife"]
    if not settings.words("PriorityUsageResetPeriod") and half_life and not parse_minutes(half_life):
        hint = "add PriorityUsageResetPeriod"
        yield Conflict(("PriorityDecayHalfLife",), "usage would never be forgotten", hint)


def _uncounted(settings: Settings, weights: str) -> str:
    names = (word.partition("=")[0] for word in listed(weights))
    return next((name for name in names if name.lower() not in settings.tres), "")


def _containment(settings: Settings) -> Iterator[Conflict]:
    flags, keys = settings.words("PrologFlags"), ("PrologFlags", "ProctrackType")
    if "nohold" in flags and flags & {"contain", "x11", "runinjob"}:
        yield Conflict(keys, "NoHold cannot go with Contain, which the site needs or states", "remove NoHold")
    tracking = settings.plugin("ProctrackType")
    if "x11" in flags and tracking == "linuxproc":
        yield Conflict(keys, "X11 forwarding does not work with proctrack/linuxproc", "remove one of them")
    if settings.site.only_with_job and tracking not in ("", "cgroup"):
        yield Conflict(keys[1:], "`access.only_with_job` needs proctrack/cgroup", "remove one of them")
    words = settings.words("TaskPluginParam")
    if len(words & {"none", "cores", "sockets", "threads"}) > 1:
        yield Conflict(("TaskPluginParam",), "tasks can be bound in one way only", "keep one")
    if "oomkillstep" in words and not settings.has("TaskPlugin", "cgroup"):
        yield Conflict(("TaskPluginParam",), "OOMKillStep needs task/cgroup", "remove one of them")


def _plugins_needs(settings: Settings) -> Iterator[Conflict]:
    site, topology = settings.site, settings.plugin("TopologyPlugin")
    needs = dict(PLUGINS_FILES)
    is_derived = topology in ("", "default", "flat") or (topology == "tree" and settings.types)
    if not is_derived and not brings(site, "topology.yaml"):
        needs["TopologyPlugin", topology] = "topology.conf"
    for (key, plugin), file in needs.items():
        # One with a password cannot be in the site.
        if settings.has(key, plugin) and not brings(site, file) and plugin != "influxdb":
            hint = f"add {site.description.scheduler.conf_dir}/{file} to `files`"
            yield Conflict((key,), f"slurmctld does not start without its {file}", hint)
    for (key, plugin), needed in PLUGINS_KEYS.items():
        if settings.has(key, plugin) and not settings[needed]:
            yield Conflict((key,), f"the plugin {plugin} needs {needed}", "add that")
    if settings.has("AuthAltTypes", "jwt") and not re.search("jwt_key=|jwks=", settings["AuthAltParameters"]):
        hint = "set `access: {tokens: true}` in its place, or name your key in AuthAltParameters"
        yield Conflict(("AuthAltTypes",), "slurmctld does not start without a key for tokens", hint)
    if settings["MCSParameters"] and not settings.plugin("MCSPlugin"):
        yield Conflict(("MCSParameters",), "there is no MCSPlugin to read it", "add one, or remove it")
    routes_by_tree = settings["RoutePlugin"] == "route/topology" and site.slurm_version < LIVE_RECONFIGURE
    if routes_by_tree and topology != "tree":
        yield Conflict(("RoutePlugin",), "it needs topology/tree", "declare the switches, or remove it")
    scheduler, folders = site.description.scheduler, settings["PluginDir"]
    is_debians = scheduler.install and not scheduler.source and not scheduler.version
    if folders and is_debians and "-linux-gnu/slurm-wlm" not in folders:
        problem = f"it leaves out the plugins of the Slurm that {site.description.os} packages"
        yield Conflict(("PluginDir",), problem, "remove it, or add /usr/lib/x86_64-linux-gnu/slurm-wlm")


def _limits(settings: Settings) -> Iterator[Conflict]:
    for key in ("MaxJobCount", "FirstJobId"):
        if not settings.number(key, 1):
            yield Conflict((key,), "Slurm does not take 0", "give 1 or more")
    if settings["PriorityCalcPeriod"] and not 0 < parse_minutes(settings["PriorityCalcPeriod"]) < 2**31:
        yield Conflict(("PriorityCalcPeriod",), "Slurm takes neither 0 nor unlimited", "give a time like 5")
    if settings.number("FirstJobId", 1) > min(settings.number("MaxJobId", 0x03FF0000), 0x03FFFFFF):
        yield Conflict(("FirstJobId", "MaxJobId"), "FirstJobId is above MaxJobId", "lower it")
    nodes = len(settings.site.with_role("compute"))
    if settings.number("MaxNodeCount", nodes) < nodes:
        yield Conflict(("MaxNodeCount",), f"the site has {nodes} nodes", "raise it")
    if settings.number("SlurmSchedLogLevel", 0) and not settings["SlurmSchedLogFile"]:
        yield Conflict(("SlurmSchedLogLevel",), "there is no log to write", "add SlurmSchedLogFile")


def _check_partition(settings: Settings, name: str, line: dict[str, str], errors: Errors) -> None:
    site, at = settings.site, ("partitions", name, "slurm")
    if tres := _uncounted(settings, stated_value(line, "TRESBillingWeights")):
        hint = "add it there, which needs the role database"
        errors.add((*at, "TRESBillingWeights"), f"{tres} is not in AccountingStorageTRES", hint)
    if stated_value(line, "Topology") and not brings(site, "topology.yaml"):
        errors.add((*at, "Topology"), "it names an entry of topology.yaml", "add that file to `files`")
    if stated_value(line, "QOS") and settings.plugin("AccountingStorageType") != "slurmdbd":
        severity: Severity = "error" if site.slurm_version >= (25, 5) else "warning"
        hint = "give a host the role database"
        errors.add((*at, "QOS"), "there is no QOS without slurmdbd", hint, severity)
    members, key = {*site.partitions[name]}, "SelectTypeParameters"
    types = [node_type for node_type in settings.types if not members.isdisjoint(node_type.names)]
    if "cr_socket" in (stated_value(line, key) or settings[key]).lower():
        reserving = (
            each
            for each in types
            if each.number("CoreSpecCount") or stated_value(each.settings, "CpuSpecList")
        )
        if names := brief(node for node_type in reserving for node in node_type.names if node in members):
            problem = f"jobs get whole sockets, and so cannot have all CPUs of {names}, which reserves cores"
            path = (*at, key) if stated_value(line, key) else ("slurm", key)
            errors.warn(path, problem, "use CR_Core_Memory")
    _check_default_memory(site, name, line, types, errors)


def _units(key: str, node_type: NodeType) -> int:
    """How many times a key like DefMemPerCPU counts on a whole node."""
    return node_type.cpus if key.endswith("CPU") else 1


def _check_default_memory(
    site: Site, name: str, line: dict[str, str], types: list[NodeType], errors: Errors
) -> None:
    """Motley's own default always fits."""
    key, amount = memory_rule("Def", line, site.description.slurm)
    members = {*site.partitions[name]}
    limit_key, limit = memory_rule("Max", line, site.description.slurm)

    def room(node_type: NodeType) -> int:
        allowed = limit * _units(limit_key, node_type)
        return min(node_type.memory, allowed or node_type.memory) // _units(key, node_type)

    if not (short := [node_type for node_type in types if amount > room(node_type)]):
        return
    path: KeyPath = ("partitions", name, "slurm", key) if stated_value(line, key) else ("slurm", key)
    names = [node for node_type in short for node in node_type.names if node in members]
    # A site that states RealMemory too has chosen this; the others cannot see how much Motley keeps back.
    is_chosen = all(site.hosts[node].profile.settings.real_memory for node in names)
    shares = (node_type.memory // _units(key, node_type) for node_type in types)
    # A limit for each node may be meant to keep one job from having all of it.
    is_over_limit = limit_key[3:] == key[3:] and amount > limit
    is_useless = is_over_limit or amount > max(shares) or any(amount > each.memory for each in short)
    most = min(map(room, short))
    problem = f'in "{name}", a job that states no memory cannot have all CPUs of {brief(names)}'
    errors.add(path, problem, f"give {most} or less", "error" if is_useless and not is_chosen else "warning")


def _check_nodes(site: Site, node_type: NodeType, errors: Errors) -> None:
    profile = site.hosts[node_type.names[0]].profile
    at = profile.origins.get("slurm", ("groups", profile.group_name))
    if node_type.cpus != node_type.number("CPUs"):
        problem = f"{node_type.number('CPUs')} CPUs do not fit the layout, so Slurm counts {node_type.cpus}"
        errors.warn(at, problem, "correct `cpu`, or remove CPUs")
    if node_type.number("MemSpecLimit") >= (total := node_type.number("RealMemory") or 1):
        errors.warn(at, f"Slurm ignores a MemSpecLimit that is not below RealMemory, {total}", "lower it")
    if stated_value(node_type.settings, "Topology") and not brings(site, "topology.yaml", "topology.conf"):
        errors.add((*at, "Topology"), "it names an entry of topology.yaml", "add that file to `files`")
    managed = [name for name in node_type.names if site.hosts[name].profile.group.managed]
    if managed and node_type.lacks_gpu_files(site):
        problem = f"no line of gres.conf has the GPUs of {brief(managed)}, so `apply` stops there"
        errors.warn(at, problem, "state them in `gpus` in place of Gres, or add their lines to `gres`")
