"""Checks each key and value that the site passes through to Slurm, one at a time."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from motley.model import slurm_keys as keys
from motley.model import slurm_values as values
from motley.model.errors import BadValue, Errors, KeyPath, Severity, nearest, quoted, suggest
from motley.model.site import Site
from motley.model.slurm_values import Words

SHAPES = {
    "licenses": (r"([^\s,;:*]+([:*]\d+)?([,;]|$))+", "matlab:10,ansys"),
    "slurmctldport": (r"[1-9]\d{0,4}(-[1-9]\d{0,4})?", "6817 or 6810-6817"),
    "bcastexclude": (r"(?i:none)|(/[^,]*,?)+", "/lib,/usr/lib"),
    **dict.fromkeys(
        ("priorityweighttres", "tresbillingweights"),
        (r"([^\s,=]+=\d*\.?\d+([eE]-?\d+)?[KMGTPkmgtp]?(,|$))+", "CPU=1,Mem=0.25G"),
    ),
}


def check(site: Site, errors: Errors) -> None:
    for path, settings, vocabulary, words in _passed(site):
        spellings = Counter(map(str.lower, settings))
        for key, value in settings.items():
            at = (*path, key)
            if key.lower() in vocabulary.own:
                errors.add(at, "Motley sets this key", f"use `{vocabulary.own[key.lower()]}`")
            elif spellings[key.lower()] > 1:
                errors.add(at, "repeated key (Slurm ignores letter case)", "keep one")
            elif (term := _known_key(site, key, vocabulary, at, errors)) and value:
                # A later release may have more words.
                with errors.catching(at, "warning" if site.slurm_version > keys.NEWEST_KNOWN else "error"):
                    _check_value(site, term, value, words)
                if vocabulary is keys.CLUSTER and key.lower() in values.PLUGINS:
                    _check_plugins(site, key, value, errors)


def _passed(site: Site) -> Iterator[tuple[KeyPath, Mapping[str, str], keys.Vocabulary, Words]]:
    description = site.description
    yield ("slurm",), description.slurm, keys.CLUSTER, values.CLUSTER_WORDS
    yield ("scheduler", "cgroup"), description.scheduler.cgroup, keys.CGROUP, {}
    yield ("accounting", "slurmdbd"), description.accounting.slurmdbd, keys.DATABASE, {}
    for name, action in description.scheduler.power_actions.items():
        yield ("scheduler", "power_actions", name), action, keys.POWER_ACTION, {}
    for name, partition in description.partitions.items():
        yield ("partitions", name, "slurm"), partition.slurm, keys.PARTITION, values.PARTITION_WORDS
    for at, line in enumerate(description.scheduler.gres):
        yield ("scheduler", "gres", at), line, keys.GRES, {}
    for path, layer in description.layers:
        yield (*path, "slurm"), layer.slurm, keys.NODE, values.NODE_WORDS
        for at, line in enumerate(layer.gres):
            yield (*path, "gres", at), line, keys.GRES, {}


def _known_key(
    site: Site, key: str, vocabulary: keys.Vocabulary, at: KeyPath, errors: Errors
) -> keys.Term | None:
    version = site.slurm_version
    if not (term := vocabulary.known.get(key.lower())):
        meant = nearest(key, vocabulary.names(version), cutoff=0.87)
        if version > keys.NEWEST_KNOWN:
            hint = f'did you mean "{meant}"?' if meant else "remove it, unless yours does"
            errors.warn(at, f"Slurm {keys.NEWEST_KNOWN} has no such key here", hint)
        else:
            hint = f'did you mean "{meant}"?' if meant else f"remove it, or Slurm {version} does not start"
            errors.add(at, f'unknown key "{key}"', hint)
    elif not term.is_in(version):
        errors.add(at, f"it {term.absence(version)}, which would not start", "remove it")
        return None
    elif version >= term.retired:
        errors.warn(at, f"Slurm {term.retired} has retired it", "remove it")
    return term


def _check_value(site: Site, term: keys.Term, value: str, words: Words) -> None:
    name = term.name.lower()
    values.check_kind(term, value)
    if name in words:
        values.check_words(words[name], value, site.slurm_version)
    if name in SHAPES and not re.fullmatch(SHAPES[name][0], value):
        raise BadValue(f"Slurm cannot read {quoted(value)}", f"write it like {SHAPES[name][1]}")
    if name in keys.REPEATABLE_KEYS and "," in value and site.slurm_version < keys.REPEATS_SCRIPTS:
        raise BadValue(f"Slurm {site.slurm_version} runs one script only", "call the others from it")


def _check_plugins(site: Site, key: str, value: str, errors: Errors) -> None:
    plugins, version, at = values.PLUGINS[key.lower()], site.slurm_version, ("slurm", key)
    names = values.plugin_names(key, value)
    if names[1:] and not plugins.is_list:
        errors.add(at, "Slurm takes one plugin here", "keep one")
    for name in names:
        offered = [term.name for term in plugins.names.values() if term.is_in(version)]
        if (term := plugins.names.get(name)) and not term.is_in(version):
            errors.add(at, f"the plugin {name} {term.absence(version)}", suggest(name, offered))
        elif not term:
            scheduler = site.description.scheduler
            may_be_own = not scheduler.install or scheduler.source or site.slurm_setting("PluginDir")
            severity: Severity = "warning" if may_be_own or version > keys.NEWEST_KNOWN else "error"
            hint = suggest(name, offered)
            if not may_be_own and not nearest(name, offered):
                hint += "; for a plugin of your own, state `PluginDir`"
            errors.add(at, f"Slurm {version} comes with no plugin {quoted(name)} here", hint, severity)
