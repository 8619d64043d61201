"""Runs the checks for `verify`, and gathers their results."""

import contextlib
import io
import os
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pytest

from motley.checks.trace import Trace
from motley.model.errors import BadInput, Failure
from motley.model.hostlist import fold
from motley.model.site import Host, Site
from motley.runs import Say, require_real

SUBJECTS = ("hosts", "lustre", "scheduler", "jobs", "gpus", "software", "monitoring")
MODULES = tuple(f"test_{subject}.py" for subject in SUBJECTS)
# These run no job, so they also serve for a drained node.
WITHOUT_JOBS = ("test_hosts.py", "test_lustre.py", "test_monitoring.py")
# These fail for what is rightly pending, such as another node's old GPUs.
REPORTED_BY_APPLY = ("files are as rendered", "pinned kernel runs")


@dataclass(frozen=True)
class Check:
    name: str
    subject: str
    # passed, failed or skipped
    status: str
    message: str


@dataclass(frozen=True)
class Scope:
    """What one check speaks of."""

    name: str
    subject: str
    # The partition or file system, if that is its subject.
    topic: str = ""
    # Those of the chosen hosts that it stands for. Empty if the choice makes no difference to its result.
    hosts: frozenset[str] = frozenset()
    is_of_host: bool = False
    # Once it has run: those of them that it really tried, if that was only some.
    tried: frozenset[str] = frozenset()
    applies: bool = True

    def is_open(self, check: Check) -> bool:
        """It should have run, and could not."""
        return check.status == "skipped" and self.applies


@dataclass(frozen=True)
class Report:
    ok: bool
    results: list[tuple[Check, Scope]]

    @property
    def checks(self) -> list[Check]:
        return [check for check, _ in self.results]

    def as_json(self) -> dict[str, object]:
        return {"ok": self.ok, "checks": [*map(asdict, self.checks)]}


class _Recorder:
    def __init__(self, chosen: list[Host], say: Say) -> None:
        self.planned: list[Scope] = []
        self.results: list[tuple[Check, Scope]] = []
        self._chosen, self._say = frozenset(host.name for host in chosen), say

    def _scope(self, item: pytest.Item) -> Scope:
        name, _, subject = item.name.removeprefix("test_").removesuffix("]").partition("[")
        scope = Scope(name.replace("_", " "), subject or "cluster")
        given = item.callspec.params if hasattr(item, "callspec") else {}
        if given.keys() & {"name", "node", "router"}:
            return replace(scope, hosts=frozenset([subject]), is_of_host=True)
        if "node_type" in given:
            return replace(scope, hosts=self._chosen.intersection(given["node_type"].names))
        hosts = frozenset() if item.get_closest_marker("whole_cluster") else self._chosen
        return replace(scope, topic=subject, hosts=hosts)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.planned = [*map(self._scope, session.items)]

    def pytest_runtest_makereport(self, item: pytest.Function, call: pytest.CallInfo[None]) -> None:
        if call.when != "call" and not call.excinfo:
            return
        scope, trace = self._scope(item), getattr(item.funcargs.get("cluster"), "trace", Trace())
        error = call.excinfo.value if call.excinfo else None
        is_skipped = isinstance(error, pytest.skip.Exception)
        status = "passed" if error is None else "skipped" if is_skipped else "failed"
        check = Check(scope.name, scope.subject, status, str(error or ""))
        if check.name.startswith(("job ", "mpi ", "ping ")):
            others = f", as {', '.join(sorted(trace.other_users))}" if trace.other_users else ""
            self._say(f"  {check.name} ({check.subject}): {status}{others}")
        elif check.name == "host answers":
            self._say(f"  checking {check.subject}")
        tried = frozenset(() if is_skipped else trace.hosts)
        self.results.append((check, replace(scope, tried=tried, applies=trace.applies)))


def require_user_name(user: str | None) -> None:
    if user and not re.fullmatch(r"\w[\w.@-]*", user):
        raise BadInput("--user: not a user's name")


def verify(
    site: Site,
    chosen: list[Host],
    user: str | None,
    say: Say,
    modules: tuple[str, ...] = MODULES,
    junit: Path | None = None,
) -> Report:
    require_real(site)
    require_user_name(user)
    if junit:
        # Now, so that a bad path does not wait for the last check.
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_bytes(b"")
    say(f"Verifying {site.name}")
    recorder = _Recorder(chosen, say)
    options = [
        *([f"--motley-hosts={fold(host.name for host in chosen)}"] if len(chosen) < len(site.hosts) else []),
        *([f"--motley-user={user}"] if user else []),
        *([f"--junitxml={junit.absolute()}", "-o", f"junit_suite_name={site.name}"] if junit else []),
    ]
    return Report(_run_pytest(site, modules, options, recorder), recorder.results)


def planned_checks(site: Site) -> list[Scope]:
    """Those that a `verify` of all hosts would run. It connects to none."""
    recorder = _Recorder(site.select(None), print)
    _run_pytest(site, MODULES, ["--collect-only"], recorder)
    return recorder.planned


def _run_pytest(site: Site, modules: Iterable[str], options: list[str], recorder: _Recorder) -> bool:
    # Not a StringIO, of which Ansible warns when the checks import it.
    output = io.TextIOWrapper(printed := io.BytesIO(), write_through=True)
    here = Path(__file__).parent
    # Nothing from the shell, the folder or the Python that it runs in may change what is checked.
    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(name, None)
    arguments = [
        *("--config-file=/dev/null", f"--rootdir={here}", "--noconftest", "--disable-plugin-autoload"),
        *("-p", "no:cacheprovider", "-p", "motley.checks.plugin", "--import-mode=importlib"),
        *("--assert=plain", "--capture=no", "--tb=line", f"--motley-site={site.folder}", *options),
        *(str(here / module) for module in modules),
    ]
    with contextlib.redirect_stdout(output):
        status = pytest.main(arguments, plugins=[recorder])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        raise Failure(f"the checks did not finish:\n{printed.getvalue().decode()[-2000:]}")
    return status == pytest.ExitCode.OK


def require_sound_hosts(
    site: Site, chosen: list[Host], say: Say, modules: tuple[str, ...] = WITHOUT_JOBS
) -> list[Check]:
    """Runs after `apply`. Raises Failure if a check fails, and returns the skipped ones."""
    report = verify(site, chosen, None, say, modules)
    checks = [each for each in report.checks if each.name not in REPORTED_BY_APPLY]
    if failed := [each for each in checks if each.status == "failed"]:
        raise Failure("\n".join(f"{each.name} ({each.subject}): {each.message}" for each in failed))
    return [each for each in checks if each.status == "skipped"]
