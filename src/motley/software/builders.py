"""The way to the software tree: requests to the hosts that build it."""

import json
import re
import tarfile
import tempfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from motley.derive.software import builders
from motley.engine.evaluate import Evaluator
from motley.model.errors import BadInput, Failure
from motley.model.site import Site
from motley.runs import Say, require_real
from motley.software.recipes import software_of

Row = dict[str, Any]
WITHDRAWN = re.compile(r"-- Withdrawn after job (\d+)\.")
# In a mount namespace, so that a build that dies leaves nothing mounted for rm to enter.
RECEIVE = """scratch=$(mktemp -d /var/tmp/motley-build.XXXXXX) || exit
trap 'rm -rf --one-file-system "$scratch"' EXIT
cd "$scratch" && tar -xof - && unshare --mount "$@" -X utf8 -B -m builder"""


@dataclass(frozen=True)
class Contents:
    """What the tree holds."""

    # By module and architecture.
    records: dict[tuple[str, str], Row]
    # The text of each modulefile that Motley wrote, by its module.
    modules: dict[str, str]
    # By name, the module that is loaded if no version is given.
    defaults: dict[str, str]
    # The version of the site that it was last built from.
    site: Row = field(default_factory=dict)
    # The text of the .modulerc.lua that holds for all modules.
    modulerc: str = ""

    @cached_property
    def last_jobs(self) -> dict[str, int]:
        """For each module that is withdrawn, the last job that may load it."""
        found = {module: WITHDRAWN.match(text) for module, text in self.modules.items()}
        return {module: int(match[1]) for module, match in found.items() if match}

    @property
    def live(self) -> list[str]:
        return [module for module in self.modules if module not in self.last_jobs]

    def architectures(self, module: str) -> set[str]:
        return {arch for each, arch in self.records if each == module}


class Builders:
    def __init__(self, site: Site) -> None:
        self._tree = software_of(site).path
        require_real(site)
        self.names = {arch: [host.name for host in hosts] for arch, hosts in builders(site).items()}
        if not all(self.names.values()):
            raise BadInput("no builder is in service; name one in `software.builders`")
        self.connect = Evaluator(site).connect
        self._hosts = {name: self.connect(name) for names in self.names.values() for name in names}

    def contents(self) -> Contents:
        found = self.on_any("list")
        records = {(each["module"], each["arch"]): each for each in found["records"]}
        return Contents(records, found["modules"], found["defaults"], found["site"], found["modulerc"])

    def on_any(self, action: str, **more: Any) -> Any:
        faults = []
        for name in self._hosts:
            try:
                return self.on(name, {"action": action, **more}, {}, print)
            except Failure as failure:
                faults.append(f"{name}: {failure}")
        raise Failure("\n".join(faults))

    def on(self, name: str, request: dict[str, Any], files: dict[str, Path], on_step: Say) -> Any:
        """Sends a builder its program, a request and the request's files, in one stream. Raises Failure."""
        program = {f"builder/{file.name}": file for file in (Path(__file__).parent / "builder").glob("*.py")}
        last: dict[str, Any] = {}

        def send(stdin: IO[bytes]) -> None:
            with tempfile.NamedTemporaryFile("w") as order, tarfile.open(fileobj=stdin, mode="w|") as tar:
                print(json.dumps(request | {"tree": self._tree}), file=order, flush=True)
                for member, file in {**program, "request.json": Path(order.name), **files}.items():
                    tar.add(file, member)

        def receive(stdout: IO[bytes]) -> None:
            for event in (json.loads(line) for line in stdout if line.startswith(b"{")):
                on_step(event["step"]) if "step" in event else last.update(event)

        host = self._hosts[name]
        host.stream("sh", "-c", RECEIVE, "-", *host.python, send=send, receive=receive)
        if "result" not in last:
            raise Failure(last.get("error") or "the builder gave no result")
        return last["result"]
