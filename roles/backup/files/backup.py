#!/usr/bin/python3
# Managed by Motley. Changes made here are lost.
"""motley-backup write. The other commands are the steps of `motley restore`.

The host has only the public key; `load` is given the other.
"""

from __future__ import annotations

import fcntl
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from typing import IO, Any

SETTINGS = Path("/etc/motley/backup.json")
HOME = Path("/var/lib/motley")
MEMBERS = {
    "state": "state.tar.gz.age",
    "database": "database.sql.gz.age",
    "usage": "usage.jsonl.gz.age",
    "runs": "runs.jsonl.gz.age",
}
# What jobs have used. It is no part of its own, as a restore only adds to it.
USAGE = Path("/var/lib/motley-usage-store/usage.sqlite")
USAGE_SETTINGS = Path("/etc/motley/job-usage.json")
COPY_USAGE = "/usr/local/sbin/motley-node usage"
# What `motley history` shows. A restore only adds to this too.
RUNS = HOME / "history.jsonl"
LOGIN_KEYS = {"StorageHost": "host", "StoragePort": "port", "StorageUser": "user", "StoragePass": "password"}
BASH = ("bash", "-euo", "pipefail", "-c")
# slurmctld writes a change to its state within 5 s.
SAVE_SECONDS = 6
# In the state folder while a restore lasts. motley-settle reads it before slurmctld starts.
MARKER = "motley-restore.json"
HISTORY = HOME / "history.sql"
# A backup leaves 5% of its disk free, up to this much. Slurm's state may be on the same one.
MOST_SPARED = 2 * 2**30
# Enough for the manifest, the secrets and the archive's headers.
SMALL_MEMBERS = 4 * 2**20
# The number of words in each command line.
WORDS = {
    **dict.fromkeys(
        ("write", "held", "arm", "progress", "finish", "mend-history", "add-usage", "add-runs"), 1
    ),
    **dict.fromkeys(("begin", "load", "keep-history"), 2),
}


def shell(script: str) -> str:
    return subprocess.check_output([*BASH, script], text=True, cwd="/")


def succeeds(*words: str) -> bool:
    return not subprocess.run(words, capture_output=True, cwd="/").returncode


class NoRoom(OSError):
    pass


