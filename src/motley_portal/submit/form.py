"""The form as it was typed, and what is wrong with it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from motley_portal.errors import Refused
from motley_portal.plot.scanning import checked_pattern
from motley_portal.submit.offer import KINDS, Offer

LARGEST_SOURCE = 2**20
LONGEST_LINE = 1000
SUFFIXES = {"c": ".c", "c++": ".cpp", "fortran": ".f90"}
COUNTS = ("nodes", "tasks", "cores", "gpus")
MINUTES = {"d": 1440, "h": 60, "m": 1}


@dataclass(frozen=True)
class Form:
    """An empty field is left to the script's own #SBATCH lines, and then to Slurm."""

    name: str = ""
    kind: str = "script"
    language: str = "c"
    module: str = ""
    source: str = ""
    arguments: str = ""
    flags: str = ""
    folder: str = ""
    # A folder that is copied to make `folder`, but for what was created in the period `results`.
    inputs: str = ""
    results: str = ""
    copies_results: str = ""
    partition: str = ""
    arch: str = ""
    nodes: str = ""
    tasks: str = ""
    cores: str = ""
    memory: str = ""
    gpus: str = ""
    gpu_type: str = ""
    time: str = ""
    account: str = ""
    qos: str = ""
    licences: str = ""
    plot: str = ""

    @classmethod
    def of(cls, typed: Mapping[str, Any]) -> "Form":
        given = {each.name: str(typed[each.name]) for each in fields(cls) if typed.get(each.name) is not None}
        source = re.sub(r"\r\n?", "\n", given.get("source", "")).removeprefix("\ufeff")
        return cls(**{key: value.strip() for key, value in given.items()} | {"source": source})

    @property
    def compiled_language(self) -> str:
        """The chosen language, or another if this kind of program has no compiler for it."""
        compilers = KINDS[self.kind].compilers
        return self.language if self.language in compilers else next(iter(compilers), "")

    @property
    def modules(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [KINDS[self.kind].module, self.module])))


def source_text(content: bytes) -> str:
    if len(content) > LARGEST_SOURCE:
        raise Refused("The file is over 1 MiB. Upload it under Files, and name it in a script.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refused("The file is not UTF-8 text. Save it as UTF-8.") from None


def is_zero(time: str) -> bool:
    return "0" in time and not re.search("[1-9]", time)


def slurm_time(typed: str) -> str:
    # Slurm takes 0 for no limit.
    if is_zero(typed):
        raise Refused("A time limit cannot be 0. Write a time like 30m, or unlimited.")
    text = typed.lower().replace(" ", "")
    if re.fullmatch(r"([0-9]{1,4}-)?[0-9]{1,6}(:[0-9]{1,2}){1,2}|([0-9]{1,4}-)?[0-9]{1,6}|unlimited", text):
        return text
    part = r"([0-9]{1,5}(?:\.[0-9]+)?)([dhm])(?:ays?|ours?|rs?|in(?:ute)?s?)?"
    if re.fullmatch(f"(?:{part})+", text):
        return str(max(1, round(sum(float(count) * MINUTES[unit] for count, unit in re.findall(part, text)))))
    raise Refused("Write the time like 30m, 4h, 2d or 1:30:00.")


def slurm_memory(typed: str) -> str:
    if not (size := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([mgt])(?:i?b)?", typed.lower())):
        raise Refused("Write the memory with its unit, like 500M or 16G.")
    return f"{max(1, round(float(size[1]) * 1024 ** 'mgt'.index(size[2])))}M"


def architectures(form: Form, offer: Offer) -> list[str]:
    """The architectures that the job can run on."""
    built = [module.architectures for name in form.modules if (module := offer.module(name))]
    there = offer.partitions[form.partition].architectures if form.partition else offer.architectures
    return [arch for arch in there if form.arch in ("", arch) and all(arch in each for each in built)]


def errors(form: Form, offer: Offer) -> dict[str, str]:
    """The form's error messages, by field."""
    return dict(_of_single_fields(form, offer)) or dict(_of_fields_together(form, offer))


def _of_single_fields(form: Form, offer: Offer) -> Iterator[tuple[str, str]]:
    choices = {
        "kind": offer.kinds,
        "module": ["", *offer.modules],
        "partition": ["", *offer.partitions],
        "arch": ["", *offer.architectures],
        "gpu_type": ["", *offer.gpu_types],
        "account": ["", *offer.accounts],
        "qos": ["", *offer.qos],
    }
    for key, value in vars(form).items():
        if key != "source" and (len(value) > LONGEST_LINE or re.search(r"[\x00-\x1f\x7f]", value)):
            yield key, f"Give one line of up to {LONGEST_LINE} characters."
        elif key in choices and value not in choices[key]:
            yield key, f"{value} is not on offer to you."
        elif (
            key in COUNTS and value and not re.fullmatch(r"0*[1-9][0-9]{0,5}" + "|0" * (key == "gpus"), value)
        ):
            yield key, "Give a whole number from 1."
    for key, read in (("time", slurm_time), ("memory", slurm_memory), ("plot", checked_pattern)):
        try:
            getattr(form, key) and read(getattr(form, key))
        except Refused as refusal:
            yield key, str(refusal)
    for wanted in filter(None, form.licences.split(",")):
        name, _, count = wanted.partition(":")
        if not re.fullmatch("[0-9]{1,9}", count) or int(count) > offer.licences.get(name, 0):
            yield "licences", f"The cluster has {offer.licences.get(name, 0)} of {name}."
    if form.inputs and form.folder in ("", form.inputs):
        yield "folder", "Name a new folder for the copy."
    if not re.fullmatch(r"([0-9]{1,12}(\.[0-9]{1,9})?-[0-9]{1,12})?", form.results):
        yield "inputs", "The form is damaged. Load it again."
    if not form.source.strip():
        yield "source", "Type what the job is to run, or choose a file."
    elif "\0" in form.source or len(form.source.encode()) > LARGEST_SOURCE:
        yield "source", "Give text of up to 1 MiB."


def _of_fields_together(form: Form, offer: Offer) -> Iterator[tuple[str, str]]:
    if offer.architectures and not architectures(form, offer):
        where = f"in {form.partition}" if form.partition else "here"
        built = f" that {' and '.join(form.modules)} is built for" if form.modules else ""
        yield "arch", f"There is no {form.arch or 'architecture'}{' node' * bool(form.arch)} {where}{built}."
    if int(form.gpus or bool(form.gpu_type)) and form.partition:
        if not (there := offer.partitions[form.partition].gpu_types):
            yield "gpus", f"The partition {form.partition} has no GPUs."
        elif form.gpu_type not in ("", *there):
            yield "gpu_type", f"The partition {form.partition} has no {form.gpu_type} GPUs."
    if form.tasks and int(form.tasks) < int(form.nodes or 1):
        yield "tasks", f"{int(form.nodes)} nodes need at least as many tasks."
