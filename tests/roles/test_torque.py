"""A PBS script runs on the real Slurm."""

from motley.waiting import wait_until

SCRIPT = """\
#!/bin/sh
#PBS -N hello
#PBS -l nodes=1:ppn=1,walltime=00:05:00
echo "$PBS_JOBNAME $PBS_O_WORKDIR $(cat $PBS_NODEFILE)" >result
sleep 300
"""


def test_script_is_submitted_shown_and_deleted(host, alice, playbook_dir):
    (playbook_dir / "job.pbs").write_text(SCRIPT)
    submitted = alice("qsub /srv/shared/job.pbs")
    assert submitted.succeeded, submitted.stderr
    wait_until(lambda: alice("test -s result").succeeded, "the job to start")
    assert alice("cat result").stdout == "hello /home/alice head1\n"
    assert {"hello", "alice", "R"} <= set(alice("qstat").stdout.split())
    assert host.check_output("squeue --noheader --format=%l") == "5:00"
    assert alice(f"qdel {submitted.stdout.strip()}").succeeded
    wait_until(lambda: not host.check_output("squeue --noheader"), "the job to end")
