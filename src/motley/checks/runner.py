"""Runs the checks for `verify`, gathers their results, and keeps the last ones for `report`."""

import contextlib
import io
import json
import os
import re
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest

from motley.model.discovered import store
from motley.model.errors import BadInput, Failure
from motley.model.hostlist import fold
from motley.model.site import Host, Site
from motley.runs import Say, require_real, usual_logs

SUBJECTS = ("hosts", "lustre", "scheduler", "jobs", "gpus", "software", "monitoring")
MODULES = tuple(f"test_{subject}.py" for subject in SUBJECTS)
# These run no job, so they also serve for a drained node.
WITHOUT_JOBS = ("test_hosts.py", "test_lustre.py", "test_monitoring.py")
# These fail for what is rightly pending, such as another node's old GPUs.
REPORTED_BY_APPLY = ("files are as rendered", "pinned kernel runs")
LAST_RUN = "verify.json"


@dataclass(frozen=True)
class Check:
    name: str
    subject: str
    # passed, failed or skipped
    status: str
    message: str


@dataclass(frozen=True)
class Report:
    ok: bool
    checks: list[Check]


class _Recorder:
    def __init__(self, say: Say) -> None:
        self.checks: list[Check] = []
        self._say = say

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        if call.when != "call" and not call.excinfo:
            return
        name, _, subject = item.name.removeprefix("test_").removesuffix("]").partition("[")
        error = call.excinfo.value if call.excinfo else None
        is_skipped = isinstance(error, pytest.skip.Exception)
        status = "passed" if error is None else "skipped" if is_skipped else "failed"
        check = Check(name.replace("_", " "), subject or "cluster", status, str(error or ""))
        if name.startswith(("job_", "mpi_", "ping_")):
            self._say(f"  {check.name} ({check.subject}): {status}")
        elif item.path.name == "test_hosts.py" and name == "host_answers":
            self._say(f"  checking {subject}")
        self.checks.append(check)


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
    # Not a StringIO, of which Ansible warns when the checks import it.
    output = io.TextIOWrapper(printed := io.BytesIO(), write_through=True)
    here, recorder = Path(__file__).parent, _Recorder(say)
    # Nothing from the shell, the folder or the Python that it runs in may change what is checked.
    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(name, None)
    arguments = [
        *("--config-file=/dev/null", f"--rootdir={here}", "--noconftest", "--disable-plugin-autoload"),
        *("-p", "no:cacheprovider", "-p", "motley.checks.plugin", "--import-mode=importlib"),
        *("--assert=plain", "--capture=no", "--tb=line", f"--motley-site={site.folder}"),
        *([f"--motley-hosts={fold(host.name for host in chosen)}"] if len(chosen) < len(site.hosts) else []),
        *([f"--motley-user={user}"] if user else []),
        *([f"--junitxml={junit.absolute()}", "-o", f"junit_suite_name={site.name}"] if junit else []),
        *(str(here / module) for module in modules),
    ]
    with contextlib.redirect_stdout(output):
        status = pytest.main(arguments, plugins=[recorder])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        raise Failure(f"the checks did not finish:\n{printed.getvalue().decode()[-2000:]}")
    return Report(status == pytest.ExitCode.OK, recorder.checks)


def require_sound_hosts(
    site: Site, chosen: list[Host], say: Say, modules: tuple[str, ...] = WITHOUT_JOBS
) -> list[Check]:
    """Runs after `apply`. Raises Failure if a check fails, and returns the skipped ones."""
    report = verify(site, chosen, None, say, modules)
    checks = [each for each in report.checks if each.name not in REPORTED_BY_APPLY]
    if failed := [each for each in checks if each.status == "failed"]:
        raise Failure("\n".join(f"{each.name} ({each.subject}): {each.message}" for each in failed))
    return [each for each in checks if each.status == "skipped"]


def remember(site: Site, report: Report, hosts: str | None) -> None:
    (folder := usual_logs(site)).mkdir(parents=True, exist_ok=True, mode=0o700)
    ended = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    store(folder / LAST_RUN, json.dumps(asdict(report) | {"hosts": hosts, "ended": ended}))


def recall(site: Site) -> dict[str, Any] | None:
    if not (file := usual_logs(site) / LAST_RUN).is_file():
        return None
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError):
        raise BadInput(f"{file} is damaged; run `verify` again, or remove the file") from None
