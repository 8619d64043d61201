"""A scratch disk, and the limits on logins, in a QEMU guest with cgroup v2. It needs no lab."""

import shlex

import pytest

from motley.derive import private_tmp
from newcomer import SSH_OPTIONS, build_disk
from plain_guest import ADDRESS, BASE, booted
from sites import load, tiny_with

pytestmark = pytest.mark.long
EQUIP = rf"""
set -e
echo node1 >"$1/etc/hostname" && : >"$1/etc/resolv.conf"
printf 'auto eth0\niface eth0 inet static\naddress {ADDRESS}/24\n' >"$1/etc/network/interfaces.d/card"
"""
DISK = "/dev/nvme0n1"
SITE = f"""
scheduler: {{private_tmp: true}}
groups: {{nodes: {{scratch: {{disk: {DISK}}}}}}}
"""
ADD_USERS = """
set -e
ssh-keygen -qt ed25519 -N '' -f /root/key
cat /root/key.pub >>/root/.ssh/authorized_keys
install -D /root/key.pub /etc/skel/.ssh/authorized_keys
useradd --create-home ann; useradd --create-home ben
"""
HOLD = 'python3 -c \'import sys; held = b"x" * ({} << 20); print("had it", flush=True); sys.stdin.read()\''
# Two processes spin for ten seconds. It prints how many CPUs they got.
SPIN = """
import os, time
start = time.monotonic()
is_child = not os.fork()
before = sum(os.times()[:2])
while time.monotonic() < start + 10: pass
if not is_child:
    os.wait()
    print((sum(os.times()[:4]) - before) / (time.monotonic() - start))
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    build_disk(folder := tmp_path_factory.mktemp("guest"), f"{BASE},libpam-systemd,e2fsprogs,fdisk", EQUIP)
    with (folder / "second").open("wb") as file:
        file.truncate(128 << 20)
    disk = ("-drive", f"file={folder}/second,format=raw,if=none,id=d", "-device", "nvme,serial=1,drive=d")
    with booted(folder, devices=disk) as guest:
        assert guest.run(ADD_USERS).returncode == 0
        yield guest


def erase(guest):
    assert guest.run(f"dd if=/dev/zero of={DISK} bs=1M count=128 conv=fsync; udevadm settle").returncode == 0


@pytest.mark.parametrize(
    ("filling", "named"),
    [
        (f"mkfs.ext4 -q -L results {DISK}", "ext4"),
        (f"mkswap {DISK}", "swap"),
        (f"echo , | sfdisk {DISK}", "dos"),
        (f"dd if=/dev/urandom of={DISK} bs=1k seek=9000 count=1", "data"),
        (f"dd if=/dev/urandom of={DISK} bs=1M seek=100 count=1", "data"),
        # One byte, between two samples.
        (f"printf x | dd of={DISK} bs=1 seek={64 * 2**20 + 2**16}", "data"),
    ],
)
def test_disk_that_holds_data_is_left_as_it_is(guest, filling, named):
    erase(guest)
    before = guest.run(f"{filling} >/dev/null; md5sum <{DISK}").stdout
    assert f"{DISK} holds {named}, so it is not formatted" in guest.play("scratch", scratch_disk=DISK)
    assert guest.run(f"md5sum <{DISK}").stdout == before
    guest.run(f"wipefs --all {DISK}")


def test_blank_disk_is_formatted_once_and_mounted_at_each_boot(guest):
    erase(guest)
    profile = load(guest.folder / "site", tiny_with(SITE)).hosts["node1"].profile
    variables = {"scratch_disk": DISK, "mounts_folders": private_tmp.scratch_mounts(profile)}
    assert "failed=0" in (output := guest.play("scratch", "mounts", **variables)), output
    guest.run(f"touch {private_tmp.BASE}/kept")
    guest.reboot()
    assert "changed=0" in guest.play("scratch", "mounts", **variables)
    assert guest.run(f"findmnt -no SOURCE -T {private_tmp.BASE}/kept").stdout == f"{DISK}\n"


def login(user, command):
    return shlex.join(["ssh", *SSH_OPTIONS, "-i/root/key", f"{user}@localhost", command])


def test_all_logins_of_a_user_share_the_limits(guest):
    assert "failed=0" in guest.play("user_limits", user_limits_cpus=1, user_limits_memory_mib=200)

    def has(user, mebibytes):
        return "had it" in guest.run(login(user, HOLD.format(mebibytes))).stdout

    def survive_together(first, second):
        """The second login runs while the first holds its memory."""
        later = (
            f"read line; {login(second, HOLD.format(120))} </dev/null >/dev/null; s=$?; echo >hold; exit $s"
        )
        script = f"rm -f hold; mkfifo hold; cat hold | {login(first, HOLD.format(120))} | ({later})"
        return not guest.run(f"set -o pipefail; {script}").returncode

    assert [has("ann", 100), has("ann", 300), has("root", 300)] == [True, False, True]
    assert [survive_together("ann", "ben"), survive_together("ann", "ann")] == [True, False]
    cpus = [
        float(guest.run(login(user, f"python3 -c {shlex.quote(SPIN)}")).stdout) for user in ("ann", "root")
    ]
    assert cpus[0] < 1.15 < cpus[1]
