"""Removes the builds that no module and no job uses."""

from collections.abc import Collection, Iterator
from typing import Any

from motley.model.errors import Failure
from motley.model.site import Site
from motley.software import last_site
from motley.software.builders import Builders, Contents, Row
from motley.software.recipes import jobs_of
from motley.software.users import at_work, in_queue, in_words, loading, naming
from motley.software.withdrawing import withdrawal


def prune(site: Site, is_dry_run: bool, allows_older: bool) -> Row:
    builders = Builders(site)
    contents, stored = builders.contents(), builders.on_any("builds")
    if not allows_older and (older := last_site.why_older(site, contents)):
        raise Failure(f"nothing was removed: {older}")
    going = withdrawal(site, contents, builders)
    if not is_dry_run:
        last_site.record(site, contents, builders)
        # First, so that no job can load them while the hosts are searched.
        builders.on_any("remove", files=going.files, builds=[])
    patterns = dict(unused(site, contents, going.modules, stored))
    try:
        # A job may start, or be submitted, while the hosts are searched.
        found = [
            search(site, builders.connect, patterns) for search in (in_queue, at_work, in_queue) if patterns
        ]
    except Failure as failure:
        raise Failure(f"no build was removed, as it cannot be told what jobs use: {failure}") from None
    users = {path: {who for each in found for who in each[path]} for path in patterns}
    removed = [each for each in stored if each["path"] in patterns and not users[each["path"]]]
    kept = [each | {"reason": in_words(who)} for each in stored if (who := users.get(each["path"]))]
    kept += [each | {"reason": why} for each in stored if (why := going.kept.get(each["module"]))]
    kept = [each for each in {each["path"]: each for each in reversed(kept)}.values() if each not in removed]
    if not is_dry_run:
        builders.on_any("remove", files=[], builds=[each["path"] for each in removed])
    report = {"withdrawn": going.modules, "removed": _shown(removed), "kept": _shown(kept)}
    return {"ok": True, "is_dry_run": is_dry_run, **report}


def unused(
    site: Site, contents: Contents, withdrawn: Collection[str], stored: list[Row]
) -> Iterator[tuple[str, str]]:
    """The path of each build that no module leads to, and what a job that uses it would mention."""
    jobs = jobs_of(site)
    modules = {module: text for module, text in contents.modules.items() if module not in withdrawn}
    # What the site lists may be in the middle of being built.
    wanted, folders = {*modules, *(job.module for job in jobs)}, {job.request.get("folder") for job in jobs}
    for each in stored:
        path, module = each["path"], each["module"]
        if not path.startswith("images/"):
            if path not in folders and not any(f"/{path}/" in text for text in modules.values()):
                yield path, naming(path)
        elif module not in wanted:
            yield path, f"{naming(f'commands/{module}', f'images/{module}')}|{loading(module, False)}"
        elif each["is_replaced"]:
            yield path, naming(path)


def _shown(builds: list[Row]) -> list[dict[str, Any]]:
    ordered = sorted(builds, key=lambda each: each["path"])
    return [{key: value for key, value in each.items() if key != "is_replaced"} for each in ordered]
