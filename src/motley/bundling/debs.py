"""Has this machine's apt work out what a host of any release and architecture would fetch."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from motley.bundling.mirror import AT_ONCE, Recorder
from motley.bundling.wants import Want
from motley.files import digest_of
from motley.model.errors import BadInput, Failure
from motley.model.systems import System, distribution
from motley.model.units import DEBIAN_ARCHES, Arch
from motley.software.fetching import execute

# What a host has already, and may have to upgrade in step with a library. Images start from these too.
PRESENT = ("?essential", "?priority(required)", "apt", "locales", "python3", "systemd", "openssh-server")
APT_FOLDERS = ("etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists/partial", "var/cache/apt")


def own_mirrors() -> tuple[str, str]:
    """Debian's archive and its security updates, as this machine has them."""
    words = ("apt-get", "indextargets", "--no-release-info", "--format=$(REPO_URI)")
    urls = [url.rstrip("/") for url in subprocess.run(words, capture_output=True, text=True).stdout.split()]
    main, security = (
        next((url for url in urls if url.startswith("http") and url.endswith(end)), "")
        for end in ("/debian", "/debian-security")
    )
    return main, security


def _prepare_lustre(source: Path) -> None:
    """As the host that compiles it will."""
    # Ansible must load the collection, and the evaluator has started it.
    from ansible_collections.motley.hpc.plugins.module_utils.host import HostError
    from ansible_collections.motley.hpc.plugins.module_utils.lustre import debian

    try:
        if (source / debian.RECIPE).exists():
            debian.prepare(source)
    except HostError as error:
        raise Failure(str(error)) from None


class Debs:
    def __init__(
        self, recorder: Recorder, system: System, arch: Arch, sources: dict[str, Any], scratch: Path
    ) -> None:
        if not shutil.which("apt-get"):
            raise Failure(f"the packages of {system} are worked out by apt, which this machine lacks")
        self._recorder, self._arch, self._scratch = recorder, DEBIAN_ARCHES[arch], scratch
        self._main, security = self._mirrors(system, sources)
        # Sources whose lists the bundle signs, and must know by their names.
        self._by_name: list[str] = []
        suite, components = sources["suite"], " ".join(sources["all_components"])
        # Without a mirror of the site's, a host has the sources that its installer gave it.
        parts = sources["suites"] if sources["mirror"] else ["", "-updates"]
        lines = [f"{self._main} {suite}{part} {components}" for part in parts]
        lines += [f"{security} {suite}-security {components}"] * bool(security)
        for each in sources["extra"]:
            if url := recorder.url_for_extra(each, "dists/" * bool(each["components"]) + each["suite"]):
                lines.append(" ".join([url, each["suite"], *each["components"]]))
                self._by_name += [url] * each["unsigned"]
        self._suite = suite
        self._home = self._new_home("own", lines)

    def _mirrors(self, system: System, sources: dict[str, Any]) -> tuple[str, str]:
        url_for = self._recorder.url_for
        if sources["mirror"]:
            security = sources["security_mirror"]
            return url_for(sources["mirror"]), security and url_for(security)
        main, security = own_mirrors() if distribution(system) == "debian" else ("", "")
        if not (main and security):
            raise BadInput(f"no mirror is known for {system}; give its `mirror` under `repositories`")
        return url_for(main, "debian"), url_for(security, "debian-security")

    def _new_home(self, name: str, lines: list[str]) -> Path:
        if (home := self._scratch / name).exists():
            return home
        for folder in APT_FOLDERS:
            (home / folder).mkdir(parents=True)
        (home / "status").touch()
        # The hosts check the signatures, with their own keys.
        entries = (
            f"deb [trusted=yes{' by-hash=no' * (line.split()[0] in self._by_name)}] {line}\n"
            for line in lines
        )
        (home / "etc/apt/sources.list").write_text("".join(entries))
        settings = {
            "Dir": home,
            "Dir::State::status": home / "status",
            "APT::Architecture": self._arch,
            "APT::Architectures": self._arch,
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": "root",
            "Acquire::Languages": "none",
            "Acquire::ForceHash": "SHA256",
            "Acquire::http::Proxy": "DIRECT",
            "Acquire::http::Timeout": 600,
        }
        (home / "apt.conf").write_text("".join(f'{key} "{value}";\n' for key, value in settings.items()))
        self._apt(home, "update", "--error-on=any")
        return home

    def _apt(self, home: Path, *words: str | Path) -> list[str]:
        environment = os.environ | {"APT_CONFIG": str(home / "apt.conf"), "LC_ALL": "C.UTF-8"}
        command = ("apt-get", "-qq", "--yes", *words)
        result = subprocess.run(
            command, env=environment, cwd=home, capture_output=True, text=True, errors="replace"
        )
        if result.returncode:
            printed = (result.stdout + result.stderr).splitlines()
            said = [line for line in printed if not line.startswith("W:")]
            raise Failure("\n".join([*said[-15:], *self._recorder.faults[-1:]]))
        return result.stdout.splitlines()

    def collect(self, wants: Iterable[Want], archives: dict[str, Path]) -> None:
        lines = {line for want in (Want(PRESENT), *wants) for line in self._needed(want, archives)}
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(self._fetch, sorted(line for line in lines if line.startswith("'http"))))

    def _needed(self, want: Want, archives: dict[str, Path]) -> Iterator[str]:
        pin = self._home / "etc/apt/preferences"
        pin.write_text(f"Package: *\nPin: version {want.version}*\nPin-Priority: 990\n" * bool(want.version))
        if want.is_from_release:
            release = self._new_home(self._suite, [f"{self._main} {self._suite} main"])
            yield from self._apt(release, "install", "--print-uris", *PRESENT, *want.packages)
            return
        files: list[Path] = []
        if want.from_other_suite:
            other = self._new_home(want.other_suite, [f"{self._main} {want.other_suite} main"])
            files += map(self._fetch, self._apt(other, "download", "--print-uris", *want.from_other_suite))
        if want.packages or files:
            yield from self._apt(self._home, "install", "--print-uris", *want.packages, *files)
        if want.builds:
            (source := self._scratch / want.builds).mkdir(exist_ok=True)
            only_recipe = ("--strip-components=1", "--wildcards", "*/debian/*")
            execute("tar", "-xf", archives[want.builds], "-C", source, *only_recipe)
            _prepare_lustre(source)
            yield from self._apt(self._home, "build-dep", "--print-uris", "--build-profiles=client", source)

    def _fetch(self, line: str) -> Path:
        url, name, _, *checksum = line.split()
        file = self._recorder.fetch(url.strip("'"))
        if checksum and checksum[0] != f"SHA256:{digest_of(file)}":
            file.unlink()
            raise Failure(f"{name} is not what its source's list says; try again")
        return file
