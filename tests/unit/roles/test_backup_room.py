"""A backup on a disk that has little room. The members are not encrypted here."""

import importlib.util
import os
import tarfile
from types import SimpleNamespace

import pytest

from motley.paths import ROLES

spec = importlib.util.spec_from_file_location("backup", ROLES / "backup/files/backup.py")
backup = importlib.util.module_from_spec(spec)
spec.loader.exec_module(backup)
MIB = 2**20


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Takes the sizes of the database and of the records, in MiB. The disk has room for 20."""
    folder = tmp_path / "backups"
    (tmp_path / "age").write_text("#!/bin/sh\nexec cat\n")
    (tmp_path / "age").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def disk_usage(_):
        taken = sum(file.stat().st_size for file in folder.rglob("*"))
        return SimpleNamespace(total=100 * MIB, free=25 * MIB - taken)

    def written(database, usage):
        monkeypatch.setattr(backup, "COPY_USAGE", f"sh -c 'head -c {usage}M /dev/urandom'")
        monkeypatch.setattr(backup.Host, "_sql", lambda *_: f"head -c {database}M /dev/urandom")
        slurm = {"state_dir": tmp_path, "uid": 0, "version": "24.11"}
        settings = {"cluster": "c", "host": "h", "parts": ["database"], "folder": folder, "keep": 1}
        host = backup.Host(settings | {"slurm": slurm, "recipient": "r", "secrets": {}}, tmp_path)
        with tarfile.open(host.write()) as archive:
            return archive.getnames(), archive.extractfile("SHA256SUMS").read().decode()

    monkeypatch.setattr(backup.shutil, "disk_usage", disk_usage)
    monkeypatch.setattr(backup, "has_usage", lambda: True)
    monkeypatch.setattr(backup.Host, "held", lambda _: ["database"])
    monkeypatch.setattr(backup.Host, "progress", lambda _: {})
    return written


@pytest.mark.parametrize(
    ("database", "usage", "fits"), [(1, 1, True), (1, 30, False), (1, 12, False), (9, 3, False)]
)
def test_records_of_usage_are_left_out_if_they_do_not_fit(write, capsys, database, usage, fits):
    names, sums = write(database, usage)
    assert "database.sql.gz.age" in names
    assert ("usage.jsonl.gz.age" in names, "usage" in sums) == (fits, fits)
    assert ("has no room for them" in capsys.readouterr().out) is not fits


def test_backup_fails_if_the_database_does_not_fit(write):
    with pytest.raises(OSError, match="a backup would fill the disk"):
        write(30, 1)
