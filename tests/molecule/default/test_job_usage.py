"""What is stored of each job, against jobs of known load."""

import csv
import json
import time
from datetime import UTC, datetime
from functools import partial

import pytest

import known_load
from in_lab import (
    Draft,
    as_alice,
    attempt,
    job_field,
    motley,
    on,
    restore,
    running_job,
    stand_in_gpus,
    wait_until_idle,
)
from known_load import load, sbatch, within_5_percent
from motley.lab.places import RUNNING_SITE
from motley.waiting import wait_until

final, stored = (partial(each, partial(on, "head1")) for each in (known_load.final, known_load.stored))
GRAB = "python3 -ISc 'bytearray(b\"x\") * ({} << 20)'"


def usage(*flags):
    result = motley("usage", "--site", RUNNING_SITE, *flags)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.long
def test_tasks_that_share_memory_are_summed_and_what_they_share_counts_once():
    job = as_alice(sbatch("-p cpu -N1 -n2 --mem=900M", f"srun {load(4, 200, 200, tasks=2)}"))
    used = final(job)
    assert (used["cpu_seconds"], used["memory_mib"]) == (within_5_percent(8), within_5_percent(600))
    assert used["tasks"] == 2


def test_peak_of_a_moment_is_seen_and_leaves_no_cgroup():
    job = as_alice(sbatch("-w cpu1 --mem=500M", GRAB.format(300)))
    assert final(job)["memory_mib"] == within_5_percent(300)
    assert on("cpu1", f"find /sys/fs/cgroup /run/motley -name job_{job} -o -name {job}") == ""


def test_node_that_had_no_prolog_reports_that_nothing_ran():
    """With the lab's PrologFlags every node has one, so this calls the epilog itself."""
    job, start = 60_001_000 + int(time.time()) % 1000, int(time.time())
    on("cpu1", f"SLURM_JOB_ID={job} /etc/slurm/motley-epilog.d/00-usage")
    show = f"motley-node usage show {job}:{start}:{start}"
    wait_until(lambda: json.loads(on("head1", show)), "its record")
    used = json.loads(on("head1", show))
    assert (used["nodes"], used["unused_nodes"], used["cpu_seconds"]) == (1, 1, 0)


def test_only_root_and_slurm_reach_the_records():
    assert (
        "only root and slurm"
        in attempt("login1", "/usr/local/sbin/motley-node usage show 1:0:1", "bob").stderr
    )
    for host, folder in (("cpu1", "/run/motley/usage"), ("head1", "/var/lib/motley-usage-store")):
        assert "denied" in on(
            host, f"setpriv --reuid=2002 --regid=2002 --clear-groups ls {folder} 2>&1 || true"
        )


@pytest.mark.long
def test_two_nodes_are_summed_also_if_one_has_no_step():
    both = as_alice(sbatch("-p cpu -N2 --mem=500M", f"srun {load(4, 300)}"))
    used = final(both, nodes=2)
    assert (used["cpu_seconds"], used["memory_mib"]) == (within_5_percent(8), within_5_percent(600))
    assert used["node_memory_mib"] == within_5_percent(300)
    assert final(as_alice(sbatch("-p cpu -N2 --mem=300M", load(4))), 2)["cpu_seconds"] == within_5_percent(4)


@pytest.mark.long
@pytest.mark.parametrize("limit", ["900M", "300M"])
def test_files_that_a_job_reads_are_not_its_memory(limit):
    file = f"/var/tmp/usage-{limit}"
    on("cpu2", f"dd if=/dev/zero of={file} bs=1M count=500 oflag=direct status=none; chmod 644 {file}")
    read = f"f = open('{file}', 'rb'); all(iter(lambda: f.read(2**16), b''))"
    script = f"python3 -ISc \"kept = bytearray(b'x') * (150 << 20); {read}\""
    try:
        used = final(as_alice(sbatch(f"-w cpu2 --mem={limit}", script)))
    finally:
        on("cpu2", f"rm {file}")
    assert used["memory_mib"] == within_5_percent(150)
    # The kernel's own mark did count them.
    assert used["node_memory_bound_mib"] > 200


