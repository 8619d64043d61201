"""Takes away the modules that the site no longer lists. Their builds stay until they are pruned."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from motley.model.catalogue import EARLIER
from motley.model.errors import Failure
from motley.model.site import Site
from motley.software.builders import Builders, Contents
from motley.software.modules import default_file, tree_files
from motley.software.recipes import jobs_of, software_of
from motley.software.texts import all_examples
from motley.software.users import in_queue, in_words, loading


@dataclass(frozen=True)
class Withdrawal:
    modules: list[str]
    # The files to remove, by their paths in the tree.
    files: list[str]
    # Why each of the others stays.
    kept: dict[str, str]


def listed_files(site: Site) -> Collection[str]:
    """What the tree has once all is built."""
    everything = [(job.module, str(job.arch)) for job in jobs_of(site)]
    return tree_files(software_of(site), everything, {}, site.folder).keys()


def withdrawal(site: Site, contents: Contents, builders: Builders, obstacle: str = "") -> Withdrawal:
    """With an obstacle, all stay for that reason."""
    files = listed_files(site)
    names = {re.split(r"/|\.lua$", path)[1] for path in files if path.startswith("modules/")}
    unlisted = [module for module in contents.modules if f"modules/{module}.lua" not in files]
    kept = {
        module: why for module in unlisted if (why := obstacle or _why_kept(site, module, contents, names))
    }
    defaults = {*contents.defaults.values()}
    if patterns := {each: loading(each, each in defaults) for each in unlisted if each not in kept}:
        try:
            users = in_queue(site, builders.connect, patterns)
            kept |= {module: in_words(each) for module, each in users.items() if each}
        except Failure as failure:
            kept |= dict.fromkeys(patterns, f"jobs may need it, and the queue cannot be read: {failure}")
    for module in (needing := [*kept]):
        for other in re.findall(r'depends_on\("(.*?)"\)', contents.modules[module]):
            if other in unlisted and other not in kept:
                kept[other] = f"{module} needs it"
                needing.append(other)
    gone = [module for module in unlisted if module not in kept]
    paths = [f"modules/{module}.lua" for module in gone]
    paths += [default_file(module) for module in gone if module in defaults]
    paths += [] if obstacle else sorted(all_examples() - {*files})
    return Withdrawal(gone, paths, kept)


def _why_kept(site: Site, module: str, contents: Contents, listed_names: set[str]) -> str:
    name = module.partition("/")[0]
    if name not in listed_names:
        return ""
    if contents.defaults.get(name) == module:
        return "it is the default until another version is built for all of its architectures"
    stated = software_of(site).applications.get(name, ())
    if module in EARLIER and not (stated and all(each.version for each in stated)):
        return "it was the catalogue's version; to drop it, state the `version` that you want"
    return ""
