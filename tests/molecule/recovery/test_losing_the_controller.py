import shutil
import time
from pathlib import Path

import pytest

from in_lab import as_alice, attempt, held_job, job_field, on, running_job, wait_for_empty_queue
from motley.lab import cluster, containers
from motley.lab.places import RUNNING_SITE, STATE, container
from motley.lab.process import execute
from motley.model.load import load_site
from motley.waiting import wait_until


def start_stopped_hosts():
    cluster.start_hosts(load_site(RUNNING_SITE.resolve() / "cluster.yml"), print)


def history():
    return on("head2", "sacct -nPX --allusers --starttime=now-1days --format=JobID,Account,State").split("\n")


def takeovers():
    return on("head2", "cat /var/log/slurm/slurmctld.log").count("Running as primary")


def test_backup_controller_takes_over_every_job_finishes_and_the_primary_comes_back():
    assert "on cluster guarded(0)" not in on("head2", "cat /var/log/slurm/slurmctld.log")
    # slurmdbd dies with the primary, and Slurm saves its copy of the accounts only every five minutes.
    on("head1", "scontrol reconfigure")
    wait_until(lambda: not attempt("head1", "test -s /vault/state/assoc_mgr_state").returncode, "the copy")
    with running_job("--nodes=2 --exclusive", step=True) as running:
        name, before = f"after-{running}", takeovers()
        queued = as_alice(f"sbatch --parsable --job-name={name} --output=/dev/null --wrap true")
        # What is not on disk yet is lost with the primary.
        wait_until(
            lambda: not attempt("head1", f"grep -q {name} /vault/state/job_state").returncode, "its state"
        )
        execute("podman", "stop", "--time=0", container("head1"))
        killed = time.monotonic()
        wait_until(lambda: takeovers() > before, "head2", 120)
        print(f"The backup took over after {time.monotonic() - killed:.0f} s")
        assert job_field(queued, "State") == "PENDING"
    wait_until(lambda: job_field(queued, "State") == "COMPLETED", "the queued job", 120)
    start_stopped_hosts()
    wait_until(lambda: "head1 is UP" in attempt("head2", "scontrol ping").stdout, "the primary", 180)
    assert int(as_alice("srun printenv SLURM_JOB_ID")) > int(queued)
    wait_until(lambda: f"{queued}|physics|COMPLETED" in history(), "the record of the outage", 120)


def test_timer_writes_backups_that_hold_no_plain_secret_and_keeps_the_newest():
    assert "02:30:00" in on("head1", "systemctl show --property=NextElapseUSecRealtime motley-backup.timer")
    (folder := STATE / "shared/vault/backups").mkdir(exist_ok=True)
    for name in ("head1-20200101T000000Z", "head1-20200102T000000Z", "head2-20200101T000000Z"):
        (folder / f"guarded-{name}.tar").touch()
    on("head1", "systemctl start motley-backup")
    older, newest, other = sorted(folder.iterdir())
    assert (older.name, other.name) == (
        "guarded-head1-20200102T000000Z.tar",
        "guarded-head2-20200101T000000Z.tar",
    )
    password = on("head1", "sed -n s/^StoragePass=//p /etc/slurm/slurmdbd.conf")
    assert not [word for word in (password, "physics", "alice") if word.encode() in newest.read_bytes()]


@pytest.mark.long
def test_timer_goes_when_it_is_no_longer_wanted(draft):
    draft.data["backup"]["at"] = []
    assert "stop motley-backup.timer" in draft.apply("head1")["head1"]["changes"]
    assert on("head1", "find /etc/systemd -name 'motley-backup*'") == ""


def queue_behind_a_job():
    """On cpu2. Gives both ids. The second job adds a line to the file ran-ID whenever it runs."""
    submit = "sbatch --parsable --nodelist=cpu2 --exclusive --output=/dev/null --wrap"
    first = as_alice(f"{submit} 'until [ -e go-$SLURM_JOB_ID ]; do sleep 0.2; done'")
    wait_until(lambda: job_field(first, "State") == "RUNNING", "the first job")
    return first, as_alice(f"{submit} 'echo once >>ran-$SLURM_JOB_ID'")


def let_run(first, second):
    as_alice(f"touch go-{first}")
    wait_until(lambda: f"{second}|physics|COMPLETED" in history(), "the second job's record")


def next_job_on_cpu2():
    return int(as_alice("srun --immediate=90 --nodelist=cpu2 printenv SLURM_JOB_ID"))


