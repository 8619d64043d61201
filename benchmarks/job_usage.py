"""What recording job usage costs a node: `.venv/bin/python benchmarks/job_usage.py`, with the lab up.

It is the CPU time of the recorder's service, children included, as systemd counts it. A lab node has two
cores, so the 128 jobs of cpu2 are real cgroups with a process each, which the real prolog announces.
"""

import subprocess
import time

from motley.lab.places import container
from motley.waiting import wait_until

SECONDS, MANY, FIRST_ID = 270, 128, 60_000_000
CASES = {"cpu1": "one job", "gpu1": "one job with two GPUs", "cpu2": f"{MANY} jobs"}
EACH = (
    f"export SLURM_JOB_UID=0; for id in $(seq {FIRST_ID} {FIRST_ID + MANY - 1}); do export SLURM_JOB_ID=$id"
)
SCRIPT = "/etc/slurm/motley-{}.d/00-usage"
FILL = f"""{EACH}; read -r _ _ _ folders </run/motley/usage/$id
  sleep {SECONDS + 300} >/dev/null 2>&1 & echo $! >>/run/benchmark.pids
  for folder in $folders; do mkdir $folder/step_batch; echo $! >$folder/step_batch/cgroup.procs; done
done"""
EMPTY = f"""kill $(cat /run/benchmark.pids); rm /run/benchmark.pids; sleep 2
{EACH}; read -r _ _ _ folders </run/motley/usage/$id
  for folder in $folders; do rmdir $folder/step_batch; done
done"""


def on(host: str, script: str, user: str = "root") -> str:
    words = ["podman", "exec", container(host), "runuser", "--login", user, "--command", script]
    return subprocess.check_output(words, text=True).strip()


def spent(host: str) -> float:
    """The unit's cgroup is in the v2 tree under both versions."""
    files = "/sys/fs/cgroup/{,unified/}system.slice/motley-usage-recorder.service/cpu.stat"
    return int(on(host, f"grep -hs ^usage_usec {files} || true").split()[1]) / 1e6


def script_seconds(name: str) -> float:
    timed = on("cpu2", f"TIMEFORMAT='%U %S'; {{ time {{ {EACH}; {SCRIPT.format(name)}; done; }}; }} 2>&1")
    return sum(map(float, timed.split())) / MANY


def main() -> None:
    submit = f"sbatch --parsable --output=/dev/null --mem=50M --wrap 'sleep {SECONDS + 60}'"
    jobs = [on("login1", f"{submit} {where}", "alice") for where in ("-w cpu1", "--gres=gpu:2")]
    try:
        wait_until(lambda: on("head1", f"squeue -h -t R -j {','.join(jobs)} | wc -l") == "2", "the jobs", 300)
        prolog = script_seconds("prolog")
        try:
            on("cpu2", FILL)
            before, began = {host: spent(host) for host in CASES}, time.monotonic()
            time.sleep(SECONDS)
            used, seconds = {host: spent(host) - before[host] for host in CASES}, time.monotonic() - began
        finally:
            on("cpu2", EMPTY)
            epilog = script_seconds("epilog")
    finally:
        on("head1", f"scancel {' '.join(jobs)}")
    for host, case in CASES.items():
        share = used[host] / seconds
        print(f"{case}: {used[host] * 1000:.0f} ms of CPU in {seconds:.0f} s: {share:.3%} of a core")
    print(f"prolog and epilog: {(prolog + epilog) * 1000:.1f} ms of CPU for each job")


if __name__ == "__main__":
    main()
