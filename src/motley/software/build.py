"""Builds the software tree, and lists what is in it."""

import itertools
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from motley.bundling.manifest import taken
from motley.derive.repositories import bundle_folder
from motley.model.catalogue import EARLIER
from motley.model.errors import BadInput, Failure
from motley.model.file_errors import described
from motley.model.site import Site
from motley.model.units import Arch, counted
from motley.runs import Say
from motley.software import last_site
from motley.software.builders import Builders, Contents, Row
from motley.software.fetching import execute
from motley.software.jobs import Job, is_named, require_known
from motley.software.locks import lock_missing
from motley.software.modules import defaults, module_of, tree_files
from motley.software.recipes import jobs_of, software_of
from motley.software.tuned import load_tuned
from motley.software.users import Queue
from motley.software.withdrawing import no_withdrawal, replacement_notes, withdrawal

RECORDED = ("size", "checked_at", "builder", "is_emulated", "gpu_checked_at")


class SoftwareTree:
    def __init__(self, site: Site, allows_older: bool = False) -> None:
        self._allows_older = allows_older
        self._site, self._software = site, software_of(site)
        self._builders, self._jobs = Builders(site), jobs_of(site)
        self._records: dict[tuple[str, str], Row] = {}

    def _read(self) -> Contents:
        self._records = (contents := self._builders.contents()).records
        return contents

    def _status(self, job: Job) -> str:
        if not (record := self._records.get((job.module, job.arch))):
            return "not built"
        if record["inputs"] != job.inputs:
            return "outdated"
        return "current" if record["check"] == job.check else "unchecked"

    def _is_built(self, job: Job) -> bool:
        return self._status(job) in ("current", "unchecked")

    def rows(self) -> list[Row]:
        """What the site lists, then what only the tree has."""
        self._read()
        statuses = {(job.module, str(job.arch)): self._status(job) for job in self._jobs}
        statuses |= {key: "not in the site" for key in self._records if key not in statuses}
        cuda = {(job.module, job.arch) for job in self._jobs if job.is_cuda and self._is_built(job)}
        return [
            {"module": module, "arch": arch, "status": status, "is_cuda": (module, arch) in cuda}
            | {key: record.get(key) for key in RECORDED}
            for (module, arch), status in statuses.items()
            for record in [self._records.get((module, arch), {})]
        ]

    def build(self, names: list[str], arch: Arch | None, is_forced: bool, at_once: int, say: Say) -> Row:
        jobs = self._chosen(names, arch)
        self._read()
        unlockable = self._lock([job for job in jobs if is_forced or not self._is_built(job)])
        jobs = self._chosen(names, arch)
        work = [job for job in jobs if is_forced or self._status(job) != "current"]
        say(f"{counted(len(work), 'build')} to make, {len(jobs) - len(work)} up to date")
        places, ended = _Places(at_once), itertools.count(1)

        def run(job: Job) -> Row:
            with places.on_one_of(self._builders.names[job.arch]) as builder:
                row = unlockable.get(str(job)) or self._build_one(job, builder, is_forced, say)
            say(f"[{next(ended)}/{len(work)}] {job}: {row['status']} in {row['seconds']} s")
            return row

        pool = ThreadPoolExecutor(max(len(work), 1))
        try:
            done = dict(zip(map(str, work), pool.map(run, work), strict=True))
        finally:
            places.close()
            pool.shutdown()
        unchanged = {"status": "current", "message": "", "seconds": 0}
        rows = [{"module": job.module, "arch": job.arch, **done.get(str(job), unchanged)} for job in jobs]
        is_ok = all(row["status"] != "failed" for row in rows)
        return {"ok": is_ok, "builds": rows, **self._write_modules(withdraws=not (names or arch))}

    def _lock(self, jobs: list[Job]) -> dict[str, Row]:
        """Locks the packages that are not yet. Returns the result of each job whose packages cannot be."""
        failed = {}
        for job in jobs:
            try:
                lock_missing(self._site.folder, job.wanted, bundle_folder(self._site))
            except (Failure, OSError) as failure:
                failed[str(job)] = {"status": "failed", "message": described(failure), "seconds": 0}
        self._jobs = jobs_of(self._site)
        return failed

    def _chosen(self, names: list[str], arch: Arch | None) -> list[Job]:
        require_known(names, (*(job.module for job in self._jobs), *self._software.environments))
        if arch and arch not in self._builders.names:
            raise BadInput(f"--arch: the cluster has no {arch}")
        return [job for job in self._jobs if is_named(job.module, names) and arch in (None, job.arch)]

    def _build_one(self, job: Job, builder: str, is_forced: bool, say: Say) -> Row:
        def on_step(step: str) -> None:
            say(f"  {job} on {builder}: {step}")

        started, key = time.monotonic(), (job.module, job.arch)
        # oneAPI is never installed over itself, as jobs may be using it.
        is_kept = not is_forced or bool(job.folder)
        reuse = self._records[key]["path"] if is_kept and self._is_built(job) else ""
        request = job.request | {name: getattr(job, name) for name in ("module", "arch", "inputs", "check")}
        request |= {"reuse": reuse, "is_forced": is_forced}
        try:
            # Not /tmp, which may be in memory.
            with tempfile.TemporaryDirectory(prefix="motley-", dir="/var/tmp") as scratch:
                on_step("starting")
                files = {} if reuse else self._fetch(job, Path(scratch))
                self._records[key] = self._builders.on(builder, request, files, on_step)
            status, message = "checked" if reuse else "built", ""
        except (Failure, OSError) as failure:
            status, message = "failed", described(failure)
        return {"status": status, "message": message, "seconds": round(time.monotonic() - started)}

    def _fetch(self, job: Job, scratch: Path) -> dict[str, Path]:
        if not (bundle := bundle_folder(self._site)):
            return job.fetch(scratch)
        execute("tar", "-xf", taken(bundle, job.bundled), "-C", scratch)
        return {part.name: part for part in scratch.iterdir()}

    def rewrite_module(self, name: str) -> None:
        """Writes the files of its published versions anew, and leaves out the site's other changes."""
        published = self._read().live
        # oneAPI's modules name the folder of the site's present version, which may not be installed yet.
        unbuilt = {job.module for job in self._jobs if job.folder and self._status(job) != "current"}
        built = [key for key in self._records if key[0] in published and key[0] not in unbuilt]
        files = tree_files(self._software, built, load_tuned(self._site.folder), self._site.folder)
        paths = (path for path in files if path.startswith(("modules/", "commands/")) and "/." not in path)
        own = {path: files[path] for path in paths if module_of(path) == name}
        self._builders.on_any("files", files=own, unless_present={})

    def _write_modules(self, withdraws: bool) -> Row:
        contents = self._read()
        built = {(job.module, str(job.arch)) for job in self._jobs if self._status(job) == "current"}
        # Their files are kept up to date too, unless the site has a recipe of its own for them.
        earlier = {key for key in self._records if key[0] in EARLIER and key[0] in contents.live}
        earlier -= {(job.module, job.arch) for job in self._jobs}
        files = tree_files(self._software, built | earlier, load_tuned(self._site.folder), self._site.folder)
        chosen = defaults(self._site, self._software, built, contents)
        queue = Queue(self._site, self._builders.connect)
        files = replacement_notes(contents, files, queue) | files | chosen.files
        written = self._builders.on_any("files", files=files, unless_present=chosen.first)
        older = "" if self._allows_older else last_site.why_older(self._site, contents)
        if not older:
            last_site.record(self._site, contents, self._builders)
        contents = self._read()
        going = withdrawal(self._site, contents, queue, older) if withdraws else no_withdrawal(contents)
        going.carry_out(self._builders)
        pending = [
            {"module": module, "reason": why} for module, why in sorted((chosen.held | going.kept).items())
        ]
        return {"written": written, "withdrawn": going.modules, "pending": pending}


class _Places:
    """So many builds at once on each builder."""

    def __init__(self, at_once: int) -> None:
        self._at_once, self._busy = at_once, Counter[str]()
        self._change, self._is_closed = threading.Condition(), False

    @contextmanager
    def on_one_of(self, names: list[str]) -> Iterator[str]:
        with self._change:
            self._change.wait_for(
                lambda: self._is_closed or min(self._busy[name] for name in names) < self._at_once
            )
            if self._is_closed:
                raise CancelledError
            self._busy[name := min(names, key=self._busy.__getitem__)] += 1
        try:
            yield name
        finally:
            with self._change:
                self._busy[name] -= 1
                self._change.notify_all()

    def close(self) -> None:
        """After an interruption, nothing more is started."""
        with self._change:
            self._is_closed = True
            self._change.notify_all()
