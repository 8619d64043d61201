# A container cannot mount NFS. The stand-in binds the folder that has the export's name.
mkdir -p /srv/exports/files.example.org/srv/data
echo from-the-server >/srv/exports/files.example.org/srv/data/file
dpkg-divert --no-rename /usr/sbin/mount.nfs
install /dev/stdin /usr/sbin/mount.nfs <<'SCRIPT'
#!/bin/sh
exec mount --bind "/srv/exports/${1%%:*}${1#*:}" "$2"
SCRIPT
install -D -m 644 -t /etc/systemd/system/data.mount.d standin/lustre/netdev.conf
