"""Removes the builds that no module and no job uses."""

from collections.abc import Collection, Iterator
from typing import Any

from motley.model.errors import Failure
from motley.model.site import Site
from motley.software import last_site
from motley.software.builders import Builders, Contents, Row
from motley.software.recipes import jobs_of
from motley.software.users import Queue, at_work, in_queue, in_words, naming
from motley.software.withdrawing import ABOVE_ANY_JOB, last_job_notes, oneapi_folders, withdrawal


def prune(site: Site, is_dry_run: bool, allowed: Collection[str]) -> Row:
    builders = Builders(site)
    contents, stored = builders.contents(), builders.on_any("builds")
    if "older-site" not in allowed and (older := last_site.why_older(site, contents)):
        raise Failure(f"nothing was removed: {older}")
    queue = Queue(site, builders.connect, is_ignored="earlier-jobs" in allowed)
    going = withdrawal(site, contents, queue)
    if not is_dry_run:
        last_site.record(site, contents, builders)
        # First, so that no new job can load them while the hosts are searched.
        going.carry_out(builders)
        if undated := [each["path"] for each in stored if each.get("last_job") == ABOVE_ANY_JOB]:
            builders.on_any("files", files=last_job_notes(undated, queue), unless_present={})
    patterns = dict(unused(site, contents, going.modules, stored))
    try:
        # A job may start, or be submitted, while the hosts are searched.
        found = [
            search(site, builders.connect, patterns) for search in (in_queue, at_work, in_queue) if patterns
        ]
        reasons = {each["path"]: going.kept.get(each["module"], "") for each in stored}
        for each in (each for each in stored if each["path"] in patterns):
            earlier = queue.up_to(last_job(each, contents, going.last_jobs))
            reasons[each["path"]] = _reason({who for users in found for who in users[each["path"]]}, earlier)
    except Failure as failure:
        raise Failure(f"no build was removed, as it cannot be told what jobs use: {failure}") from None
    removed = [each for each in stored if each["path"] in patterns and not reasons[each["path"]]]
    kept = [each | {"reason": why} for each in stored if (why := reasons[each["path"]])]
    if not is_dry_run:
        builders.on_any("remove", files=[], builds=[each["path"] for each in removed])
    report = {"withdrawn": going.modules, "removed": _shown(removed), "kept": _shown(kept)}
    return {"ok": True, "is_dry_run": is_dry_run, **report}


def unused(
    site: Site, contents: Contents, withdrawn: Collection[str], stored: list[Row]
) -> Iterator[tuple[str, str]]:
    """The path of each build that no module leads to, and what a job that uses it would mention."""
    jobs, modules = jobs_of(site), [module for module in contents.live if module not in withdrawn]
    # What the site lists may be in the middle of being built.
    wanted = {*modules, *(job.module for job in jobs)}
    folders = oneapi_folders(map(contents.modules.__getitem__, modules)) | {job.folder for job in jobs}
    for each in stored:
        path, module = each["path"], each["module"]
        if not path.startswith("images/"):
            if path not in folders:
                yield path, naming(path)
        elif each["is_replaced"]:
            yield path, naming(path)
        elif module not in wanted:
            yield path, naming(f"commands/{module}", f"images/{module}")


def last_job(build: Row, contents: Contents, last_jobs: dict[str, int]) -> int:
    """The last job that may use it without a mention, as through a venv or an rpath. 0 if none."""
    if build["path"].startswith("images/"):
        return 0 if build["is_replaced"] else last_jobs.get(build["module"], 0)
    leading = (module for module in last_jobs if build["path"] in oneapi_folders([contents.modules[module]]))
    return max([int(build["last_job"]), *map(last_jobs.__getitem__, leading)])


def _reason(users: set[str], earlier: list[int]) -> str:
    others = {f"job {job}" for job in earlier} - users
    parts = {f"in use by {in_words(users)}": users, f"{in_words(others)} may still need it": others}
    return "; ".join(text for text, who in parts.items() if who)


def _shown(builds: list[Row]) -> list[dict[str, Any]]:
    ordered = sorted(builds, key=lambda each: each["path"])
    inner = ("is_replaced", "last_job")
    return [{key: value for key, value in each.items() if key not in inner} for each in ordered]
