"""A container has no disks. The long test `guest-kernel` has those cases."""


def test_folder_is_roots(host):
    assert host.check_output("stat -c '%F %U %a' /local/motley-jobs") == "directory root 755"


def test_missing_disk_is_named(rerun):
    assert "/dev/sdz is no disk of this host" in rerun(fails=True, scratch_disk="/dev/sdz")
