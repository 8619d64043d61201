"""A real job's load reaches the store."""

from known_load import final, load, sbatch, within_5_percent


def test_jobs_cpu_time_and_memory_are_stored(host, alice):
    used = final(host.check_output, alice(sbatch("", load(4, 200))).stdout.strip())
    assert (used["cpu_seconds"], used["memory_mib"]) == (within_5_percent(4), within_5_percent(200))


def test_user_cannot_read_the_store(alice):
    assert "only root and slurm" in alice("/usr/local/sbin/motley-node usage show 1:0:1").stderr
