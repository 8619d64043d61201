"""Which Slurm the files are for, and whether Motley may install it."""

from collections.abc import Iterator
from pathlib import Path

from motley.importing.conversion import Conversion, Keys, Record
from motley.model.keys.slurm import Scheduler
from motley.model.slurm_conf import Line
from motley.model.slurm_keys import CLUSTER_KEYS, NODE_KEYS, PARTITION_KEYS, Term
from motley.model.slurm_values import CLUSTER_WORDS, PLUGINS, listed, plugin_names
from motley.model.systems import RELEASES, System
from motley.model.units import OLDEST_SLURM, SlurmVersion

KEYS_OF_LINES = {"nodename": NODE_KEYS, "partitionname": PARTITION_KEYS}
FIRST_WITH = {
    "topology.yaml": SlurmVersion(25, 5),
    "resources.yaml": SlurmVersion(25, 5),
    "namespace.yaml": SlurmVersion(25, 11),
    "poweraction": SlurmVersion(26, 5),
}


def earliest_release(lines: list[Line], folder: Path) -> tuple[SlurmVersion, str]:
    """The earliest release that can read these files, and the setting or file that needs it."""
    needs = [(term.first, term.name) for line in lines for term in _terms(line)]
    heads = {line[0].name for line in lines}
    needs += [
        (first, name) for name, first in FIRST_WITH.items() if name in heads or (folder / name).is_file()
    ]
    return max(needs, default=(OLDEST_SLURM, ""))


def _terms(line: Line) -> Iterator[Term]:
    known = KEYS_OF_LINES.get(line[0].name, CLUSTER_KEYS)
    for setting in (setting for setting in line if setting.name in known):
        yield known[setting.name]
        if known is CLUSTER_KEYS:
            if plugins := PLUGINS.get(setting.name):
                yield from filter(None, map(plugins.names.get, plugin_names(setting.key, setting.value)))
            words = CLUSTER_WORDS.get(setting.name, {})
            yield from filter(None, map(words.get, listed(setting.value.lower())))


def read_release(
    conversion: Conversion, general: Record, system: System, stated: SlurmVersion | None, need: str
) -> Keys:
    """The keys of `scheduler` for the release. `need` names what the OS's own Slurm is too old for."""
    flaw, own = RELEASES[system].slurm_flaw, f"Every host is taken to run {system} with"
    if stated:
        reason = ""
    elif need:
        reason = f"as {need} needs that release or a later one"
    elif sign := _sign_of_own_build(general, system):
        reason = f"as {sign} is not of the packages of {system}"
    elif flaw and flaw.is_final:
        reason = f"as the one that {system} packages {flaw.effect}"
    else:
        conversion.to_confirm(f"{own} its Slurm {conversion.version}.")
        return {}
    hint = f", {reason}: correct `scheduler.version` and `scheduler.prefix`" if reason else ""
    conversion.to_confirm(f"{own} a Slurm {conversion.version} in /usr that you install{hint}.")
    conversion.to_confirm(f"The user slurm is taken to have the uid {Scheduler().uid}: see `scheduler.uid`.")
    return {"install": False, "version": str(conversion.version)}


def _sign_of_own_build(general: Record, system: System) -> str:
    if (folders := general.get("plugindir")) and "-linux-gnu/slurm-wlm" not in folders.value:
        return "its PluginDir"
    named = (
        (name, key)
        for key in general.keys() & PLUGINS.keys()
        for name in plugin_names(key, general[key].value)
    )
    missing = RELEASES[system].missing_plugins
    foreign = (
        name
        for name, key in named
        if name not in PLUGINS[key].names or f"{PLUGINS[key].prefix}/{name}" in missing
    )
    return min((f"the plugin {name}" for name in foreign), default="")
