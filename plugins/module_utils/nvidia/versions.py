"""Keeps NVIDIA's packages together: the driver on its branch, and its daemons at exactly its version."""

from __future__ import annotations

import functools
import re
import string
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..host import HostError, Run
from ..packages.apt import run_apt
from ..packages.dnf_settings import rewrite
from ..packages.manager import manager
from ..systems import uses_rpm

# NVIDIA's packages got new names with this branch.
RENAMED_IN = 580
LOCKS, PREFERENCES = Path("/etc/dnf/plugins/versionlock.list"), Path("/etc/apt/preferences")
PINNED = "*nvidia* *cuda* libnv* libxnvctrl*"
LOCKED = ("*nvidia*", "cuda-drivers*", "libnvsdm*", "nvlink5*")
MARK = "# Motley holds NVIDIA's driver to the branch"


def upstream(version: str) -> str:
    """Gives 580.95.05 for 3:580.95.05-1ubuntu1."""
    return re.sub(r"^\d+:|-.*", "", version)


@dataclass(frozen=True)
class Daemon:
    title: str
    # Matches its package in any branch and from any source.
    pattern: str
    # Its package before branch 580, and from 580 on. {branch} stands for the driver's branch.
    names: list[str]

    def installed(self, present: dict[str, str]) -> dict[str, str]:
        return {
            name: upstream(each)
            for name, each in present.items()
            if each and re.fullmatch(self.pattern, name)
        }

    def names_for(self, version: str) -> list[str]:
        branch = version.partition(".")[0]
        return [name.replace("{branch}", branch) for name in self.names[int(branch) >= RENAMED_IN :]]


class Offers:
    def __init__(self) -> None:
        self._versions = functools.lru_cache(maxsize=None)(manager().offered_versions)

    def exactly(self, names: list[str], version: str) -> str:
        """What to install for the first of these names that has the version. Empty if none has."""
        found = ((name, each) for name in names for each in self._versions(name) if upstream(each) == version)
        return next((manager().at_version(*each) for each in found), "")

    def has(self, daemons: list[Daemon], version: str) -> bool:
        return all(self.exactly(each.names_for(version), version) for each in daemons)

    def newest(self, driver: list[str], daemons: list[Daemon], branch: str) -> str:
        """The newest version, within the branch if one is given, of the driver and all these daemons."""
        versions = [
            each
            for each in map(upstream, self._versions(driver[0]))
            if each.startswith(branch and f"{branch}.")
        ]
        for version in versions:
            if all(self.exactly([name], version) for name in driver) and self.has(daemons, version):
                return version
        manager().forget_lists()
        lacking = [
            each.names_for(versions[0])[0]
            for each in daemons
            if versions and not self.has([each], versions[0])
        ]
        what = (
            f"{' '.join(lacking)} {versions[0]}, the driver's version"
            if lacking
            else f"{' '.join(driver)} {branch}"
        )
        raise HostError(f"no source offers {what.strip()}; add one to `repositories.extra`")

    def install_driver(self, driver: list[str], version: str) -> None:
        packages = [self.exactly([name], version) for name in driver]
        if uses_rpm():
            manager().install(*packages)
            return
        # Without a pin, apt picks the newest version of each dependency, and then fails.
        with tempfile.NamedTemporaryFile("w") as pin:
            pin.write(f"Package: {PINNED}\nPin: version {version}-*\nPin-Priority: 1002\n\n")
            pin.write(PREFERENCES.read_text() if PREFERENCES.is_file() else "")
            pin.flush()
            run_apt("install", "--allow-downgrades", f"--option=Dir::Etc::Preferences={pin.name}", *packages)


def with_branch(text: str, branch: str) -> str:
    """Edits versionlock's list to hide other branches. Packages not numbered like a driver stay visible."""
    text = re.sub(rf"(?m)^{MARK}.*\n|^!({'|'.join(map(re.escape, LOCKED))})-\d*\[.*\n?", "", text)
    if not branch:
        return text
    # A range like 0-9 would read as the end of the version.
    others = [
        f"{branch[:at]}[{string.digits.replace(digit, '')}]" + f"[{string.digits}]" * len(branch[at + 1 :])
        for at, digit in enumerate(branch)
    ]
    lines = [f"{MARK} {branch}.", *(f"!{name}-{each}.*-*.*" for name in LOCKED for each in others)]
    return "".join(f"{line}\n" for line in lines) + text


def hold_branch(run: Run, branch: str) -> None:
    """Pins the branch for dnf. A module stream would not do, as Motley's repositories bypass streams."""
    what = f"hold the driver to the branch {branch}" if branch else "release the driver's branch"
    if LOCKS.exists():
        rewrite(run, LOCKS, with_branch(LOCKS.read_text(), branch), what)
    elif branch and run.change(what):
        raise HostError(f"{LOCKS} is missing; reinstall python3-dnf-plugin-versionlock")
