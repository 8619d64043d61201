"""What `apply` would do, listed once for all hosts that share it."""

import difflib
import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from motley.applying.admission import Admission
from motley.applying.outcome import HostOutcome
from motley.applying.probe import CheckRun, held_gpus, probe, probing_evaluator
from motley.derive.changes import slurm_changes
from motley.model.hostlist import fold
from motley.model.site import Host, Site
from motley.runs import Say, in_service, require_real

DAEMON_VERBS = ("start ", "restart ", "reload ")
SECTIONS = ("obstacles", "unread", "files", "daemons", "actions", "pending", "unknown")


def plan(site: Site, chosen: list[Host], say: Say, allowed: Sequence[str] = ()) -> dict[str, Any]:
    require_real(site)
    check_runs = probe(evaluator := probing_evaluator(site, 0, allowed), chosen, say)
    if held := held_gpus(check_runs):
        # The roles of a real run know of these, and leave their files as they are.
        holding = probing_evaluator(site, 0, allowed, motley_gpu_changes={"held": held})
        check_runs = probe(holding, chosen, say)
    unread = {name for name, check_run in check_runs.items() if check_run.error}
    controllers = [name for name in in_service(site.controllers) if name not in unread]
    admission = Admission(site, controllers, evaluator.connect)
    alike: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for text in admission.obstacles([host.name for host in chosen], allowed):
        alike["obstacles", text, ""] = controllers
    if admission.is_paused:
        alike["actions", "finish the rotation of the munge key that was cut short", ""] = controllers
    for name, check_run in check_runs.items():
        for item in dict.fromkeys(_items(check_run)):
            alike[item].append(name)
    report: dict[str, Any] = {section: [] for section in SECTIONS}
    for (section, text, diff), hosts in alike.items():
        more = {"diff": diff} if section == "files" else {}
        report[section].append({"hosts": fold(hosts), "text": text, **more})
    conf = f"{site.description.scheduler.conf_dir}/slurm.conf"
    tasks = check_runs.get(site.serving_controller.name, CheckRun()).tasks
    diffs = (diff for each in tasks for diff in each.result["diff"] if diff["after_header"] == conf)
    texts = next(diffs, {"before": "", "after": ""})
    return {
        "ok": not (report["obstacles"] or report["unread"]),
        "differs": any(report[section] for section in SECTIONS if section not in ("unread", "unknown")),
        "answered": fold(name for name, check_run in check_runs.items() if check_run.tasks),
        "slurm": slurm_changes(texts["before"], texts["after"]),
        **report,
    }


def _items(check_run: CheckRun) -> Iterator[tuple[str, str, str]]:
    """Each is a section of the plan, a sentence, and for a file its diff."""
    if check_run.error:
        (outcome := HostOutcome()).lose("", str(check_run.error))
        yield "unread", outcome.message, ""
    yield from (("obstacles", problem, "") for problem in check_run.problems)
    has_changed = False
    for task in (*check_run.tasks[1:], *check_run.for_cluster):
        result = task.result
        diffs = {each["after_header"]: each for each in result["diff"]}
        for change in result["changes"]:
            verb, _, path = change.partition(" ")
            if verb in ("write", "remove", "restore") and path.startswith("/"):
                found = diffs.get(path) if verb == "write" else None
                yield "files", change, _unified(found["before"], found["after"]) if found else ""
            else:
                yield "daemons" if change.startswith(DAEMON_VERBS) else "actions", change, ""
            has_changed = True
        yield from (("pending", text, "") for text in result["pending"])
        if not task.module:
            yield "unknown", f"{task.play}: cannot be foreseen, and run every time", ""
        elif result.get("failed") and result["msg"] not in check_run.problems:
            # An earlier change may be just what it lacks.
            yield "unknown" if has_changed and task.role else "obstacles", f"{task.play}: {result['msg']}", ""


@functools.lru_cache(maxsize=64)
def _unified(before: str, after: str) -> str:
    """A new file gets no diff, as `render` shows it."""
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), n=1, lineterm="")
    return "\n".join(list(lines)[2:]) if before else ""
