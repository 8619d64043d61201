"""Lays the form's fields over a script's own directives, so that the job gets what the form shows.

A later #SBATCH line would not be enough: sbatch refuses --mem beside --mem-per-cpu, keeps --gpus beside
--gres, and lets #PBS and #BSUB lines win over any #SBATCH line.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from motley_portal.slurm.cluster import ARCHITECTURES
from motley_portal.submit.form import Form, slurm_memory, slurm_time
from motley_portal.submit.options import (
    GPU_COUNTS,
    Option,
    first_part_length,
    gpus_in,
    options_in,
    options_of,
    quoted,
    words_of,
)

FOREIGN = ("#PBS", "#BSUB")
# By field: the option that it sets, and the others that would change or contradict it.
OPTIONS = {
    "name": ("job-name",),
    "folder": ("chdir",),
    "partition": ("partition",),
    "account": ("account",),
    "qos": ("qos",),
    "nodes": ("nodes",),
    "tasks": ("ntasks", "ntasks-per-gpu"),
    "cores": ("cpus-per-task", "cpus-per-gpu", "mincpus"),
    "memory": ("mem", "mem-per-cpu", "mem-per-gpu"),
    "time": ("time", "time-min"),
}
NEED_GPUS = (
    "cpus-per-gpu",
    "mem-per-gpu",
    "ntasks-per-gpu",
    "gpu-bind",
    "gpu-freq",
    "gres-flags",
    "tres-bind",
)
# With these, sbatch would not print the job's number and return.
SILENCING = ("quiet", "wait")
# The field that overrides each flag, and each of PBS's resources.
FLAGS = {
    "#PBS": {"-N": "name", "-q": "partition", "-A": "account"},
    "#BSUB": {"-J": "name", "-q": "partition", "-cwd": "folder", "-n": "tasks", "-M": "memory", "-W": "time"},
}
RESOURCES = {
    "time": "walltime cput pcput",
    "memory": "mem pmem vmem pvmem",
    "tasks": "ppn mpiprocs procs ncpus mppwidth mppnppn",
    "cores": "ncpus mppdepth",
    "gpus": "gpus ngpus naccelerators accelerator",
    "gpu_type": "gpus ngpus naccelerators accelerator",
    "arch": "proc",
}


def directives(own: Sequence[str], form: Form, arch: str) -> list[str]:
    """The script's own lines without what the form replaces, and then the form's."""
    # The form is about the first part of a heterogeneous job.
    end = first_part_length(own)
    wanted = _wanted(own[:end], form, arch)
    kept = []
    for line in own[:end]:
        if line.startswith(FOREIGN):
            kept += _foreign_without(line, form)
            continue
        options = options_in(line)
        others = [each for each in options if each.name not in wanted]
        kept += [line] if others == options else [each.directive for each in others]
    return [*kept, *(Option(name, value).directive for name, value in wanted.items() if value), *own[end:]]


def _wanted(own: Sequence[str], form: Form, arch: str) -> dict[str, str]:
    """The options that replace the script's. An empty value only takes the script's away."""
    had, wanted = options_of(own), dict.fromkeys(SILENCING, "")
    for field, (name, *rivals) in OPTIONS.items():
        if value := getattr(form, field):
            read = {"memory": slurm_memory, "time": slurm_time}.get(field, str)
            wanted |= {name: read(value)} | dict.fromkeys(rivals, "")
    if form.tasks and (form.nodes or "nodes" in had):
        wanted["ntasks-per-node"] = ""
    # sbatch would take as many nodes as there are tasks.
    if (
        form.nodes
        and re.fullmatch("[0-9]{1,9}", tasks := had.get("ntasks", ""))
        and int(tasks) < int(form.nodes)
    ):
        wanted.setdefault("ntasks", "")
    if arch:
        wanted["constraint"] = _constraint(had.get("constraint", ""), arch)
    if has_gpus := form.gpus or form.gpu_type:
        wanted |= _gpus(own, had, form)
    if stated := ["cpu"] * bool(form.cores) + ["gres/gpu"] * bool(has_gpus):
        wanted["tres-per-task"] = ",".join(_items_but(had.get("tres-per-task", ""), stated))
    if form.licences:
        counts = dict(each.split(":") for each in form.licences.split(",") if each)
        more = [f"{name}:{count}" for name, count in counts.items() if int(count)]
        wanted["licenses"] = ",".join(_items_but(had.get("licenses", ""), list(counts)) + more)
    return wanted


def _constraint(own: str, arch: str) -> str:
    """Keeps the script's other features. Slurm reads from left to right, so the last term binds all."""
    any_arch = rf"\b(?:{'|'.join(ARCHITECTURES)})\b"
    if not re.search(r"\w", re.sub(any_arch, "", own)):
        return arch
    changed = re.sub(any_arch, arch, own)
    return changed if arch in changed.split("&") and "|" not in own else f"{changed}&{arch}"


def _gpus(own: Sequence[str], had: Mapping[str, str], form: Form) -> dict[str, str]:
    """Of the number and the type, the one that the form leaves empty is the script's."""
    asked = [each for each in gpus_in(had) if each.number]
    kind = form.gpu_type or next((each.type for each in asked), "")
    counts = dict[str, int]()
    for each in () if form.gpus else asked:
        counts[each.option] = counts.get(each.option, 0) + each.number
    of_pbs = re.findall(r"(?m)^#PBS.*\b(?:n?gpus|naccelerators)=([1-9][0-9]{0,5})", "\n".join(own))
    counts = counts or {"gres": int(form.gpus or next(iter(of_pbs), 1))}
    wanted = dict.fromkeys(GPU_COUNTS if any(counts.values()) else GPU_COUNTS + NEED_GPUS, "")
    wanted |= {name: f"{kind}:{count}".lstrip(":") for name, count in counts.items() if count}
    gres = _items_but(had.get("gres", ""), ["gpu", "gres/gpu", "shard", "mps", "none"])
    return wanted | {"gres": ",".join(gres + ([f"gpu:{wanted['gres']}"] if "gres" in wanted else []))}


def _items_but(items: str, names: Sequence[str]) -> list[str]:
    return [each for each in items.split(",") if each and re.split("[:=*]", each)[0] not in names]


def _foreign_without(line: str, form: Form) -> list[str]:
    prefix = next(filter(line.startswith, FOREIGN))
    words, kept, is_changed = iter(words_of(line)), list[str](), False
    for word in words:
        flag = "-cwd" if word == "-cwd" else word[:2]
        if getattr(form, FLAGS[prefix].get(flag, ""), ""):
            is_changed = bool(word[len(flag) :] or next(words, flag))
        elif (prefix, flag) == ("#PBS", "-l"):
            left = _resources_without(resources := word[2:] or next(words, ""), form)
            kept += ["-l", left] * bool(left)
            is_changed |= left != resources
        else:
            kept.append(word)
    return [" ".join([prefix, *map(quoted, kept)])] * bool(kept) if is_changed else [line]


def _resources_without(resources: str, form: Form) -> str:
    stated = {name for field, names in RESOURCES.items() if getattr(form, field) for name in names.split()}
    kept = []
    for item in resources.split(","):
        if (name := item.partition("=")[0].lower()) in ("nodes", "select"):
            if form.nodes:
                item = re.sub("=[^:]*", f"={form.nodes}", item.partition("+")[0], count=1)
            item = re.sub(r":(\w+)=[^:+]*", lambda part: "" if part[1].lower() in stated else part[0], item)
        if name not in stated:
            kept.append(item)
    return ",".join(kept)