@pytest.mark.long
def test_blank_head_node_gets_back_the_queue_accounts_history_and_keys(draft, tmp_path):
    def restore(path, status, *flags):
        return draft.report("restore", None, status, ["--backup", path, *flags])

    wait_for_empty_queue()
    draft.report("exec", "head1", flags=["--cmd", "sacctmgr -i add account byhand"])
    ended = as_alice("srun printenv SLURM_JOB_ID")
    wait_until(lambda: f"{ended}|physics|COMPLETED" in history(), "its record")
    with held_job() as held, running_job("--nodelist=cpu1"):
        first, second = queue_behind_a_job()
        copy = Path(draft.report("backup", flags=["--out", tmp_path / "out"])["backups"]["head1"]["copy"])
        assert "still have their state and database" in restore(copy, 1)["error"]
        let_run(first, second)
        newer = as_alice("sbatch --parsable --nodelist=cpu2 --output=/dev/null --wrap 'sleep 900'")
        wait_until(lambda: not attempt("cpu2", "pgrep -u alice sleep").returncode, "the newer job")

        on("head2", "systemctl stop slurmctld")
        containers.remove([container("head1")])
        on("head2", "rm /var/lib/motley/history.jsonl*")
        shutil.rmtree(STATE / "shared/vault/state")
        shutil.rmtree(STATE / "secrets")
        start_stopped_hosts()

        whole = copy.read_bytes()
        (damaged := tmp_path / "damaged.tar").write_bytes(whole.replace(b"age-encryption", b"age-encryptiom"))
        assert "is damaged" in restore(damaged, 2)["error"]
        assert attempt("head1", "test -e /var/lib/motley").returncode
        assert f"job {newer} started after the backup" in restore(copy.parent, 1)["error"]
        report = restore(copy.parent, 0, "--force")
        assert sorted(report["restored"]) == ["database", "state"]

        # The restored accounting cannot tell that they have run.
        assert {first, second, held} <= {*report["jobs"]["held"]}
        assert next_job_on_cpu2() > int(newer) + 1000
        assert [job_field(job, "State") for job in (first, second)] == ["PENDING"] * 2
        assert as_alice(f"cat ran-{second}") == "once"
        as_alice(f"scancel {first} {second}")

        assert "byhand" in on("head1", "sacctmgr -nP show account format=account").split()
        assert f"{ended}|physics|COMPLETED" in history()
        runs = draft.report("history")["runs"]
        assert [{"hosts": "head1", "text": "run sacctmgr"}] in [each["changes"] for each in runs]
        assert runs[-1]["command"] == "restore"
        as_alice(f"scontrol release {held}")
        wait_until(lambda: job_field(held, "State") == "COMPLETED", "the held job", 120)
    assert not draft.report("plan")["differs"]


def test_accounting_that_has_lived_tells_which_jobs_are_done(draft, tmp_path):
    wait_for_empty_queue()
    first, second = queue_behind_a_job()
    submit = "sbatch --parsable --output=/dev/null --wrap true"
    later = as_alice(f"{submit} --begin=now+1hour")
    after = as_alice(f"{submit} --begin=now+1hour --dependency=afterok:{second}")
    wait_until(lambda: on("head1", f"sacct -nX --jobs={after}"), "their records")
    draft.report("backup", flags=["--out", tmp_path / "out"])
    let_run(first, second)
    script = "touch began-$SLURM_JOB_ID; until [ -e go-$SLURM_JOB_ID ]; do sleep 0.2; done"
    newer = as_alice(f"sbatch --parsable --nodelist=cpu1 --output=/dev/null --wrap '{script}'")
    wait_until(lambda: as_alice(f"find . -name began-{newer}"), "the newer job")
    for host in ("head2", "head1"):
        on(host, "systemctl stop slurmctld")
    # It ends with nobody to tell, so its slurmstepd stays.
    as_alice(f"touch go-{newer}")
    wait_until(lambda: attempt("cpu1", "pgrep -f 'slurm_scrip[t]'").returncode, "it to end")
    on("head1", "rm -r /vault/state/*")
    assert "`motley restore`" in draft.apply("head1", 1)["head1"]["message"]

    report = draft.report("restore", flags=["--backup", tmp_path / "out"])
    assert (report["kept"], report["jobs"]["held"]) == (["database"], [])
    assert report["jobs"]["ended"] == [first, second]
    assert next_job_on_cpu2() > int(newer)
    for job in (later, after):
        as_alice(f"scontrol update jobid={job} starttime=now")
        wait_until(lambda job=job: f"{job}|physics|COMPLETED" in history(), "the job that was waiting")
    assert as_alice(f"cat ran-{second}") == "once"
    assert {f"{first}|physics|COMPLETED", f"{second}|physics|COMPLETED"} <= {*history()}
