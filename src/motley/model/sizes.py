"""Bounds the work that a file can ask for. Hostlists are counted here before any is expanded."""

from collections.abc import Iterator, Mapping

from motley.model.description import Description
from motley.model.errors import Errors, InvalidSite, KeyPath
from motley.model.hostlist import MAX_HOSTS, Hostlist, TooManyHosts
from motley.model.keys.section import Section

# For a file of many entries that each name the whole cluster.
MAX_MENTIONS = 20 * MAX_HOSTS


def hostlists_in(value: object, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Hostlist]]:
    """Finds hostlists at any depth, so that a new key is counted too."""
    if isinstance(value, Hostlist):
        yield path, value
    elif isinstance(value, Section):
        yield from hostlists_in({key: getattr(value, key) for key in value.model_fields_set}, path)
    elif isinstance(value, dict | tuple):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from hostlists_in(inner, (*path, key))


def refuse_oversize(description: Description, overrides: Mapping[str, Hostlist], errors: Errors) -> None:
    """Raises InvalidSite."""

    def refuse(path: KeyPath, problem: str, hint: str) -> None:
        errors.add(path, problem, hint)
        raise InvalidSite(errors.diagnostics)

    sizes = {name: len(group.hosts) for name, group in description.groups.items()}
    if (total := sum(sizes.values())) > MAX_HOSTS:
        error = TooManyHosts()
        refuse(("groups",), error.problem, error.hint)
    mentions = sum(sizes[name] * len(group.interfaces) for name, group in description.groups.items())
    for partition in description.partitions.values():
        mentions += sum(sizes.get(name, 0) for name in partition.groups) or (0 if partition.hosts else total)
    surplus = 0
    keys = ((("overrides", key), hostlist) for key, hostlist in overrides.items())
    for path, hostlist in (*hostlists_in(description), *keys):
        mentions += len(hostlist) + sum(sizes.get(term, 0) for term in hostlist.terms)
        surplus += max(len(hostlist) - total, 0)
        if surplus > MAX_HOSTS:
            problem = f"the hostlists up to here name over {MAX_HOSTS:,} hosts that are in no group"
            refuse(path, problem, "check the ranges")
    if mentions > MAX_MENTIONS:
        refuse((), f"the hostlists name over {MAX_MENTIONS:,} hosts in all", "use fewer")
