"""What the last release built and stored is taken over: jobs, history, secrets, a backup and results."""

import json
import re
import subprocess

import pytest
import yaml

from in_lab import Draft, as_alice, attempt, held_job, job_field, motley, on, running_job
from motley.lab.places import STATE
from motley.lab.steps import CHECKOUT
from programs import plain_environment

RELEASE = "633cf55"
SITE = "tests/molecule/recovery/site"
BENCHMARK = {
    "summary": "A known figure",
    "run": "echo rate 4242",
    "figure": r"rate (\S+)",
    "better": "higher",
}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """Its checkout, with its lab of two controllers up."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.check_output(["git", "-C", CHECKOUT, "archive", RELEASE])
    subprocess.run(["tar", "-xC", folder], input=archive, check=True)
    site = yaml.safe_load((file := folder / SITE / "cluster.yml").read_text())
    site["shares"]["apps"] = site["shares"]["home"] | {"path": "/apps", "source": "/srv/shared/apps"}
    site["software"] = {"path": "/apps", "applications": ["bwa"]}
    file.write_text(yaml.safe_dump(site, sort_keys=False))
    (folder / SITE / "benchmarks").mkdir()
    (folder / SITE / "benchmarks/known.yml").write_text(yaml.safe_dump(BENCHMARK))
    motley("lab.down")
    old(folder, "lab.up")
    yield folder
    motley("lab.down")


def old(folder, *words):
    command = [folder / "motley", *words, "--site", folder / SITE]
    result = subprocess.run(command, env=plain_environment(), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def secrets():
    return {file.name: file.read_bytes() for file in (STATE / "secrets").iterdir()}


def test_all_that_the_last_release_stored_opens(release, tmp_path):
    benchmarked = json.loads(old(release, "bench.app", "--only", "known", "--user", "alice", "--json"))
    assert {each["value"] for each in benchmarked["results"]} == {4242}
    ended = as_alice("sbatch --parsable --wait --output=/dev/null --job-name=before --wrap true")
    password, sealed = old(release, "secret.show", "--name", "database_password"), secrets()
    key = on("cpu1", "sha256sum /etc/munge/munge.key")
    draft = Draft(tmp_path / "site")
    on("cpu1", "echo '192.0.2.7 by-hand' >>/etc/hosts")
    with held_job() as held:
        old(release, "backup", "--out", tmp_path / "backups")
        # In the old release's image, and then through the new commands.
        waiting = "until [ -e go-$SLURM_JOB_ID ]; do sleep 0.5; done"
        bwa = "/apps/commands/bwa/0.7.18/bwa-exec"
        on("cpu1", f"printf '%s\\n' '{waiting}' >waiting.sh", "alice")
        with running_job("--nodes=2", step=True, script=f"{bwa} sh waiting.sh && {bwa} sinfo"):
            draft.apply()
            assert {each["status"] for each in draft.report("software.build")["builds"]} == {"current"}
            assert draft.report("software.prune")["removed"] == []
            for flags in ([], ["--full"]):
                assert {each["status"] for each in draft.apply(flags=flags).values()} == {"ok"}
        assert as_alice(f"sacct -nX --jobs={ended} --format=JobName,State").split() == ["before", "COMPLETED"]
        assert motley("secret.show", "--site", draft.folder, "--name", "database_password").stdout == password
        assert sealed.items() <= secrets().items()
        assert on("cpu1", "sha256sum /etc/munge/munge.key") == key
        reported = motley("report", "--site", draft.folder, "--out", page := tmp_path / "report.html")
        assert reported.returncode == 0, reported.stderr
        assert re.search(r"4,?242", page.read_text())
        assert "is left out" not in page.read_text() + reported.stderr
        assert attempt("head2", "test -e /usr/local/share/motley/qsub.py").returncode
        assert on("cpu1", "getent hosts by-hand").startswith("192.0.2.7")
        assert draft.report("verify")["ok"]

        draft.data["scheduler"]["torque"], draft.data["access"]["firewall"] = False, False
        del draft.data["users"]["local"]["bob"], draft.data["access"]["ports"]
        draft.data["policy"]["accounts"]["physics"]["users"] = ["alice"]
        draft.apply()
        assert attempt("head2", "test -e /usr/local/bin/qsub").returncode
        assert attempt("head2", "true", "bob").returncode
        # Its packages stay, as it did not record them.
        assert on("cpu1", "command -v qstat && nft list tables") == "/usr/bin/qstat"

        for host in ("head2", "head1"):
            on(host, "systemctl stop slurmctld")
        on("head1", "rm -r /vault/state/*")
        assert [*draft.report("restore", flags=["--backup", tmp_path / "backups"])["restored"]] == ["state"]
        assert job_field(held, "State") == "PENDING"
    assert as_alice("srun --immediate=90 id -un") == "alice"
