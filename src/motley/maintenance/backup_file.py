"""A backup is a tar file: a manifest, encrypted secrets and parts, and the digests of them all."""

import hashlib
import json
import re
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path

from motley.model.errors import BadInput

FORMAT = 1
MEMBERS = {
    "state": "state.tar.gz.age",
    "database": "database.sql.gz.age",
    "usage": "usage.jsonl.gz.age",
    "runs": "runs.jsonl.gz.age",
}
SUMS = "SHA256SUMS"


@dataclass(frozen=True)
class BackupFile:
    path: Path
    cluster: str
    slurm: str
    made: str
    parts: list[str]
    # The jobs that ran then.
    running: list[str]
    # By name, as ansible-vault wrote them.
    secrets: dict[str, bytes]
    has_usage: bool
    # The history of Motley's own runs.
    has_runs: bool

    @contextmanager
    def open(self, part: str) -> Iterator[BufferedReader]:
        with tarfile.open(self.path, "r:") as archive:
            yield _member(archive, MEMBERS[part])


def read_backups(path: Path, cluster: str) -> list[BackupFile]:
    """Reads one file, or each host's newest backup in a folder. Returns the oldest first."""
    if not path.exists():
        raise BadInput(f"--backup: no file or folder {path}")
    newest = {
        match[1]: file
        for file in (sorted(path.iterdir()) if path.is_dir() else ())
        if (match := re.fullmatch(rf"{re.escape(cluster)}-(.+)-\d+T\d+Z\.tar", file.name))
    }
    if path.is_dir() and not newest:
        raise BadInput(f"--backup: {path} holds no backup of {cluster}")
    return sorted(map(read_backup, newest.values() or [path]), key=lambda each: each.made)


def read_backup(path: Path) -> BackupFile:
    """Raises BadInput unless every checksum in it matches."""
    try:
        with tarfile.open(path, "r:") as archive:
            sums = {line[66:]: line[:64] for line in _member(archive, SUMS).read().decode().splitlines()}
            for name in sorted({*sums, *archive.getnames()} - {SUMS}):
                if hashlib.file_digest(_member(archive, name), "sha256").hexdigest() != sums.get(name):
                    raise ValueError(f"{name} is not as it was written")
            manifest = json.load(_member(archive, "manifest.json"))
            if manifest["format"] != FORMAT:
                raise BadInput(f"{path} has format {manifest['format']}; restore it with a newer Motley")
            sealed = [name for name in sums if name.startswith("secrets/")]
            secrets = {name.removeprefix("secrets/"): _member(archive, name).read() for name in sealed}
            fields = {key: manifest[key] for key in ("cluster", "slurm", "made", "parts", "running")}
            return BackupFile(
                path,
                secrets=secrets,
                has_usage=MEMBERS["usage"] in sums,
                has_runs=MEMBERS["runs"] in sums,
                **fields,
            )
    except (tarfile.TarError, KeyError, ValueError) as error:
        raise BadInput(f"{path} is damaged, or is no backup: {error}") from None


def _member(archive: tarfile.TarFile, name: str) -> BufferedReader:
    if name not in archive.getnames() or not isinstance(stream := archive.extractfile(name), BufferedReader):
        raise ValueError(f"it has no {name}")
    return stream
