"""systemd and the tmpfs are real. A container cannot mount NFS, so mount.nfs is a stand-in."""


def test_user_reads_the_share_and_writes_to_the_folder_in_memory(alice):
    assert alice("cp /data/file /scratch && cat /scratch/file").stdout == "from-the-server\n"
    assert alice("findmnt --noheadings --output=fstype,size /scratch").stdout.split() == ["tmpfs", "1G"]


def test_folders_are_mounted_again_at_boot(host):
    host.check_output("umount /data /scratch")
    host.check_output("systemctl start multi-user.target")
    assert host.mount_point("/data").exists
    assert host.mount_point("/scratch").exists
