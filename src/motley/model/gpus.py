"""Which device files and cores belong to a node's GPUs."""

import re
from collections.abc import Sequence

from motley.grouping import by_key
from motley.model.errors import BadValue, quoted
from motley.model.hostlist import Hostlist, in_order
from motley.model.keys.gpus import Gpu
from motley.model.values import split_words

DEVICE = re.compile(r"(/dev(?:/[\w-]+)*/)([\w-]+(?:\[[\d,-]+\])?)", re.ASCII)
FIRST_RENDER_NODE = 128


def device_files(gpus: Sequence[Gpu]) -> list[list[str]]:
    """The device files of each entry. An entry without `files` continues the numbering."""
    entries: list[list[str]] = []
    for gpu in gpus:
        is_amd = gpu.vendor == "amd"
        stem, first = ("/dev/dri/renderD", FIRST_RENDER_NODE) if is_amd else ("/dev/nvidia", 0)
        first += sum(each.count for each in gpus[: len(entries)] if (each.vendor == "amd") == is_amd)
        stated = sum(len(_parse(each)[1]) for pattern in gpu.files for each in split_words(pattern))
        if stated and stated != gpu.count:
            raise BadValue(f"{stated} device files for {gpu.count} {gpu.label}", "give one for each GPU")
        files = [file for pattern in gpu.files for file in expand_files(pattern)]
        entries.append(files or [f"{stem}{first + offset}" for offset in range(gpu.count)])
    every = [file for files in entries for file in files]
    if len(set(every)) != len(every):
        raise BadValue("two GPUs have the same device file", "state `files` for every entry, each once")
    return entries


def placed(stated: Sequence[Gpu], measured: Sequence[Gpu]) -> tuple[Gpu, ...]:
    """The stated GPUs, with the measured device files and cores if their types and counts match."""
    if any(gpu.files or gpu.cores for gpu in stated):
        return tuple(stated)
    wanted = sorted((gpu for gpu in stated for _ in range(gpu.count)), key=lambda gpu: gpu.type)
    entries = zip(measured, device_files(measured), strict=True)
    fitted = {file: gpu for gpu, files in entries for file in files}
    files = sorted(in_order(fitted), key=lambda file: fitted[file].type)
    types = [gpu.type for gpu in wanted], [fitted[file].type for file in files]
    # With one type on each side, the site may call it what it likes.
    is_renamed = len(wanted) == len(files) and all(len({*each}) == 1 for each in types)
    if types[0] != types[1] and not is_renamed:
        return tuple(stated)
    pairs = list(zip(wanted, files, strict=True))
    if any(gpu.vendor and gpu.is_nvidia != fitted[file].is_nvidia for gpu, file in pairs):
        return tuple(stated)
    alike = by_key(((gpu, fitted[file].cores, fitted[file].vendor), file) for gpu, file in pairs)
    return tuple(
        gpu.model_copy(update={"count": len(files), "files": tuple(files), "cores": cores, "vendor": vendor})
        for (gpu, cores, vendor), files in alike.items()
    )


def expand_files(patterns: str) -> list[str]:
    return [folder + name for folder, names in map(_parse, split_words(patterns)) for name in names]


def _parse(pattern: str) -> tuple[str, Hostlist]:
    if not (match := DEVICE.fullmatch(pattern)):
        raise BadValue(f"{quoted(pattern)} is not a device file", "write it like /dev/nvidia[0-3]")
    return match[1], Hostlist.parse(match[2])


def core_indices(cores: str, fitted: int) -> set[int]:
    indices = {int(index) for index in Hostlist.parse(f"[{cores}]")} if cores else set()
    if indices and max(indices) >= fitted:
        raise BadValue(f"there is no core {max(indices)}", f"use core indices 0-{fitted - 1}, not threads")
    return indices


def are_whole_sockets(cores: set[int], per_socket: int) -> bool:
    return len(cores) == len({core // per_socket for core in cores}) * per_socket
