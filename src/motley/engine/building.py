"""Has one host of each type compile an archive, and gives its packages to the others."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.module_utils.urls import open_url
from ansible.plugins.action import ActionBase

from motley.files import digest_of, file_lock
from motley.model.file_errors import described


def require_checksum(archive: Path, source: str, wanted: str) -> None:
    if (found := digest_of(archive)) != wanted:
        raise AnsibleActionFail(f"{source} has the SHA-256 {found}, and the site says {wanted}")


def checked_archive(source: str, sha256: str, cache: Path) -> Path:
    try:
        if not source.startswith(("http://", "https://")):
            require_checksum(Path(source), source, sha256)
            return Path(source)
        with file_lock(kept := cache / sha256):
            if not kept.exists():
                with open_url(source, timeout=60) as response, kept.with_suffix(".new").open("wb") as draft:
                    shutil.copyfileobj(response, draft)
                require_checksum(kept.with_suffix(".new"), source, sha256)
                kept.with_suffix(".new").rename(kept)
        return kept
    except OSError as error:
        raise AnsibleActionFail(f"cannot read {source}: {described(error)}") from None


class BuildOnce(ActionBase):
    """Its module returns `needs_build`, compiles an `archive`, and takes `packages`."""

    module: str
    program: str

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        assert task_vars is not None
        self._variables = task_vars
        result = self._run_module()
        if "needs_build" not in result:
            return result
        kept = Path(self._task.args["cache"]).expanduser() / Path(result["needs_build"]).name
        remote = self._make_tmp_path()
        try:
            with file_lock(kept):
                compiling = [] if kept.exists() else self._build(kept, remote)
            packages = [
                self._transfer_file(str(file), f"{remote}/{file.name}") for file in sorted(kept.iterdir())
            ]
            result = self._run_module(packages=packages)
        finally:
            self._remove_tmp_path(remote, force=True)
        return result | {"changes": [*compiling, *result.get("changes", ())]}

    def _run_module(self, **more: Any) -> dict[str, Any]:
        arguments = self._task.args | more
        return dict(self._execute_module(self.module, arguments, task_vars=self._variables))

    def _build(self, kept: Path, remote: str) -> list[str]:
        # In this run's own folder: the other hosts do not each fail in turn, and the next run tries again.
        failure = Path(vars(constants)["DEFAULT_LOCAL_TMP"], f"failed-{kept.name}")
        if not failure.exists():
            archive = checked_archive(self._task.args["source"], self._task.args["sha256"], kept.parent)
            built = self._run_module(archive=self._transfer_file(str(archive), f"{remote}/archive"))
            if built.get("failed"):
                host = self._variables["inventory_hostname"]
                failure.write_text(f"{self.program} did not compile on {host}: {built['msg']}")
        if failure.exists():
            raise AnsibleActionFail(failure.read_text())
        draft = tempfile.mkdtemp(dir=kept.parent, prefix=".new-")
        for package in built["packages"]:
            self._connection.fetch_file(package, f"{draft}/{Path(package).name}")
        Path(draft).rename(kept)
        return list(built["changes"])
