# A file of this host's is its second disk. The kernel gives the loop device back once nothing has it open.
truncate --size 64M /var/tmp/disk
test -e /dev/loop-control || mknod /dev/loop-control c 10 237
loop=$(losetup --find | cut -d' ' -f1)
test -e "$loop" || mknod "$loop" b 7 "${loop#/dev/loop}"
losetup "$loop" /var/tmp/disk
ln -s "$loop" /dev/nvme1n1
systemd-run --property=StandardInput="file:$loop" --unit=disk sleep infinity
losetup --detach "$loop"
