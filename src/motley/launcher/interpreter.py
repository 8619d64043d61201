"""In an image: starts its Python under the name of the module's command.

sys.executable then names a file that works on every node. So do a venv's links, the first lines of the
scripts that pip installs, and the job scripts that workflow tools write.
"""

from __future__ import annotations

import os

from .process import MOUNTS, become, environment, fail, folders, joined
from .venvs import active_venv


def run(called_as: str, commands: str, name: str, arguments: list[str]) -> None:
    variables = environment()
    venv, has_modules_packages = active_venv(commands, variables)
    if "MOTLEY_IMAGE_PATH" not in variables:
        path = folders(variables.get("PATH"))
        others = (MOUNTS, os.path.dirname(os.path.dirname(commands)))
        variables["MOTLEY_IMAGE_PATH"] = joined([each for each in path if not each.startswith(others)])
        own = [f"{prefix}/bin" for prefix in (venv, variables.get("PYTHONUSERBASE")) if prefix]
        variables["PATH"] = joined(own, [commands], path)
        libraries = (variables.pop("MOTLEY_LIBRARY_PATH", ""), variables.get("LD_LIBRARY_PATH"))
        variables["LD_LIBRARY_PATH"] = joined(*map(folders, libraries))
    if called_as.endswith("-exec"):
        become(name, [name, *arguments], variables)
    found = (f"{folder}/{name}" for folder in folders(variables["MOTLEY_IMAGE_PATH"]))
    if not (program := next(filter(os.path.isfile, found), "")):
        fail(f"{called_as}: the module's image has no {name}", 127)
    if name.rstrip("0123456789.") == "python":
        become(program, [called_as if _finds_its_library(program) else program, *arguments], variables)
    with open(program, "rb") as file:
        first = os.fsdecode(file.readline(256))
    python, *option = (first.startswith("#!") and first[2:].strip().split(maxsplit=1)) or [""]
    # Such as pip and torchrun. The module's own scripts run in a venv that has the module's packages.
    if os.path.basename(python).startswith("python") and _finds_its_library(python):
        folder = f"{venv}/bin" if has_modules_packages else commands
        executable = next(filter(os.path.exists, (f"{folder}/python", f"{folder}/python3")))
        become(python, [executable, *option, program, *arguments], variables)
    become(program, [name, *arguments], variables)


def _finds_its_library(python: str) -> bool:
    """Under another name, Python looks where it was compiled for. One in a venv of the image's cannot."""
    stated, real = (os.path.dirname(os.path.dirname(each)) for each in (python, os.path.realpath(python)))
    is_in_place = real in ("/usr", "/usr/local") or os.path.isdir(f"{real}/conda-meta")
    return is_in_place and not os.path.exists(f"{stated}/pyvenv.cfg")
