"""Has this machine's dnf work out what a host of any release and architecture would fetch."""

import shutil
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from motley.bundling.mirror import AT_ONCE, Recorder
from motley.bundling.wants import Want
from motley.model.errors import BadInput, Failure
from motley.model.systems import System
from motley.model.units import Arch
from motley.software.fetching import execute

# What a host has already. Some packages need more beside these, or need them upgraded.
PRESENT = ("glibc-langpack-en", "openssh-server", "python3", "selinux-policy-targeted", "sudo", "systemd")


class Rpms:
    def __init__(
        self, recorder: Recorder, system: System, arch: Arch, sources: dict[str, Any], scratch: Path
    ) -> None:
        if not shutil.which("dnf"):
            raise Failure(f"the packages of {system} are worked out by dnf; install it and dnf-plugins-core")
        reached = {each["name"]: recorder.url_for_extra(each, "repodata") for each in sources["extra"]}
        extra = {name: url for name, url in reached.items() if url}
        # Their usual sources are lists of mirrors, over https.
        if not sources["mirror"] and system != "rhel9":
            raise BadInput(f"no mirror is known for {system}; give its `mirror` under `repositories`")
        if sources["adds_epel"] and sources["epel"] and "epel" not in extra:
            raise BadInput(f"{system} needs EPEL; give a mirror of it as `repositories.extra.epel`")
        self._recorder = recorder
        folders = sources["folders"] if sources["mirror"] else ()
        own = [f"{recorder.url_for(sources['mirror'])}/{each.replace('$basearch', arch)}" for each in folders]
        urls = [*own, *extra.values()]
        with (scratch / "all.repo").open("w") as repos:
            for at, url in enumerate(urls):
                repos.write(f"[source{at}]\nbaseurl={url}/\nproxy=\nmodule_hotfixes={int(at >= len(own))}\n")
        (scratch / "dnf.conf").write_text("[main]\n")
        settings = [f"reposdir={scratch}", f"cachedir={scratch}/cache", "install_weak_deps=False"]
        settings += ["module_platform_id=platform:el9", "skip_if_unavailable=False"]
        self._options = ["--quiet", f"--config={scratch}/dnf.conf", f"--installroot={scratch}/root"]
        self._options += ["--releasever=9", f"--forcearch={arch}", *(f"--setopt={each}" for each in settings)]
        for url in (url for url in urls if url.startswith("http")):
            # All of them, as another release of dnf reads others.
            index = ElementTree.parse(recorder.fetch(f"{url}/repodata/repomd.xml"))
            for place in index.iterfind(".//{*}location"):
                recorder.fetch(f"{url}/{place.get('href')}")

    def _dnf(self, *words: str) -> list[str]:
        return execute("dnf", *self._options, *words).split()

    def collect(self, wants: Iterable[Want], archives: dict[str, Path]) -> None:
        # Only now, as Ansible must be the one to load the collection.
        from ansible_collections.motley.hpc.plugins.module_utils.packages.dnf import real_name

        urls: set[str] = set()
        present = self._dnf("repoquery", "--queryformat=%{name}\n", *PRESENT)
        for want in (want for want in wants if want.packages):
            pins = {name: f"{name}-{want.version}*" for name in want.packages if want.version}
            offered = self._dnf("repoquery", "--queryformat=%{name}\n", *pins.values()) if pins else []
            names = [pins[name] if name in offered else real_name(name) for name in want.packages]
            listed = self._dnf("download", "--resolve", "--url", *present, *names)
            urls.update(word for word in listed if word.startswith("http://"))
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(self._recorder.fetch, sorted(urls)))
