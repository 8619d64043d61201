"""Takes away the modules that the site no longer lists. Their builds stay until they are pruned.

Nobody can tell what a job will load. So a withdrawn module's file stays, for the jobs that were in the queue
and for no others, until those have ended.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from motley.model.catalogue import EARLIER
from motley.model.errors import Failure
from motley.model.site import Site
from motley.software.builders import Builders, Contents
from motley.software.modules import default_file, tree_files
from motley.software.recipes import jobs_of, software_of
from motley.software.texts import all_examples, printed
from motley.software.users import Queue

HIDING = "modules/.modulerc.lua"
ABOVE_ANY_JOB = 2**32
# In Lua, as far as Lmod allows it in a .modulerc.lua.
JOB = '((os.getenv("SLURM_ARRAY_JOB_ID") or os.getenv("SLURM_JOB_ID") or ""):match("^%d+$") or 1e99) + 0'


@dataclass(frozen=True)
class Withdrawal:
    # Those that users lose now.
    modules: list[str]
    # Why each of the others that the site does not list stays.
    kept: dict[str, str]
    # Of all that are withdrawn, those whose files stay. For each, the last job that may load it.
    last_jobs: dict[str, int]
    # By their paths in the tree.
    written: dict[str, str]
    removed: list[str]

    def carry_out(self, builders: Builders) -> None:
        if self.written:
            builders.on_any("files", files=self.written, unless_present={})
        if self.removed:
            builders.on_any("remove", files=self.removed, builds=[])


def listed_files(site: Site) -> Collection[str]:
    """What the tree has once all is built."""
    everything = [(job.module, str(job.arch)) for job in jobs_of(site)]
    return tree_files(software_of(site), everything, {}, site.folder).keys()


def no_withdrawal(contents: Contents, kept: dict[str, str] | None = None) -> Withdrawal:
    """Only shows the modules again that have come back."""
    return Withdrawal([], kept or {}, contents.last_jobs, *_hiding(contents, contents.last_jobs))


def withdrawal(site: Site, contents: Contents, queue: Queue, obstacle: str = "") -> Withdrawal:
    """With an obstacle, all stay for that reason."""
    files = listed_files(site)
    names = {re.split(r"/|\.lua$", path)[1] for path in files if path.startswith("modules/")}
    unlisted = [module for module in contents.live if f"modules/{module}.lua" not in files]
    if obstacle:
        return no_withdrawal(contents, dict.fromkeys(unlisted, obstacle))
    kept = {module: why for module in unlisted if (why := _why_kept(site, module, contents, names))}
    going = [module for module in unlisted if module not in kept]
    try:
        last_jobs = contents.last_jobs | {module: queue.last() for module in going}
        last_jobs = {module: last for module, last in last_jobs.items() if queue.up_to(last)}
    except Failure as failure:
        why = f"jobs may need it, and the queue cannot be read: {failure}"
        return no_withdrawal(contents, kept | dict.fromkeys(going, why))
    written, removed = _hiding(contents, last_jobs)
    for module in (*going, *contents.last_jobs):
        if module not in last_jobs:
            removed.append(f"modules/{module}.lua")
            removed += [default_file(module)] * (module in contents.defaults.values())
        elif module in going:
            guard = printed("withdrawn.lua", module=module, last_job=last_jobs[module], job=JOB)
            written[f"modules/{module}.lua"] = guard + contents.modules[module]
            # For others, an admin's own module of that name may be the default now.
            if module in contents.defaults.values():
                marking = f'module_version("{module}", "default")'
                written[default_file(module)] = f"if {JOB} <= {last_jobs[module]} then {marking} end\n"
    # An example is read when it is submitted.
    return Withdrawal(going, kept, last_jobs, written, removed + sorted(all_examples() - {*files}))


def _hiding(contents: Contents, last_jobs: Mapping[str, int]) -> tuple[dict[str, str], list[str]]:
    """The files to write and to remove, so that `module avail` leaves out just these."""
    if contents.modulerc and not contents.modulerc.startswith("-- Written by Motley."):
        return {}, []
    if last_jobs:
        return {HIDING: printed("hidden.lua", withdrawn=last_jobs, job=JOB)}, []
    return {}, [HIDING] * bool(contents.modulerc)


def oneapi_folders(texts: Iterable[str]) -> set[str]:
    """Those that these modulefiles lead to."""
    return {folder for text in texts for folder in re.findall(r"/(oneapi/[^/\"]+-\w+)/", text)}


def replacement_notes(contents: Contents, files: Mapping[str, str], queue: Queue) -> dict[str, str]:
    """For each oneAPI that these files replace, the last job that may find it through a program's rpath."""
    after = (files.get(f"modules/{module}.lua", text) for module, text in contents.modules.items())
    replaced = oneapi_folders(contents.modules.values()) - oneapi_folders(after)
    return last_job_notes(replaced, queue)


def last_job_notes(folders: Collection[str], queue: Queue) -> dict[str, str]:
    try:
        return {f"{folder}/last-job": f"{queue.last()}\n" for folder in folders}
    except Failure:
        # `software.prune` corrects it.
        return {f"{folder}/last-job": f"{ABOVE_ANY_JOB}\n" for folder in folders}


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
