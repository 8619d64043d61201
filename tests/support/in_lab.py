"""Helpers for tests that run against the lab."""

import functools
import json
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import yaml

from motley.checks.gmetad import DUMP_GANGLIA, read_ganglia
from motley.derive.private_tmp import BASE as JOBS_TMP
from motley.engine.playbook import ansible_environment
from motley.lab.places import RUNNING_SITE, container
from motley.model.hostlist import Hostlist
from motley.model.load import load_site
from motley.waiting import wait_until

SSH = "ssh -n -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"


def run(*words, stdin="", seconds=900, **variables):
    environment = ansible_environment() | variables
    return subprocess.run(
        list(map(str, words)), env=environment, input=stdin, capture_output=True, text=True, timeout=seconds
    )


def motley(*words, **options):
    return run(Path(sys.executable).with_name("motley"), *words, **options)


def attempt(host, script, user="root"):
    """Not over SSH, so that it works while a test has broken that."""
    return run("podman", "exec", container(host), "timeout", "300", "runuser", "-l", user, "-c", script)


def on(host, script, user="root"):
    result = attempt(host, script, user)
    assert result.returncode == 0, f"{host}: {script}\n{result.stdout}{result.stderr}"
    return result.stdout.strip()


@functools.cache
def login_host():
    return load_site(RUNNING_SITE / "cluster.yml").with_role("login")[0].name


def as_alice(script):
    return on(login_host(), script, "alice")


def give_ssh_key(user):
    """For logins between the lab's hosts."""
    make = "ssh-keygen -qt ed25519 -N '' -f .ssh/id_ed25519 && cp .ssh/id_ed25519.pub .ssh/authorized_keys"
    on(login_host(), f"test -e .ssh/id_ed25519 || {{ mkdir -pm 700 .ssh && {make}; }}", user)


def job_field(job, field):
    return as_alice(f"squeue --noheader --states=all --jobs={job} --Format={field}:200")


def jobs_tmp(job):
    """Where its first node keeps the /tmp of a running job."""
    return f"{JOBS_TMP}/{job_field(job, 'BatchHost')}/{job}/.{job}/_tmp"


def node_field(node, letters):
    return on("head1", f"sinfo --noheader --Node --nodes={node} --format='{letters}' | head -1")


def wait_for_empty_queue():
    wait_until(lambda: not on("head1", "squeue --noheader"), "the queue to empty")


@contextmanager
def held_job(options=""):
    job = as_alice(f"sbatch --parsable --hold --output=/dev/null {options} --wrap true")
    try:
        yield job
    finally:
        attempt("head1", f"scancel {job}")


@contextmanager
def running_job(options="", step=False, script="until [ -e go-$SLURM_JOB_ID ]; do sleep 0.5; done"):
    """Afterwards, requires that the job was never disturbed."""
    script = f'srun sh -c "touch began-$SLURM_JOB_ID; {script}"' if step else script
    job = as_alice(f"sbatch --parsable --no-requeue --time=20 --output=/dev/null {options} --wrap '{script}'")
    try:
        wait_until(lambda: job_field(job, "State") == "RUNNING", f"job {job} to start")
        wait_until(lambda: not step or as_alice(f"find . -name began-{job}"), "its step")
        yield job
    finally:
        as_alice(f"touch go-{job}")
    wait_until(lambda: job_field(job, "State") not in ("RUNNING", "COMPLETING"), f"job {job} to end")
    assert job_field(job, "State") == "COMPLETED"


@contextmanager
def slurm_with(*lines):
    """For a while, slurm.conf also has these lines."""
    conf = "/etc/slurm/slurm.conf"
    on("head1", f"cp {conf} /run/slurm.conf.before; printf '%s\\n' {shlex.join(lines)} >>{conf}")
    try:
        on("head1", "scontrol reconfigure")
        yield
    finally:
        on("head1", f"cat /run/slurm.conf.before >{conf}; scontrol reconfigure")


@contextmanager
def stand_in_gpus(told):
    """For a while, the stand-in nvidia-smi of gpu1 tells this."""
    on("gpu1", f"echo '{json.dumps(told)}' >/run/new && mv /run/new /run/standin-gpus.json")
    try:
        yield
    finally:
        on("gpu1", "rm /run/standin-gpus.json")


def ganglia_metrics():
    return read_ganglia(on("head1", DUMP_GANGLIA))


class Draft:
    """A copy of the lab's site, for a test to edit and apply."""

    def __init__(self, folder):
        self.folder = shutil.copytree(RUNNING_SITE, folder, ignore=shutil.ignore_patterns(".motley"))
        # With one stamp, every draft has seen what another applied.
        (stamp := RUNNING_SITE / ".motley").mkdir(exist_ok=True)
        (folder / ".motley").symlink_to(stamp)
        (folder / "cluster.yml").touch()
        self.site = load_site(folder / "cluster.yml")
        self.data = yaml.safe_load(self.site.file.read_text())

    def address(self, host):
        return str(self.site.address(self.site.hosts[host]))

    def write(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(content.encode())

    def save(self):
        self.site.file.write_text(yaml.safe_dump(self.data, sort_keys=False))
        return self.folder

    def report(self, command, hosts=None, status=0, flags=()):
        flags = [*flags, *(["--hosts", hosts] if hosts else [])]
        result = motley(command, "--site", self.save(), "--json", *flags)
        assert result.returncode == status, result.stdout + result.stderr
        return json.loads(result.stdout)

    def failed_checks(self, hosts=None):
        junit = self.folder.parent / "junit.xml"
        checks = self.report("verify", hosts, 1, ["--junit", junit])["checks"]
        cases = ElementTree.parse(junit).iter("testcase")
        told = [any(each.tag in ("failure", "error") for each in case) for case in cases]
        assert told == [each["status"] == "failed" for each in checks]
        return {
            (each["name"], each["subject"]): each["message"] for each in checks if each["status"] == "failed"
        }

    def apply(self, hosts=None, status=0, flags=()):
        """What happened to each host."""
        return self.report("apply", hosts, status, flags)["hosts"]

    @contextmanager
    def started(self, command, *flags):
        words = [Path(sys.executable).with_name("motley"), command, "--site", self.save(), "--json", *flags]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        # A shell starts what runs in the background with that signal ignored.
        words = ["env", "--default-signal=INT", *words]
        with subprocess.Popen(words, env=ansible_environment(), text=True, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()


def restore(hosts):
    result = motley("apply", "--site", RUNNING_SITE, "--hosts", hosts, "--allow", "older-site", "--json")
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads(result.stdout)["hosts"]


def read_until(process, text):
    """Of its progress."""
    assert any(text in line for line in process.stderr), f"it never said {text}: {process.stdout.read()}"


def wait_until_idle(node):
    wait_until(lambda: node_field(node, "%T") == "idle", f"{node} to be idle", 120)


def told(plan, *kinds):
    """A plan's sentences, by host."""
    found = defaultdict(set)
    for item in (item for kind in kinds for item in plan[kind]):
        for host in Hostlist.parse(item["hosts"]):
            found[host].add(item["text"])
    return found
