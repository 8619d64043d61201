"""systemd and the tmpfs are real. A container cannot mount NFS, so mount.nfs is a stand-in."""

from motley.waiting import wait_until


def test_user_reads_the_share_and_writes_to_the_folder_in_memory(alice):
    assert alice("cp /data/file /scratch && cat /scratch/file").stdout == "from-the-server\n"
    assert alice("findmnt --noheadings --output=fstype,size /scratch").stdout.split() == ["tmpfs", "1G"]


def test_folders_are_mounted_again_after_a_reboot(host):
    host.check_output("touch /scratch/before")
    host.run("reboot")
    is_back = "test ! -e /scratch/before && mountpoint /scratch && mountpoint /data"
    wait_until(lambda: host.run(is_back).succeeded, "the folders to be mounted", 40)
