"""The real slurmd runs jobs, with settings that it has fetched from the controller."""

from motley.waiting import wait_until


def test_job_runs_on_the_node_as_its_user(hosts, alice):
    result = hosts["head1"].run(
        "timeout 60 runuser --login alice --command \"srun sh -c 'hostname; id -un'\""
    )
    assert result.stdout.split() == ["node1", "alice"], result.stderr


def test_running_job_survives_a_restart(host, alice):
    alice("sbatch --wrap 'touch started; until [ -e go ]; do sleep 0.2; done; touch ended'")
    wait_until(lambda: alice("test -e started").succeeded, "the job to start")
    host.check_output("systemctl restart slurmd")
    alice("touch go")
    wait_until(lambda: alice("test -e ended").succeeded, "the job to end")
