"""Jobs whose load is known: so many CPU seconds consumed and MiB touched, however busy the machine is."""

import json
import shlex

import pytest

from motley.waiting import wait_until

# CPU SECONDS, OWN MIB, SHARED MIB, TASKS. All the tasks of a node hold their memory at the same moment.
PROGRAM = """
import mmap, os, sys, time
seconds, own, shared, tasks = map(int, sys.argv[1:])
kept = bytearray(b"x") * (own << 20)
# A container's /dev/shm is too small.
os.ftruncate(memory := os.memfd_create("shared"), max(shared << 20, 1))
with open(name := f"/tmp/load-{os.environ['SLURM_JOB_ID']}", "a+b", 0) as board:
    def meet(lines):
        board.write(f"/proc/{os.getpid()}/fd/{memory}\\n".encode())
        while len(found := os.pread(board.fileno(), 4096, 0).split()) < lines:
            time.sleep(0.1)
        return found[0]
    pages = mmap.mmap(os.open(meet(tasks), os.O_RDWR), 0)
    for place in range(0, shared << 20, 4096):
        pages[place] = 1
    meet(2 * tasks)
while time.process_time() < seconds:
    sum(range(10000))
if os.environ.get("SLURM_LOCALID", "0") == "0":
    os.unlink(name)
"""


def load(seconds, own_mib=0, shared_mib=0, tasks=1):
    return f"python3 -ISc {shlex.quote(PROGRAM)} {seconds} {own_mib} {shared_mib} {tasks}"


def steps_after_a_file_in_memory(options, seconds):
    """A command that prints its job's id. Its last step fits only if the file of the first does not count."""
    file = "/dev/shm/left-$SLURM_JOB_ID"
    steps = (
        f"echo $SLURM_JOB_ID; srun fallocate -l 55M {file} && srun {load(seconds)} && "
        f"srun {load(seconds, 150)}; status=$?; srun rm {file}; exit $status"
    )
    return f"salloc --quiet --time=20 --mem=200M {options} sh -c {shlex.quote(steps)}"


def sbatch(options, script):
    return f"sbatch --parsable --time=20 --output=/dev/null {options} --wrap {shlex.quote(script)}"


def stored(on_controller, job, flags=""):
    """Of all the runs of the job."""
    return json.loads(on_controller(f"/usr/local/sbin/motley-node usage show {job}:0:{2**32} {flags}"))


def final(on_controller, job, nodes=1, seconds=300):
    def is_final():
        summary = stored(on_controller, job)
        return summary and summary["is_final"] and summary["nodes"] == nodes

    wait_until(is_final, f"the summary of job {job}", seconds)
    return stored(on_controller, job)


def within_5_percent(value):
    return pytest.approx(value, rel=0.05)
