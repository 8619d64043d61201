"""The real mkfs and wipefs, on a loop device."""

import pytest

DISK = "/dev/nvme1n1"
ERASE = f"dd if=/dev/zero of={DISK} bs=1M count=64 conv=fsync"


def test_blank_disk_is_formatted_once(host, rerun):
    identity = f"blkid --cache-file=/dev/null --output=export {DISK}"
    assert "TYPE=ext4" in (before := host.check_output(identity))
    rerun()
    assert host.check_output(identity) == before


@pytest.mark.parametrize(
    ("filling", "named"),
    [
        (f"mkfs.ext4 -q -L results {DISK}", "ext4"),
        (f"mkswap {DISK}", "swap"),
        (f"dd if=/dev/urandom of={DISK} bs=1k seek=9000 count=1", "data"),
    ],
)
def test_disk_that_holds_data_is_left_as_it_is(host, rerun, filling, named):
    before = host.check_output(f"{ERASE}; {filling} >/dev/null; sha256sum <{DISK}")
    assert f"{DISK} holds {named}, so it is not formatted" in rerun(fails=True)
    assert host.check_output(f"sha256sum <{DISK}") == before


def test_missing_disk_is_named(rerun):
    assert "/dev/sdz is no disk of this host" in rerun(fails=True, scratch_disk="/dev/sdz")
