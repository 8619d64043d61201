"""The lab on a machine as most people have it: Debian 13, whose cgroups are v2 only."""

import shlex

import pytest

from known_load import final, load, sbatch, steps_after_a_file_in_memory, within_5_percent
from newcomer import newcomers_machine

pytestmark = pytest.mark.long
GRAB = 'python3 -c \'bytearray(b"x") * ({} << 20); print("had it")\''


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with newcomers_machine(tmp_path_factory.mktemp("guest")) as run:
        assert run("stat -fc %T /sys/fs/cgroup").stdout.strip() == "cgroup2fs"
        up = run("./motley lab.up --site tests/full/two_hosts")
        assert up.returncode == 0, up.stdout + up.stderr
        yield run


def as_alice(guest, command):
    return guest(f"./motley lab.shell --host head1 --user alice --cmd {shlex.quote(command)}")


def test_a_jobs_memory_limit_holds(guest):
    assert "had it" in as_alice(guest, f"srun --mem=300M {GRAB.format(100)}").stdout
    over = as_alice(guest, f"srun --mem=100M {GRAB.format(300)}")
    assert ("had it" in over.stdout, "Out Of Memory" in over.stderr) == (False, True), over.stderr


def test_a_job_opens_only_its_own_gpu(guest):
    opened = as_alice(
        guest, "srun --gres=gpu:1 sh -c 'for gpu in /dev/nvidia?; do true <$gpu && echo $gpu; done'"
    )
    assert opened.stdout.split() == ["/dev/nvidia0"], opened.stderr


def summary(guest, job):
    def on_controller(command):
        return guest(f"./motley lab.shell --host head1 --cmd {shlex.quote(command)}").stdout

    return final(on_controller, job, seconds=900)


def test_what_a_job_of_known_load_used_is_stored(guest):
    # Under emulation, Slurm's own processes take seconds, and under v2 they count.
    job = as_alice(
        guest, sbatch("--wait -n2 --mem=1400M", f"srun {load(100, 400, 300, tasks=2)}")
    ).stdout.strip()
    used = summary(guest, job)
    assert (used["cpu_seconds"], used["memory_mib"]) == (within_5_percent(200), within_5_percent(1100))
    assert guest(f"find /sys/fs/cgroup -name job_{job}").stdout == ""


def test_file_that_a_step_leaves_in_memory_does_not_count_against_later_ones(guest):
    ran = as_alice(guest, steps_after_a_file_in_memory("", 75))
    assert ran.returncode == 0, ran.stderr
    used = summary(guest, ran.stdout.strip())
    assert used["cpu_seconds"] == within_5_percent(150)


def test_lab_down_leaves_nothing(guest):
    assert guest("./motley lab.down").returncode == 0
    assert (
        guest("podman ps --all --quiet; ls -d /var/lib/motley-lab; ip -o link show type bridge").stdout == ""
    )