@pytest.mark.long
def test_every_kind_of_job_gets_its_own_summary():
    say, work = "echo $SLURM_JOB_ID", GRAB.format(200)
    as_alice(f"cat >usage.sh <<'END'\n{say} >>usage-jobs\n{work}\nEND\nrm -f usage-jobs")
    small = "-p cpu -t 5 --mem=300M"
    as_alice(f"srun {small} sh usage.sh; salloc {small} sh -c 'srun sh usage.sh; srun true'")
    as_alice(f"sbatch --wait -o /dev/null {small} --array=1-3 --wrap 'sh usage.sh'")
    first = int(as_alice(f"srun {small} sh usage.sh : {small} true; tail -1 usage-jobs"))
    jobs = as_alice("cat usage-jobs; rm usage-jobs usage.sh").split()
    assert [final(job)["memory_mib"] for job in jobs] == [within_5_percent(200)] * 6
    assert final(first + 1)["memory_mib"] < 20

    killed = as_alice(sbatch("-p cpu --mem=200M", GRAB.format(400)))
    assert final(killed)["memory_mib"] == within_5_percent(200)


@pytest.mark.long
def test_each_run_of_a_requeued_job_has_its_own_summary():
    job = as_alice(sbatch("-p cpu --requeue --mem=200M", f"{load(4)}; sleep 600"))
    try:
        wait_until(lambda: (stored(job) or {}).get("cpu_seconds", 0) >= 4, "its load", 120)
        as_alice(f"scontrol requeue {job}")
        final(job)
        wait_until(lambda: (stored(job) or {}).get("cpu_seconds", 0) >= 8, "its second run", 300)
    finally:
        as_alice(f"scancel {job}")
    final(job, stored(job)["nodes"])
    times = on("head1", f"SLURM_TIME_FORMAT=%s sacct -DXnP -j {job} -o Start,End").replace("|", ":").split()
    runs = on("head1", f"motley-node usage show {job}:{times[0]} {job}:{times[1]}").splitlines()
    assert [(each["cpu_seconds"], each["is_rerun"]) for each in map(json.loads, runs)] == [
        (within_5_percent(4), False),
        (within_5_percent(4), True),
    ]


@pytest.mark.long
def test_each_gpu_is_told_apart_and_the_idle_one_is_named():
    told = {"0": {"utilization.gpu": "73", "memory.used": "9000"}, "1": {"utilization.gpu": "0"}}
    with stand_in_gpus(told), running_job("--gres=gpu:2 --mem=100M") as job:
        wait_until(
            lambda: any(g["idle_seconds"] > 9 for g in (stored(job) or {}).get("gpus", ())), "readings"
        )
        idle = json.loads(usage("--json", "--idle", "5s"))["idle_gpus"]
        assert [(each["node"], each["gpu"], each["job"], each["user"]) for each in idle] == [
            ("gpu1", 1, job, "alice")
        ]
        assert f"GPU 1 of gpu1, in job {job} of alice" in usage("--idle", "5s")
    gpus = final(job)["gpus"]
    assert [(each["percent"], each["memory_mib"]) for each in gpus] == [(73, 9000), (0, 12000)]


@pytest.mark.long
def test_usage_gives_the_hours_of_accounting_and_the_waste_of_the_load():
    job = on("login1", sbatch("--wait -p cpu -c2 --mem=1G", load(4, 256)), "ops")
    final(job)
    start, end, seconds = on("head1", f"TZ=UTC sacct -XnP -j {job} -o Start,End,ElapsedRaw").split("|")
    period, hours = ("--start", f"{start}Z", "--end", f"{end}Z"), int(seconds) / 3600
    (row,) = (each for each in json.loads(usage("--json", *period))["users"] if each["user"] == "ops")
    assert (row["account"], row["jobs"], row["jobs_without_summary"]) == ("staff", 1, 0)
    assert [row[key] for key in ("cpu_hours", "cpu_hours_used", "memory_gib_hours_wasted")] == [
        within_5_percent(each) for each in (2 * hours, 4 / 3600, 0.75 * hours)
    ]
    (line,) = (each for each in csv.DictReader(usage("--csv", *period).splitlines()) if each["user"] == "ops")
    assert float(line["cpu_hours_wasted"]) == row["cpu_hours_wasted"]