def require_room(folder: Path, size: int = 0) -> None:
    disk = shutil.disk_usage(folder)
    if disk.free - size < min(disk.total // 20, MOST_SPARED):
        raise NoRoom(
            f"a backup would fill the disk of {folder.parent}; make room, or change `backup.folder` or `keep`"
        )


def copy_while_there_is_room(source: IO[bytes], target: Path) -> None:
    with target.open("wb") as stream:
        while piece := source.read(2**20):
            require_room(target.parent.parent, len(piece))
            stream.write(piece)


class Host:
    def __init__(self, settings: dict[str, Any], private: Path) -> None:
        """`private` is a folder in memory, for keys."""
        self._settings, self._slurm, self._private = settings, settings["slurm"], private
        self._state = Path(self._slurm["state_dir"])
        # A shared folder may be closed to root. On a blank host the user has no name yet.
        self._as_slurm = [
            "setpriv",
            "--clear-groups",
            *(f"--re{kind}id={self._slurm['uid']}" for kind in "ug"),
        ]

    def held(self) -> list[str]:
        """The parts that a restore would overwrite. One whose loading was cut short does not count."""
        tests = {"state": self._has_state, "database": self._has_tables}
        return [part for part in self._settings["parts"] if not self._is_loading(part) and tests[part]()]

    def write(self) -> Path:
        if missing := [part for part in self._settings["parts"] if part not in self.held()]:
            sys.exit(f"there is no {missing[0]} to back up")
        if self.progress().get("phase") == "loaded":
            sys.exit("a restore is unfinished; run `motley restore` again")
        (folder := Path(self._settings["folder"])).mkdir(parents=True, exist_ok=True)
        stem = f"{self._settings['cluster']}-{self._settings['host']}"
        # Drafts that a killed run left behind.
        for left in folder.glob(f".motley-{stem}.*"):
            shutil.rmtree(left)
        with tempfile.TemporaryDirectory(dir=folder, prefix=f".motley-{stem}.") as name:
            (members := Path(name, "members/secrets")).mkdir(parents=True)
            made = self._gather(members.parent)
            with tarfile.open(draft := Path(name, "draft"), "w") as archive:
                for file in sorted(filter(Path.is_file, members.parent.rglob("*"))):
                    require_room(Path(name), file.stat().st_size)
                    archive.add(file, str(file.relative_to(members.parent)))
                    file.unlink()
            shell(shlex.join(["sync", str(draft)]))
            written = draft.rename(folder / f"{stem}-{re.sub('[-:]', '', made)}.tar")
        own = [
            file for file in folder.iterdir() if re.fullmatch(rf"{re.escape(stem)}-\d+T\d+Z\.tar", file.name)
        ]
        for file in sorted(set(own) - {written}, reverse=True)[self._settings["keep"] - 1 :]:
            file.unlink()
        return written

    def begin(self, part: str) -> None:
        """From now until it is loaded, the part counts as missing, whatever an `apply` makes of it."""
        if part in self.held():
            sys.exit(f"the {part} is there already")
        succeeds("systemctl", "stop", "slurmctld" if part == "state" else "slurmdbd")
        if part == "database":
            unfinished(part).touch()
            HISTORY.unlink(missing_ok=True)
            return
        if not self._state.exists():
            owner = (f"--{kind}={self._slurm['uid']}" for kind in ("owner", "group"))
            shell(shlex.join(["install", "--directory", "--mode=750", *owner, str(self._state)]))
        self._mark({"phase": "loading"})

    def load(self, part: str) -> None:
        """Standard input has the key as a line of JSON, and then the member."""
        if not self._is_loading(part):
            sys.exit(f"the restore of the {part} has not begun")
        self._open_into(f"{self._tar('--extract') if part == 'state' else self._sql('mariadb')}; sync")
        unfinished(part).unlink(missing_ok=True)

    def add_usage(self) -> int:
        """Takes what `load` does. Returns how many records the store lacked."""
        return int(self._open_into(f"{COPY_USAGE} import" if has_usage() else "cat >/dev/null; echo 0"))

    def add_runs(self) -> int:
        """Takes what `load` does. Returns how many lines the history lacked."""
        HOME.mkdir(mode=0o700, exist_ok=True)
        with RUNS.open("a+", errors="replace") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            known = {"", *file.read().split("\n")}
            lacking = [line for line in self._open_into("cat").split("\n") if line not in known]
            file.writelines(f"\n{line}" for line in lacking)
        return len(lacking)

    def _open_into(self, command: str) -> str:
        (key := self._private / "key").write_text(json.loads(sys.stdin.buffer.readline()))
        with tempfile.NamedTemporaryFile(dir="/var/tmp") as sealed:
            shutil.copyfileobj(sys.stdin.buffer, sealed)
            sealed.flush()
            opened = f"age --decrypt --identity {key} {sealed.name} | gunzip"
            shell(f"{opened} >/dev/null")
            return shell(f"{opened} | {command}")

    def arm(self) -> None:
        """Lets slurmctld start. Standard input has `made`, the nodes `asked`, and their jobs `alive`."""
        self._mark(json.load(sys.stdin) | {"phase": "loaded", "looked": time.time()})

    def progress(self) -> dict[str, Any]:
        command = [*self._as_slurm, "cat", str(self._state / MARKER)]
        return dict(json.loads(subprocess.run(command, capture_output=True, cwd="/").stdout or "{}"))

    def finish(self) -> None:
        files = (str(self._state / name) for name in (MARKER, f"{MARKER}.lock"))
        shell(shlex.join([*self._as_slurm, "rm", "--force", *files]))

    def keep_history(self, made: str) -> None:
        """Saves the records of the jobs that ended since the backup, which the old queue will overwrite."""
        jobs, steps = self._table("job"), self._table("step")
        # What an earlier restore left undone.
        self.mend_history()
        if jobs not in shell(self._sql("mariadb", "--execute=show tables")).split():
            return
        ended = f"time_submit <= {int(made) + 600} and time_end >= {int(made) - 600}"
        rows = {jobs: ended, steps: f"job_db_inx in (select job_db_inx from `{jobs}` where {ended})"}
        options = (
            "--single-transaction",
            "--no-tablespaces",
            "--no-create-info",
            "--replace",
            "--skip-add-locks",
        )
        dumps = (
            f"{self._sql('mariadb-dump', *options, f'--where={where}')} {shlex.quote(table)}"
            for table, where in rows.items()
        )
        shell(f"{{ {'; '.join(dumps)}; }} >{HISTORY}.new; mv {HISTORY}.new {HISTORY}")

    def mend_history(self) -> None:
        """Writes the records that `keep_history` saved back into the database."""
        if HISTORY.exists():
            shell(f"{self._sql('mariadb')} <{HISTORY}")
            HISTORY.unlink()

    def _table(self, kind: str) -> str:
        return f"{self._settings['cluster'].lower()}_{kind}_table"

    def _is_loading(self, part: str) -> bool:
        return unfinished(part).exists() or (part == "state" and self.progress().get("phase") == "loading")

    def _mark(self, marker: dict[str, Any]) -> None:
        script = 'cat >"$0.new" && sync "$0.new" && mv "$0.new" "$0"'
        command = [*self._as_slurm, "sh", "-c", script, str(self._state / MARKER)]
        subprocess.run(command, input=json.dumps(marker), text=True, check=True, cwd="/")

    def _gather(self, folder: Path) -> str:
        settings = self._settings
        manifest = {key: settings[key] for key in ("cluster", "host", "parts")} | {
            "format": 1,
            "slurm": self._slurm["version"],
            "running": self._saved_jobs() if "state" in settings["parts"] else [],
            "made": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        }
        for part in settings["parts"]:
            if part == "state":
                # Status 1 is for files that changed meanwhile, which slurmctld replaces whole.
                pack = self._tar("--create", "--warning=none", f"--exclude={MARKER}*", ".")
                source = f"{{ {pack} || [ $? = 1 ]; }}"
            else:
                source = self._sql("mariadb-dump", "--single-transaction", "--no-tablespaces")
            if not self._pack(source, folder / MEMBERS[part]):
                sys.exit(f"the {part} could not be backed up")
        if RUNS.exists() and not self._pack(f"flock {RUNS} cat {RUNS}", folder / MEMBERS["runs"]):
            sys.exit("the history of runs could not be backed up")
        if has_usage() and (why := self._pack_usage(folder)):
            # The queue and the database matter more.
            (folder / MEMBERS["usage"]).unlink(missing_ok=True)
            print(f"warning: the backup lacks the records of what jobs used: {why}")
        for name, sealed in settings["secrets"].items():
            (folder / "secrets" / name).write_text(sealed)
        (folder / "manifest.json").write_text(json.dumps(manifest, indent=1))
        sums = shell(f"cd {shlex.quote(str(folder))}; find * -type f -exec sha256sum {{}} +")
        (folder / "SHA256SUMS").write_text(sums)
        return str(manifest["made"])

    def _pack(self, source: str, member: Path) -> bool:
        seal = shlex.join(["age", "--recipient", self._settings["recipient"]])
        command = [*BASH, f"{source} | gzip --fast | {seal}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, cwd="/") as packer:
            assert packer.stdout
            copy_while_there_is_room(packer.stdout, member)
        return not packer.returncode

    def _pack_usage(self, folder: Path) -> str:
        """Returns why the records must be left out, if they must."""
        try:
            if not self._pack(f"{COPY_USAGE} export", folder / MEMBERS["usage"]):
                return "they cannot be read"
            # While a member moves into the archive, it is on the disk twice.
            largest = max(file.stat().st_size for file in folder.iterdir())
            require_room(folder.parent, largest + SMALL_MEMBERS)
        except NoRoom:
            return f"the disk of {self._settings['folder']} has no room for them"
        except OSError as error:
            return str(error)
        return ""

    def _saved_jobs(self) -> list[str]:
        """The running jobs, once the state on disk has all that happened until now."""
        squeue = [
            f"{self._slurm['prefix']}/bin/squeue",
            "--all",
            "--noheader",
            "--states=R,S,CF,CG,ST",
            "--format=%A",
        ]
        conf = {"SLURM_CONF": f"{self._slurm['conf_dir']}/slurm.conf"}
        jobs = subprocess.run(squeue, env=conf, capture_output=True, text=True).stdout.split()
        queried = time.time()
        is_saved = shlex.join(
            [*self._as_slurm, "find", str(self._state / "job_state"), "-newermt", f"@{queried}"]
        )
        while time.time() < queried + SAVE_SECONDS and not shell(f"{is_saved} || true"):
            time.sleep(0.5)
        return jobs

    def _has_state(self) -> bool:
        is_saved = succeeds(*self._as_slurm, "test", "-e", str(self._state / "job_state"))
        return is_saved or succeeds("systemctl", "is-active", "slurmctld")

    def _has_tables(self) -> bool:
        return bool(shell(self._sql("mariadb", "--execute=show tables")))

    def _tar(self, *words: str) -> str:
        return shlex.join([*self._as_slurm, "tar", f"--directory={self._state}", "--file=-", *words])

    def _sql(self, program: str, *options: str) -> str:
        database = self._settings["database"]
        lines = [f'{name}="{database[key]}"\n' for key, name in LOGIN_KEYS.items() if key in database]
        (login := self._private / "login").write_text("".join(["[client]\n", *lines]))
        return shlex.join([program, f"--defaults-extra-file={login}", *options, database["StorageLoc"]])


def has_usage() -> bool:
    return USAGE.exists() and USAGE_SETTINGS.exists()


def unfinished(part: str) -> Path:
    return HOME / f"loading-{part}"


def main(words: list[str]) -> None:
    os.umask(0o077)
    # So that the draft is removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    with SETTINGS.open() as settings, tempfile.TemporaryDirectory(dir="/run") as private:
        fcntl.flock(settings, fcntl.LOCK_EX)
        host = Host(json.load(settings), Path(private))
        if not words or len(words) != WORDS.get(words[0]):
            sys.exit(__doc__)
        result = getattr(host, words[0].replace("-", "_"))(*words[1:])
        print(result if isinstance(result, Path) else json.dumps(result))


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except subprocess.CalledProcessError:
        # The program has printed its error.
        sys.exit(1)
    except OSError as error:
        sys.exit(str(error))
