"""The other files beside slurm.conf, which go into the site as they are."""

import glob
import re
from pathlib import Path, PurePosixPath

from motley.derive.slurm_files import SIDE_FILES, SPANK_FOLDER
from motley.importing.conversion import CREDENTIALS, Conversion, Record, words
from motley.model.keys.slurm import Scheduler
from motley.model.permissions import is_private
from motley.model.slurm_conf import DEEPEST, find_beside, read_text

CONF_DIR = Scheduler().conf_dir
INCLUDE = re.compile(r"(?im)^[ \t]*include[ \t]+([^\s#*?\[]+)[ \t]*(?:#.*)?$")
PASSWORD = re.compile(r"(?im)^[^#\n]*(pass(word|wd)?|token|secret)\w*[ \t]*[=:][ \t]*\S")
SLURMS_SUFFIXES = (".conf", ".jwks", ".key", ".lua", ".sh", ".yaml")
MOST_NAMED = 12


def carry(conversion: Conversion, name: str, mode: str = "0644") -> None:
    """Copies a file from beside slurm.conf into the site, which puts it in the same place on the hosts."""
    file = conversion.folder / name
    text = _with_includes(file, 0) if name.endswith(".conf") else read_text(file)
    if is_private(file) or PASSWORD.search(text) or CREDENTIALS.search(text):
        conversion.to_confirm(
            f"{name} may hold a password, so it is not in the site: a new host needs a copy from you."
        )
    elif f"files/{name}" not in conversion.files:
        conversion.files[f"files/{name}"] = text
        usual = {"path": f"{CONF_DIR}/{name}", "source": f"files/{name}"}
        conversion.carried.append(usual | ({} if mode == "0644" else {"mode": mode}))


def _with_includes(file: Path, depth: int) -> str:
    def included(match: re.Match[str]) -> str:
        found = depth < DEEPEST and find_beside(Path(match[1]), file.parent)
        return _with_includes(found, depth + 1).rstrip("\n") if found and found != file else match[0]

    return INCLUDE.sub(included, read_text(file))


def carry_side_files(conversion: Conversion) -> None:
    spank = sorted(f"{SPANK_FOLDER}/{file.name}" for file in conversion.folder.glob(f"{SPANK_FOLDER}/*.conf"))
    for name in (*SIDE_FILES, *spank):
        # switches.py reads topology.conf.
        if name != "topology.conf" and (conversion.folder / name).is_file():
            carry(conversion, name)


def carry_programs(conversion: Conversion, general: Record) -> None:
    """The scripts that slurm.conf names in its own folder."""
    for path in (PurePosixPath(word) for setting in general.values() for word in words(setting)):
        if path.is_relative_to(CONF_DIR) and ".." not in path.parts:
            # A prolog or epilog may be a pattern.
            for name in sorted(glob.glob(str(path.relative_to(CONF_DIR)), root_dir=conversion.folder)):
                if is_script(conversion.folder / name):
                    carry(conversion, name, "0755")


def is_script(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(2) == b"#!"


def name_the_rest(conversion: Conversion, conf: Path) -> None:
    read = {conf.name, "cgroup.conf", "gres.conf", *SIDE_FILES}
    read |= {setting.file.name for setting in conversion.settings}
    read |= {PurePosixPath(name).name for name in conversion.files}
    names = sorted(
        file.name for file in conversion.folder.iterdir() if file.suffix in SLURMS_SUFFIXES and file.is_file()
    )
    if rest := [name for name in names if name not in read]:
        shown = ", ".join(rest[:MOST_NAMED]) + " and more" * bool(rest[MOST_NAMED:])
        conversion.to_confirm(
            f"The site does not have {shown}. The hosts keep their copies, and a new host gets none."
        )