@pytest.mark.long
def test_summary_outlasts_a_stopped_recorder_and_a_stopped_store():
    script = f"{load(4, 200)}; until [ -e go-$SLURM_JOB_ID ]; do sleep 1; done"
    job = as_alice(sbatch("-w cpu2 --mem=300M", script))
    try:
        wait_until(lambda: (stored(job) or {}).get("cpu_seconds", 0) >= 4, "its load", 120)
        on("head1", "systemctl stop motley-usage-store")
        on("cpu2", "systemctl stop motley-usage-recorder")
        as_alice(f"touch go-{job}")
        wait_until(lambda: job_field(job, "State") == "COMPLETED", "the job to end")
        on("cpu2", "systemctl start motley-usage-recorder")
        wait_until(lambda: on("cpu2", "ls /var/lib/motley-usage-recorder"), "the record to wait on the disk")
        on("cpu2", "systemctl restart motley-usage-recorder")
    finally:
        as_alice(f"touch go-{job}")
        on("cpu2", "systemctl start motley-usage-recorder")
        on(
            "head1",
            "systemctl start motley-usage-store; until motley-node usage show 0:0:0; do sleep 0.2; done",
        )
    used = final(job)
    assert (used["cpu_seconds"], used["memory_mib"]) == (within_5_percent(4), within_5_percent(200))
    assert used["readings"] > 1


@pytest.mark.long
def test_restore_brings_back_what_the_store_has_lost(tmp_path):
    used, draft = final(job := as_alice(sbatch("-p cpu", "true"))), Draft(tmp_path / "site")
    draft.report("backup", flags=["--out", tmp_path / "backups"])
    on("head1", "systemctl stop motley-usage-store; rm -r /var/lib/motley-usage-store")
    restore("head1")
    assert stored(job) is None
    report = draft.report("restore", flags=["--backup", tmp_path / "backups"])
    assert (report["restored"], report["job_usage"] > 0, stored(job)) == ({}, True, used)


@pytest.mark.long
def test_node_without_the_role_runs_jobs_and_they_count_as_without_a_summary(draft):
    draft.data["monitoring"]["job_usage"] = False
    wait_until_idle("cpu2")
    # As of a job that is between two steps, for which the removal does not wait.
    on("cpu2", "SLURM_JOB_ID=99999999 SLURM_JOB_UID=0 /etc/slurm/motley-prolog.d/00-usage")
    pinned = "find /sys/fs/cgroup -name job_99999999"
    assert on("cpu2", pinned)
    try:
        draft.apply("cpu2")
        assert on("cpu2", pinned) == ""
        assert (
            on("cpu2", "find /etc /run/motley /var/lib -maxdepth 3 -name '*-usage*' -o -path '/run/*/usage'")
            == ""
        )
        start = datetime.now(UTC).isoformat()
        on("login1", sbatch("--wait -w cpu2", "sleep 2"), "ops")
    finally:
        restore("cpu2")
    (row,) = (
        each for each in json.loads(usage("--json", "--start", start))["users"] if each["user"] == "ops"
    )
    assert (row["jobs"], row["jobs_without_summary"], row["cpu_hours_wasted"]) == (1, 1, 0)


def test_period_ends_now_at_the_latest():
    report = json.loads(usage("--end", "2099-01-01", "--json"))
    assert datetime.fromisoformat(report["end"]) <= datetime.now(UTC)
