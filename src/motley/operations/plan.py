"""What `apply` would do, told once for like hosts."""

import difflib
import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from motley.derive.changes import slurm_changes
from motley.engine.admission import Admission
from motley.engine.runs import require_real
from motley.model.hostlist import fold
from motley.model.site import Host, Site
from motley.operations.outcome import HostOutcome
from motley.operations.probe import Reading, held_gpus, probe, probing_evaluator

DAEMON_VERBS = ("start ", "restart ", "reload ")
KINDS = ("obstacles", "unread", "files", "daemons", "actions", "pending", "unknown")


def plan(
    site: Site, chosen: list[Host], say: Callable[[str], None], allowed: Sequence[str] = ()
) -> dict[str, Any]:
    require_real(site)
    readings = probe(site, evaluator := probing_evaluator(site, 0, allowed), chosen, say)
    if held := held_gpus(readings):
        # The roles of a real run know of these, and leave their files as they are.
        readings = probe(
            site, probing_evaluator(site, 0, allowed, motley_gpu_changes={"held": held}), chosen, say
        )
    controllers = [
        host.name
        for host in site.controllers
        if host.profile.is_in_service and not readings.get(host.name, Reading()).silence
    ]
    admission = Admission(site, controllers, functools.partial(evaluator.ssh_login, is_shared=True))
    alike: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for text in admission.obstacles([host.name for host in chosen], allowed):
        alike["obstacles", text, ""] = controllers
    if admission.is_paused:
        alike["actions", "finish the rotation of the munge key that was cut short", ""] = controllers
    for name, reading in readings.items():
        for item in dict.fromkeys(_items(reading)):
            alike[item].append(name)
    report: dict[str, Any] = {kind: [] for kind in KINDS}
    for (kind, text, diff), hosts in alike.items():
        report[kind].append(
            {"hosts": fold(hosts), "text": text, **({"diff": diff} if kind == "files" else {})}
        )
    conf = f"{site.description.scheduler.conf_dir}/slurm.conf"
    findings = readings.get(site.serving_controller.name, Reading()).findings
    diffs = (diff for each in findings for diff in each.result["diff"] if diff["after_header"] == conf)
    texts = next(diffs, {"before": "", "after": ""})
    return {
        "ok": not (report["obstacles"] or report["unread"]),
        "differs": any(report[kind] for kind in ("obstacles", "files", "daemons", "actions", "pending")),
        "answered": fold(name for name, reading in readings.items() if reading.findings),
        "slurm": slurm_changes(texts["before"], texts["after"]),
        **report,
    }


def _items(reading: Reading) -> Iterator[tuple[str, str, str]]:
    """Each a kind, a sentence, and for a file its diff."""
    if reading.silence:
        (outcome := HostOutcome()).lose("", str(reading.silence))
        yield "unread", outcome.message, ""
    yield from (("obstacles", problem, "") for problem in reading.problems)
    has_changed = False
    for finding in (*reading.findings[1:], *reading.for_cluster):
        result = finding.result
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
        if not finding.module:
            yield "unknown", f"{finding.play}: cannot be foreseen, and run every time", ""
        elif result.get("failed") and result["msg"] not in reading.problems:
            # An earlier change may be just what it lacks.
            yield (
                "unknown" if has_changed and finding.role else "obstacles",
                f"{finding.play}: {result['msg']}",
                "",
            )


@functools.lru_cache(maxsize=64)
def _unified(before: str, after: str) -> str:
    """A new file has none: `render` shows it."""
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), n=1, lineterm="")
    return "\n".join(list(lines)[2:]) if before else ""
