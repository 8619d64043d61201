"""The real slurmctld and slurmdbd enforce the policy."""


def test_members_job_is_charged_to_her_account(host, alice):
    job = alice("sbatch --parsable --time=1-0 --wrap true").stdout.strip()
    assert host.check_output(f"squeue --noheader --job={job} --format=%a") == "physics"


def test_job_over_the_limit_is_refused(alice):
    assert "QOSMaxWallDurationPerJobLimit" in alice("sbatch --time=2-0 --wrap true").stderr


def test_user_without_an_account_is_refused(host):
    assert "Invalid account" in host.run("runuser -u daemon -- sbatch --wrap true").stderr
