"""Users' scratch folders, through real logins, jobs and the portal."""

import time

import pytest

from in_lab import SSH, Draft, as_alice, attempt, give_ssh_key, on, restore
from portal import visitors

pytestmark = pytest.mark.long
HOSTS = "head1,login1,cpu1,cpu2"
SOURCE = "/srv/shared/fast"
PRIVATE = "directory alice 700"
# A FUSE mount that nothing serves blocks every access, as a dead server's does.
DEAD = (
    "exec 9<>/dev/fuse; mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0,allow_other dead /fast"
)
# As on a server that squashes it, root has no rights in another's folder.
SQUASHED = "setpriv --bounding-set=-dac_override,-dac_read_search,-fowner,-chown"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    draft = Draft(tmp_path_factory.mktemp("scratch") / "site")
    share = {"path": "/fast", "source": SOURCE, "type": "none", "options": "bind", "user_scratch": True}
    draft.data["shares"]["fast"] = share | {"clients": ["login", "cpu"]}
    on("login1", f"rm -rf {SOURCE}; mkdir -m 755 {SOURCE}")
    give_ssh_key("alice")
    try:
        draft.apply(HOSTS)
        draft.made = on("login1", "stat -c '%n %U %a' /fast/*").splitlines()
        yield draft
        on("login1", "motley-scratch; echo kept >/fast/alice/data", "alice")
    finally:
        restore(HOSTS)
    assert on("login1", f"cat {SOURCE}/alice/data; rm -r {SOURCE}") == "kept"
    assert (
        as_alice("echo ${SCRATCH-unset}; srun --time=1 -w cpu1 sh -c 'echo ${SCRATCH-unset}'")
        == "unset\nunset"
    )
    left = "ls -d /etc/ssh/sshrc /usr/local/bin/motley-scratch; systemctl list-units -q 'motley-scratch*'"
    assert not attempt("login1", left).stdout


@pytest.fixture(autouse=True)
def no_folders(site):
    """As for a user whom the site does not list."""
    empty = f"rm -rf {SOURCE}/*; chown root {SOURCE}; chmod 755 {SOURCE}"
    on("login1", empty)
    yield
    on("login1", empty)


def folder():
    return attempt("login1", f"stat -c '%F %U %a' {SOURCE}/alice").stdout.strip()


def without_login(command):
    return on("login1", f"runuser -u alice -- {command}")


def test_listed_users_have_folders_after_apply_and_nothing_is_left_to_do(site):
    assert site.made == [f"/fast/{name} {name} 700" for name in ("alice", "bob", "ops")]
    assert not site.report("plan", HOSTS)["differs"]


def test_login_shell_makes_a_private_folder_and_its_jobs_work_there():
    session = "echo $SCRATCH; srun --time=1 -w cpu1 touch $SCRATCH/result"
    assert on("login1", f"echo '{session}' | runuser -u alice -- {SSH.replace('-n', '-T')} login1").endswith(
        "/fast/alice"
    )
    assert (folder(), as_alice("ls $SCRATCH")) == (PRIVATE, "result")
    assert "Permission denied" in attempt("login1", "ls /fast/alice", "bob").stderr


def test_copying_files_in_can_be_the_first_thing_that_a_user_does():
    without_login(f"rsync -e '{SSH.replace(' -n', '')}' /etc/hostname login1:/fast/alice/in")
    assert (folder(), on("login1", "cat /fast/alice/in")) == (PRIVATE, "login1")


def test_job_that_no_login_shell_submitted_has_the_folder_from_its_start():
    options = "--wait --time=1 -w cpu1 --chdir=/fast/alice --output=/fast/alice/out"
    without_login(f"sbatch {options} --wrap 'echo $SCRATCH $PWD'")
    assert (folder(), on("login1", "cat /fast/alice/out")) == (PRIVATE, "/fast/alice /fast/alice")


def test_signing_in_to_the_portal_makes_the_folder():
    with visitors("alice"):
        assert folder() == PRIVATE


def test_x11_is_still_forwarded():
    on("login1", "command -v xauth || apt-get -qq install --no-install-recommends xauth")
    shown = as_alice(f"rm -f .Xauthority; DISPLAY=:77 {SSH} -Y login1 'xauth list $DISPLAY'")
    assert "MIT-MAGIC-COOKIE-1" in shown


@pytest.mark.parametrize("command", ["mkdir -m 777", "ln -s /home/bob", "ln -s /etc/none", "touch"])
def test_what_another_user_has_put_there_is_neither_changed_nor_used(command):
    on("login1", f"chmod 1777 /fast; runuser -u bob -- {command} /fast/alice")
    before = (folder(), on("login1", "stat -c '%U %a' /home/bob"))
    result = attempt(
        "login1", "env -u SCRATCH srun --time=1 -w cpu1 printenv SCRATCH; echo $SCRATCH", "alice"
    )
    assert result.stdout.split() == ["/nonexistent/scratch"] * 2
    assert "/fast/alice exists, and is not a folder of alice's" in result.stderr
    assert (folder(), on("login1", "stat -c '%U %a' /home/bob")) == before


def test_where_root_is_squashed_the_user_makes_the_folder_or_the_admin_is_told():
    on("login1", "chown daemon /fast")
    assert "give it mode 1777" in attempt("login1", f"{SQUASHED} motley-scratch make alice").stderr
    on("login1", f"chmod 1777 /fast; {SQUASHED} motley-scratch make alice")
    assert folder() == PRIVATE


def test_nothing_is_made_on_the_bare_mount_point():
    script = 'umount /fast; motley-scratch make alice; runuser -l alice -c "printenv SCRATCH"; ls -A /fast'
    result = attempt("login1", f"unshare --mount sh -c '{script}'")
    assert (result.stdout, result.stderr) == ("/fast/alice\n", "motley-scratch: /fast is not mounted\n" * 2)


def test_dead_server_holds_up_a_login_for_seconds():
    started = time.monotonic()
    result = attempt("login1", f"unshare --mount sh -c '{DEAD}; runuser -l alice -c \"printenv SCRATCH\"'")
    assert (result.stdout, result.stderr) == ("/fast/alice\n", "motley-scratch: /fast does not answer\n")
    assert time.monotonic() - started < 15
