"""On the host: where a module's Python takes the user's own packages from."""

from __future__ import annotations

import os

from .process import fail, listing, private_folder


def venv_of(python: str) -> str:
    folder = os.path.dirname(os.path.dirname(os.path.abspath(python)))
    return folder if os.path.isfile(f"{folder}/pyvenv.cfg") else ""


def active_venv(commands: str, variables: dict[str, str]) -> tuple[str, bool]:
    """The active venv if this module made it, and whether it sees the module's packages."""
    if not (venv := variables.get("VIRTUAL_ENV") and venv_of(f"{variables['VIRTUAL_ENV']}/bin/python")):
        return "", False
    with open(f"{venv}/pyvenv.cfg", errors="replace") as file:
        settings = {name.strip(): value.strip() for name, _, value in (line.partition("=") for line in file)}
    is_own = os.path.realpath(settings.get("home", "")) == os.path.realpath(commands)
    return (venv, settings.get("include-system-site-packages") == "true") if is_own else ("", False)


def choose(called_as: str, module: str, commands: str, variables: dict[str, str]) -> tuple[str, str]:
    """Returns the venv in use, if any, and the folder of `pip install --user`."""
    stated = variables.get("VIRTUAL_ENV")
    # The shell has passed over its Python, and the user would not notice.
    if stated and os.path.islink(python := f"{stated}/bin/python") and not os.path.exists(python):
        fail(f"the venv {stated} is active, but its Python is gone; `deactivate`, and make it again")
    venv = venv_of(called_as) or active_venv(commands, variables)[0]
    chosen_base = variables.get("PYTHONUSERBASE")
    for prefix in filter(None, (venv, chosen_base)):
        _require_own_architecture(prefix)
    return venv, chosen_base or os.path.expanduser(f"~/.local/motley/{module}/{os.uname().machine}")


def _require_own_architecture(prefix: str) -> None:
    host = os.uname()
    every = (f"{prefix}/lib/{version}/site-packages" for version in listing(f"{prefix}/lib"))
    foreign = [name for folder in filter(os.path.isdir, every) for name in _foreign(folder, host.machine)]
    if foreign:
        names = ", ".join(sorted(foreign)[:5]) + ", ..." * (len(foreign) > 5)
        fail(
            f"{prefix} has packages that were built for another architecture ({names}), and {host.nodename} "
            f"is {host.machine}; make another venv in a job that has `-C {host.machine}`"
        )


def _foreign(packages: str, machine: str) -> list[str]:
    """Each rank of a job would read a file for each package, so the host notes a folder that has passed."""
    found = os.stat(packages)
    try:
        note = f"{private_folder('venvs')}/{found.st_dev}-{found.st_ino}-{found.st_ctime_ns}"
    except OSError:
        note = ""
    if os.path.exists(note):
        return []
    names = (name for name in listing(packages) if name.endswith(".dist-info"))
    foreign = [name.partition("-")[0] for name in names if not _runs_on(f"{packages}/{name}/WHEEL", machine)]
    if not foreign:
        try:  # noqa: SIM105 (contextlib is slow to import)
            open(note, "w").close()
        except OSError:
            pass
    return foreign


def _runs_on(wheel: str, machine: str) -> bool:
    try:
        with open(wheel, errors="replace") as file:
            tags = [line.strip() for line in file if line.startswith("Tag:")]
    except OSError:
        return True
    return not tags or any(tag.endswith(("-any", machine)) for tag in tags)
